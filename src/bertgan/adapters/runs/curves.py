"""A training log as TensorBoard's events, which need the extra ``tensorboard``."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from io import BytesIO
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import writing
from bertgan.config import flatten

EVENTS = "events.out.tfevents.bertgan"


@dataclass(frozen=True)
class Curves:
    folder: Path

    def add(self, record: Mapping[str, Any]) -> None:
        if events := _events([record]):
            with writing(path := self.folder / EVENTS), path.open("ab") as file:
                file.write(events)

    def reset(self, records: Iterable[Mapping[str, Any]]) -> None:
        """Make the file hold just these records. If it already does, it is left alone."""
        path = self.folder / EVENTS
        if find_spec("tensorboard"):
            events = _events(records)
            if events != (path.read_bytes() if path.is_file() else b""):
                with writing(path):
                    path.write_bytes(events)


def _events(records: Iterable[Mapping[str, Any]]) -> bytes:
    """Return the records' figures in TensorBoard's format, or nothing if it is not installed."""
    if not find_spec("tensorboard"):
        return b""
    from tensorboard.compat.proto.event_pb2 import Event
    from tensorboard.summary.writer.record_writer import RecordWriter

    writer = RecordWriter(buffer := BytesIO())
    for record in records:
        event = Event(step=record["step"])
        for name, value in flatten(record).items():
            if name != "step":
                event.summary.value.add(tag=name.replace(".", "/"), simple_value=value)
        writer.write(event.SerializeToString())
    return buffer.getvalue()
