"""Runs the manual's examples, page by page."""

import re
from pathlib import Path

import pytest

from tests.release.stored import PAGES, manual

ROOT = Path(__file__).parents[1]
MANUAL = manual(ROOT)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in MANUAL if re.fullmatch(PAGES, page.stem)], ids=lambda page: page.stem
)
def test_the_examples_run(page, run_examples):
    assert run_examples(page)
