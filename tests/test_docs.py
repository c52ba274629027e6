"""Runs the manual's examples, page by page."""

import re
from pathlib import Path

import pytest

from tests.release.stored import PAGES, manual

ROOT = Path(__file__).parents[1]
# A reference or results page that shares a guide's name leaves the examples to that guide.
GUIDES = {page.stem: page for page in ROOT.glob("docs/guides/*.md")}
MANUAL = [page for page in manual(ROOT) if GUIDES.get(page.stem, page) == page]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if re.fullmatch(PAGES, page.stem)], ids=lambda page: page.stem
)
def test_the_examples_run(page, run_examples):
    assert run_examples(page)
