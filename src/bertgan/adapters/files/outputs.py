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

LIST = ".bertgan-outputs.json"
PAGE = "report.html"
_PAGE_OPENING = (
    b'<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    b'<meta name="viewport" content="width=device-width, initial-scale=1">\n<title>bertgan: '
)


def publish(folder: Path, files: Mapping[str, str | None], inputs: Iterable[Path] = ()) -> None:
    """Write each text under its name. For ``None``, delete what bertgan wrote under that name.

    If one of the user's files or of the command's ``inputs`` is in the way, nothing is written.
    """
    listed = _listed(folder)
    wanted = {name: _checksum(text.encode()) for name, text in files.items() if text is not None}
    found = {name: _found(folder / name) for name in files if os.path.lexists(folder / name)}
    ours = {
        name: checksum
        for name, checksum in found.items()
        if checksum in listed.get(name, ()) or (name == PAGE and _is_cut_short(folder / name))
    }
    for path, name in product(inputs, ours):
        require_other_file(path, folder / name)
    for name, checksum in wanted.items():
        if name not in ours and found.get(name, checksum) != checksum:
            raise BertganError(
                f"{folder / name} is in the way: bertgan did not write it, or it has been edited "
                "since. Move it or choose another folder, and try again."
            )
    # Both versions are listed first, so that a stop leaves no file of ours unlisted.
    both = {name: [new, ours.get(name, new)] for name, new in wanted.items()}
    write_json(folder / LIST, {"files": listed | both})
    for name, text in files.items():
        if text is not None:
            write_text(folder / name, text)
        elif name in ours:
            remove(folder / name)


def adopt(folder: Path, names: Iterable[str]) -> None:
    """List files as bertgan's own."""
    files = {name: [_found(folder / name)] for name in names}
    write_json(folder / LIST, {"files": _listed(folder) | files})


def is_output(folder: Path, file: Path) -> bool:
    """Whether the path is that of the folder's page, one of its tables, or its list of those."""
    tables = file.parent == folder / "tables" and file.suffix in (".csv", ".md", ".tex")
    return tables or file in (folder / PAGE, folder / LIST)


def has_unlisted_page(folder: Path) -> bool:
    """Whether the folder has a page that begins as bertgan's do, and is not on its list."""
    return PAGE not in _listed(folder) and _begins_as_a_page(folder / PAGE)


def _is_cut_short(page: Path) -> bool:
    return _begins_as_a_page(page) and b"</html>" not in page.read_bytes()


def _begins_as_a_page(path: Path) -> bool:
    return path.is_file() and _PAGE_OPENING.startswith(path.read_bytes()[: len(_PAGE_OPENING)])


def _listed(folder: Path) -> dict[str, list[str]]:
    path, cure = folder / LIST, "Delete it, with the tables that bertgan wrote beside it."
    return dict(read_json(path, cure)["files"]) if path.is_file() else {}


def _found(path: Path) -> str:
    try:
        return _checksum(path.read_bytes())
    except OSError:
        return "unreadable"


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
