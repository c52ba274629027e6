"""The log of training steps, and the snapshot (checkpoint) from which training can resume."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from bertgan.adapters.files.files import RESTORE, remove, replacing
from bertgan.adapters.runs.curves import Curves
from bertgan.adapters.runs.lines import Lines
from bertgan.errors import BertganError
from bertgan.ports.generator import Resumable


class TrainingLog:
    """A run's append-only training log, and its snapshot, which is replaced atomically."""

    def __init__(self, log: Path, snapshot: Path) -> None:
        self.log, self._snapshot = log, snapshot
        self._curves = Curves(log.parent / "tensorboard" / log.stem)

    def training(self) -> list[dict[str, Any]]:
        return self._records(Lines(self.log).read())

    def add_training(self, record: Mapping[str, object]) -> None:
        Lines(self.log).add([json.dumps(record)])
        self._curves.add(record)

    def save_snapshot(self, step: int, models: Mapping[str, Resumable]) -> None:
        arrays: dict[str, Any] = {
            f"{role}:{key}": array
            for role, model in models.items()
            for key, array in model.state().items()
        }
        Lines(self.log).flush()
        with replacing(self._snapshot) as unfinished, unfinished.open("wb") as file:
            np.savez(file, step=step, **arrays)

    def restore_snapshot(self, models: Mapping[str, Resumable]) -> list[dict[str, Any]]:
        log = Lines(self.log)
        step = self._restore(models) if self._snapshot.exists() else 0
        records = self._records(log.read()[:step])
        if len(records) < step:
            raise BertganError(
                f"{self.log} is missing or cut short: it has {len(records)} of the {step} steps "
                f"that were trained. Restore it, or delete {self._snapshot.name} to train again "
                "from the start."
            )
        log.keep(step)
        self._curves.reset(records)
        return records

    def mend_curves(self) -> None:
        """Make TensorBoard's events again from the log, if they were lost or cut short."""
        if self._curves.folder.is_dir():
            self._curves.reset(self.training())

    def drop_snapshot(self) -> None:
        remove(self._snapshot)

    def _records(self, lines: Sequence[bytes]) -> list[dict[str, Any]]:
        try:
            return [dict(json.loads(line)) for line in lines]
        except (TypeError, ValueError):
            raise BertganError(f"{self.log} is damaged: a line is not JSON. {RESTORE}") from None

    def _restore(self, models: Mapping[str, Resumable]) -> int:
        """Load the snapshot into the models, and return its step."""
        try:
            with self._snapshot.open("rb") as file, np.load(file) as arrays:
                for role, model in models.items():
                    keys = [key for key in arrays if key.startswith(f"{role}:")]
                    model.restore({key.partition(":")[2]: arrays[key] for key in keys})
                return int(arrays["step"])
        except (BadZipFile, EOFError, ValueError) as error:
            raise BertganError(
                f"{self._snapshot} is damaged. Delete it, and training starts again."
            ) from error
