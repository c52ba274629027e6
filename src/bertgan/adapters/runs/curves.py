"""A training log as TensorBoard's events, which need the extra ``tensorboard``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import writing
from bertgan.config import flatten

EVENTS = "events.out.tfevents.bertgan"


@dataclass(frozen=True)
class Curves:
    folder: Path

    def write(self, records: Iterable[Mapping[str, Any]], mode: str) -> None:
        """Append the records' figures (mode ``a``), or replace the file with them (``w``)."""
        if not find_spec("tensorboard"):
            return
        from tensorboard.compat.proto.event_pb2 import Event
        from tensorboard.summary.writer.record_writer import RecordWriter

        with writing(path := self.folder / EVENTS), path.open(f"{mode}b") as file:
            for record in records:
                event = Event(step=record["step"])
                for name, value in flatten(record).items():
                    if name != "step":
                        event.summary.value.add(tag=name.replace(".", "/"), simple_value=value)
                RecordWriter(file).write(event.SerializeToString())
