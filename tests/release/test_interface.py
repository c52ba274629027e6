"""Every released name, command and setting is still there, with its default."""

from operator import attrgetter

import pytest

import bertgan
from tests.release import interface
from tests.release.pins import check, expected, plain

#: Released values that no default or preset has.
CHOICES = {
    "backend": ["jax"],
    "device": ["cpu", "cuda", "cuda:1"],
    "precision": ["float32", "bfloat16"],
    "data.format": ["lines", "csv", "tsv", "jsonl"],
    "sampling.sampler": ["left-to-right", "all-at-once"],
    "sampling.length": [(8, 20)],
    "sampling.batch_size": [7],
    "training.estimator": ["blind", "straight-through", "policy-gradient"],
    "training.fakes": ["refill", "sweep"],
    "training.precision": ["bfloat16"],
    "scoring.tokens": ["characters"],
}


def settings(experiment, keys):
    return plain({key: attrgetter(key)(experiment.config) for key in keys})


@pytest.mark.parametrize("name", expected("names"))
def test_a_public_name_keeps_its_signatures(name):
    assert name in bertgan.__all__
    check(interface.name(name), expected("names")[name])


@pytest.mark.parametrize("name", expected("commands"))
def test_a_command_keeps_its_arguments_and_options(name):
    check(interface.command(name), expected("commands")[name])


@pytest.mark.parametrize("preset", expected("settings"))
def test_the_defaults_and_presets_keep_their_settings(preset):
    recorded = expected("settings")[preset]
    assert settings(interface.experiment(preset), recorded) == recorded


@pytest.mark.parametrize("preset", expected("settings"))
def test_every_setting_can_be_given(preset):
    recorded = expected("settings")[preset]
    # An empty list of texts means something only in a stored configuration.
    given = {key: value for key, value in recorded.items() if key != "data.texts"}
    assert settings(bertgan.Experiment(**given), recorded) == recorded


@pytest.mark.parametrize("key", CHOICES)
def test_every_choice_is_still_taken(key):
    for value in CHOICES[key]:
        assert attrgetter(key)(bertgan.Experiment(**{key: value}).config) == value


def test_settings_can_be_nested_or_lie_over_a_preset_in_a_file(tmp_path):
    (tmp_path / "mine.toml").write_text('preset = "tiny"\n[sampling]\nlength = "8-20"\n')
    experiment = bertgan.Experiment.from_file(tmp_path / "mine.toml", data={"texts": ["a b"]})
    changes = {"sampling.length": [8, 20], "data.texts": ["a b"], "data.corpora": ["texts"]}
    wanted = expected("settings")["tiny"] | changes
    assert settings(experiment, wanted) == wanted


def test_a_mistake_is_a_bertgan_error_or_exit_status_2(request):
    with pytest.raises(bertgan.BertganError):
        bertgan.Experiment(no_such_setting=1)
    assert request.getfixturevalue("bertgan")("run", "--set", "no_such_setting=1").status == 2
