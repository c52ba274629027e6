"""Tables and charts, written into a folder that may also hold the user's own files.

A hidden list in the folder has the checksum of each file that bertgan wrote there. A file that is
not on it, or that has been edited since, is never replaced or deleted.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path

from bertgan.adapters.files.files import read_json, remove, write_json, write_text
from bertgan.adapters.files.tables import require_other_file
from bertgan.errors import BertganError

OUTPUT_LIST = ".bertgan-outputs.json"
PAGE = "report.html"
_PAGE_OPENING = (
    b'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    b'<meta name="viewport" content="width=device-width, initial-scale=1">\n<title>bertgan: '
)


def write_outputs(
    folder: Path, files: Mapping[str, str | None], inputs: Iterable[Path] = ()
) -> None:
    """Write each text to the file of its name. ``None`` deletes bertgan's earlier file, if any.

    Nothing is written if that would overwrite one of the user's files or of the ``inputs``.
    """
    listed = _read_list(folder)
    wanted = {name: _checksum(text.encode()) for name, text in files.items() if text is not None}
    found = {
        name: _file_checksum(folder / name) for name in files if os.path.lexists(folder / name)
    }
    ours = {
        name: checksum
        for name, checksum in found.items()
        if checksum in listed.get(name, ()) or (name == PAGE and _is_truncated(folder / name))
    }
    for path, name in product(inputs, ours):
        require_other_file(path, folder / name)
    for name, checksum in wanted.items():
        if name not in ours and found.get(name, checksum) != checksum:
            raise BertganError(
                f"{folder / name} is in the way: bertgan did not write it, or it has been edited "
                "since. Move it or choose another folder, and try again."
            )
    # The old and new checksums are both recorded first, so that every file is still recognised if
    # the writing is interrupted.
    both = {name: [new, ours.get(name, new)] for name, new in wanted.items()}
    write_json(folder / OUTPUT_LIST, {"files": listed | both})
    for name, text in files.items():
        if text is not None:
            write_text(folder / name, text)
        elif name in ours:
            remove(folder / name)


def record_outputs(folder: Path, names: Iterable[str]) -> None:
    """Record existing files as bertgan's own, so that it may replace them."""
    files = {name: [_file_checksum(folder / name)] for name in names}
    write_json(folder / OUTPUT_LIST, {"files": _read_list(folder) | files})


def is_output(folder: Path, file: Path) -> bool:
    """Return whether the path is the folder's report page, a table, or its output list."""
    tables = file.parent == folder / "tables" and file.suffix in (".csv", ".md", ".tex")
    return tables or file in (folder / PAGE, folder / OUTPUT_LIST)


def has_unlisted_page(folder: Path) -> bool:
    """Return whether the folder has a page that looks like bertgan's but is not on its list."""
    return PAGE not in _read_list(folder) and _begins_as_a_page(folder / PAGE)


def _is_truncated(page: Path) -> bool:
    return _begins_as_a_page(page) and b"</html>" not in page.read_bytes()


def _begins_as_a_page(path: Path) -> bool:
    return path.is_file() and _PAGE_OPENING.startswith(path.read_bytes()[: len(_PAGE_OPENING)])


def _read_list(folder: Path) -> dict[str, list[str]]:
    path = folder / OUTPUT_LIST
    cure = "Delete it, with the tables that bertgan wrote beside it."
    return dict(read_json(path, cure)["files"]) if path.is_file() else {}


def _file_checksum(path: Path) -> str:
    try:
        return _checksum(path.read_bytes())
    except OSError:
        return "unreadable"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
