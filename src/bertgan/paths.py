"""Paths as users type them."""

import os
from pathlib import Path


def expand_user(path: str | Path) -> Path:
    """Expand a leading ``~`` to the home folder. A name such as ``~draft.txt`` is unchanged."""
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path.expanduser raises for that name)
