"""Atomic writes, and JSON files that record their format version."""

import glob
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from bertgan.errors import BertganError, python_or_cli

FORMAT = 3
#: The advice in an error about a lost file that cannot be regenerated.
RESTORE = "Restore it from a copy, or choose another folder."
_UNFINISHED = f".{'[0-9a-f]' * 8}.unfinished"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, and turn a failed write into an error that names the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        blocked = isinstance(error, FileExistsError | NotADirectoryError)
        reason = "a part of its path is not a folder" if blocked else error.strerror or error
        raise BertganError(
            f"Cannot write {path}: {reason}. Nothing is lost: put that right, "
            f"and {python_or_cli('make the same call', 'give the same command')} again."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write a file or folder to, then atomically rename it to ``path``.

    A file keeps the permissions of the one that it replaces. Temporary files that a killed process
    left behind for the same path are deleted.
    """
    unfinished = path.with_name(f".{path.name}.{uuid4().hex[:8]}.unfinished")
    try:
        with writing(path):
            for left in list(path.parent.glob(f".{glob.escape(path.name)}{_UNFINISHED}")):
                remove(left)
            if replaces := path.is_file():
                unfinished.touch(0o600)
            yield unfinished
            for written in unfinished.iterdir() if unfinished.is_dir() else [unfinished]:
                flush(written)
            if replaces:
                shutil.copymode(path, unfinished)
            unfinished.replace(path)
    finally:
        remove(unfinished)


def flush(path: Path) -> None:
    """Wait until the file is on the disk."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def discard_unfinished(folder: Path) -> None:
    """Delete the temporary files of killed processes. The caller must hold the folder's lock."""
    for path in list(folder.rglob(f".*{_UNFINISHED}")):
        remove(path)


def occupied(path: Path) -> bool:
    """Return whether the path is a file, or a folder that holds anything but hidden files."""
    return path.exists() and (
        not path.is_dir() or any(not p.name.startswith(".") for p in path.iterdir())
    )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as unfinished:
        unfinished.write_text(text, "utf-8", newline="\n")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")


def read_json(path: Path, cure: str = RESTORE) -> dict[str, Any]:
    """Read a file that :func:`write_json` wrote.

    Another program's file, or a newer format version, is refused. ``cure`` is the advice in the
    error for an unreadable file.
    """
    return read_with_format(path, cure)[0]


def read_with_format(path: Path, cure: str = RESTORE) -> tuple[dict[str, Any], int]:
    """Read a file as :func:`read_json` does, and also return its format version."""
    try:
        content = dict(json.loads(path.read_text("utf-8")))
    except OSError as error:
        raise BertganError(f"Cannot read {path}: {error.strerror}. {cure}") from None
    except (TypeError, ValueError) as error:
        raise BertganError(f"{path} is damaged ({error}). {cure}") from None
    if "format" not in content:
        raise BertganError(f"{path} was not written by bertgan. Choose another folder.")
    require_known(format := content.pop("format"), path)
    return content, format


def require_known(format: object, path: Path) -> None:
    """Refuse a file whose format version is newer than this release can read."""
    if format not in range(1, FORMAT + 1):
        raise BertganError(
            f"{path} has format {format}, and this bertgan reads formats up to {FORMAT}. Upgrade "
            "bertgan, or choose another folder."
        )


def remove(path: Path) -> None:
    """Delete a file or folder, if it is there and can be deleted."""
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
