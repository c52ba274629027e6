"""Moves run folders, which hold absolute paths, into and out of the repository."""

import shutil

from tests.release.pins import HERE, INPUTS, PLACEHOLDER

FOLDERS = HERE / "folders"


def store(folder):
    _copy(folder, FOLDERS / folder.name, str(INPUTS), PLACEHOLDER)


def restore(name, parent):
    return _copy(FOLDERS / name, parent / name, PLACEHOLDER, str(INPUTS))


def _copy(source, target, old, new):
    # A page is large, and is written again when its run is opened.
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".*", "report.html", "tables"))
    for path in *target.rglob("*.json"), *target.rglob("*.toml"):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    return target
