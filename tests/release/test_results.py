"""A seed gives the samples, fills, scores and training log that it gave in the release."""

import pytest

from tests.release.cases import GROUPS
from tests.release.pins import check, expected


@pytest.mark.parametrize(
    ("group", "name"),
    [
        pytest.param(group, name, marks=[pytest.mark.slow] if name.startswith("jax") else [])
        for group in GROUPS
        for name in expected(group)
    ],
)
def test_a_result_is_the_released_one(group, name, tmp_path):
    check(GROUPS[group][name](tmp_path), expected(group)[name])
