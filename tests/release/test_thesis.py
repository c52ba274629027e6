"""The preset ``thesis`` gives what it gave in the release."""

from operator import attrgetter

import pytest

from bertgan import Experiment
from tests.release import cases, observe
from tests.release.pins import check, expected, plain


def test_it_has_the_same_settings():
    config, recorded = Experiment.from_preset("thesis").config, expected("thesis-settings")
    assert plain({key: attrgetter(key)(config) for key in recorded}) == recorded


@pytest.mark.parametrize("backend", ["torch", pytest.param("jax", marks=pytest.mark.slow)])
def test_a_trial_has_the_same_samples_scores_and_log(backend, tmp_path):
    result = cases.thesis(backend).run(tmp_path, progress=False)
    check(observe.result(result), expected("thesis")[backend])


def test_its_tokens_give_the_same_scores_and_signatures():
    check(cases.thesis_scores(), expected("thesis")["scores"])
