"""Paths as users type them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """The path with a leading ``~`` as the home folder. A name such as ``~draft.txt`` stays."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for that name)
