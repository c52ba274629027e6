"""Append-only files of lines.

A killed process or a full disk can leave the last line without a newline. That line is ignored.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from bertgan.adapters.files.files import flush, writing
from bertgan.errors import BertganError


class Lines:
    """An append-only file, in which adding a line takes constant time."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> list[bytes]:
        """Return the complete lines, each with its newline. A missing file has none."""
        try:
            content = self.path.read_bytes()
        except FileNotFoundError:
            return []
        except OSError as error:
            raise BertganError(f"Cannot read {self.path}: {error.strerror}.") from None
        return content[: content.rfind(b"\n") + 1].splitlines(keepends=True)

    def add(self, lines: Iterable[str]) -> None:
        """Append lines, after discarding any incomplete last line."""
        with writing(self.path), self.path.open("ab+") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
            if file.read() not in (b"", b"\n"):
                file.truncate(sum(map(len, self.read())))
            file.write("".join(f"{line}\n" for line in lines).encode())

    def keep(self, count: int) -> None:
        """Truncate the file to its first ``count`` lines."""
        with writing(self.path), self.path.open("ab") as file:
            file.truncate(sum(map(len, self.read()[:count])))

    def flush(self) -> None:
        """Wait until the lines, if there are any, are on the disk."""
        if self.path.exists():
            with writing(self.path):
                flush(self.path)
