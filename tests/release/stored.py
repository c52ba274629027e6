"""Moves run folders, which hold absolute paths, into and out of the repository."""

import re
import shutil

from tests.release.pins import HERE, INPUTS, PLACEHOLDER

FOLDERS = HERE / "folders"
#: The other pages' examples are benchmarks, or need a cluster or the thesis's corpora.
PAGES = (
    "README|tutorial|texts|generating|answering|steering|augmenting|training|critic|scores"
    "|extending"
)
_BLOCK = re.compile(r"^(<!-- not run: [^\n]*\n)?```(sh|python)\n(.*?)^```", re.M | re.S)


def manual(checkout):
    """The README and every page, without the tables that they include."""
    pages = (page for page in checkout.glob("docs/**/*.md") if page.parent.name != "measured")
    return [checkout / "README.md", *sorted(pages)]


def examples(page):
    """The language and the code of each example that is meant to run."""
    return [block for skip, *block in _BLOCK.findall(page) if not skip]


def store(folder, release):
    _copy(folder, FOLDERS / release / folder.name, str(INPUTS), PLACEHOLDER)


def restore(release, name, parent):
    return _copy(FOLDERS / release / name, parent / name, PLACEHOLDER, str(INPUTS))


def _copy(source, target, old, new):
    # A page is large, and is written again when its run is opened.
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(".lock", "report.html"))
    for path in *target.rglob("*.json"), *target.rglob("*.toml"):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    return target
