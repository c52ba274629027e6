"""The run folder: the TrialStore port on disk."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import tomli_w
from filelock import FileLock, Timeout

from bertgan.errors import BertganError
from bertgan.ports import Evaluation, Resumable, Saveable
from bertgan.storage.files import (
    discard_unfinished,
    occupied,
    read_json,
    remove,
    replacing,
    write_json,
    write_text,
)

_LOCK = ".lock"
_MODELS = ("discriminator", "generator")


class RunFolder:
    """Files are replaced whole, so that a stopped run leaves each one old or new, never torn."""

    def __init__(self, path: Path, tokenizer: Saveable | None = None) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.generator = path / "generator"
        self._snapshot = path / "snapshot.npz"
        self._tokenizer = tokenizer

    def holds_run(self) -> bool:
        """Whether a run was begun here. A folder that holds anything else is refused."""
        if (self.path / "manifest.json").is_file():
            self.manifest()  # refuses another program's file, or a later format
            return self.config.is_file()
        if occupied(self.path):
            raise BertganError(f"{self.path} exists and is not a run. Choose another folder.")
        return False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder if need be, and keep other processes out."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / _LOCK, timeout=0))
            except Timeout:
                raise BertganError(
                    f"Another process is running in {self.path}. Wait, or choose another folder."
                ) from None
            except OSError as error:
                raise BertganError(
                    f"Cannot write to {self.path}: {error.strerror}. Choose another folder."
                ) from None
            discard_unfinished(self.path)
            yield

    def begin(self, settings: Mapping[str, Any], manifest: Mapping[str, Any]) -> None:
        """Record what a new run is."""
        write_json(self.path / "manifest.json", {**manifest, "seconds": {}})
        write_text(self.config, tomli_w.dumps(settings))

    def manifest(self) -> dict[str, Any]:
        return read_json(self.path / "manifest.json")

    def samples(self, stage: str) -> list[str]:
        path = self._samples(stage)
        return path.read_text("utf-8").split("\n")[:-1] if path.exists() else []

    def all_samples(self) -> dict[str, list[str]]:
        """Those of each finished stage."""
        return {stage: self.samples(stage) for stage in self.evaluations()}

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        write_text(
            self._samples(stage), "".join(f"{s}\n" for s in (*self.samples(stage), *samples))
        )

    def evaluations(self) -> dict[str, Evaluation]:
        if not (self.path / "results.json").exists():
            return {}
        stages = read_json(self.path / "results.json")["stages"]
        return {stage: Evaluation(**fields) for stage, fields in stages.items()}

    def errors(self) -> dict[str, dict[str, float]]:
        """Each stage's standard errors over its samples."""
        path = self.path / "errors.json"
        return dict(read_json(path)["stages"]) if path.exists() else {}

    def finished(self) -> bool:
        return "after" in self.evaluations()

    def add_evaluation(
        self, stage: str, evaluation: Evaluation, errors: Mapping[str, float]
    ) -> None:
        write_json(self.path / "errors.json", {"stages": self.errors() | {stage: errors}})
        stages = self.evaluations() | {stage: evaluation}
        write_json(
            self.path / "results.json", {"stages": {k: asdict(v) for k, v in stages.items()}}
        )

    def training(self) -> list[dict[str, Any]]:
        lines = (self.path / "training.jsonl").read_text("utf-8").splitlines()
        return [json.loads(line) for line in lines]

    def write_training(self, records: Sequence[Mapping[str, object]]) -> None:
        write_text(self.path / "training.jsonl", "".join(f"{json.dumps(r)}\n" for r in records))

    def save_snapshot(self, step: int, models: Mapping[str, Resumable]) -> None:
        arrays: dict[str, Any] = {
            f"{role}:{key}": array
            for role, model in models.items()
            for key, array in model.state().items()
        }
        with replacing(self._snapshot) as unfinished, unfinished.open("wb") as file:
            np.savez(file, step=step, **arrays)

    def restore_snapshot(self, models: Mapping[str, Resumable]) -> list[dict[str, Any]]:
        if not self._snapshot.exists():
            return []
        try:
            with np.load(self._snapshot) as arrays:
                for role, model in models.items():
                    keys = [key for key in arrays if key.startswith(f"{role}:")]
                    model.restore({key.partition(":")[2]: arrays[key] for key in keys})
                return self.training()[: int(arrays["step"])]
        except (BadZipFile, EOFError, ValueError) as error:
            raise BertganError(
                f"{self._snapshot} is damaged. Delete it, and training starts again."
            ) from error

    def save_models(self, generator: Saveable, discriminator: Saveable | None) -> None:
        # The generator's folder comes last, because it marks training as finished.
        for name, model in zip(_MODELS, (discriminator, generator), strict=True):
            if not model:
                continue
            remove(self.path / name)
            with replacing(self.path / name) as unfinished:
                unfinished.mkdir()
                model.save(unfinished)
                if self._tokenizer:
                    self._tokenizer.save(unfinished)
        remove(self._snapshot)

    def trained(self) -> bool:
        # The models are large, and users delete them once a trial is over.
        return self.generator.is_dir() or self.finished()

    def tidy(self, keep_models: bool) -> None:
        """Delete what a finished trial no longer needs."""
        remove(self._snapshot)
        for name in () if keep_models else _MODELS:
            remove(self.path / name)

    def add_time(self, task: str, seconds: float) -> None:
        manifest = self.manifest()
        manifest["seconds"][task] = round(manifest["seconds"].get(task, 0) + seconds, 2)
        write_json(self.path / "manifest.json", manifest)

    def _samples(self, stage: str) -> Path:
        return self.path / "samples" / f"{stage}.txt"
