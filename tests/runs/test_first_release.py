"""The command that began a run still goes on with it, though automatic values have changed."""

import tomllib

import pytest
import tomli_w

from bertgan import Experiment, Study
from tests.runs.stopping import assert_refused, outcome, stop

# What the first release worked out for the command below.
RELEASED = {
    "sampling.burn_in_share": 0.5,
    "validation.steps": 4,
    "training.generator.epsilon": 1e-3,
    "training.clipping": "twice",
}


@pytest.fixture
def command(toy_settings):
    changes = {
        "sampling.sampler": "left-to-right",
        "sampling.steps": "auto",
        "validation.steps": "auto",
        "training.estimator": "straight-through",
    }
    return lambda **more: Experiment.from_preset("quick", **toy_settings | changes | more)


def as_released(folder):
    settings = tomllib.loads((folder / "config.toml").read_text())
    del settings["training"]["clipping"], settings["own"]["sampler"], settings["own"]["objective"]
    (folder / "config.toml").write_text(tomli_w.dumps(settings))
    return folder


def test_a_stopped_run_goes_on_with_its_stored_values(command, tmp_path):
    run = stop(command(**RELEASED), tmp_path / "run", "training", 0.5)
    assert_refused(command(), run, "other settings .* and 1 more")
    as_released(run)
    assert_refused(command(seed=1), run, r"other settings \(seed is 9, not 1\)")
    assert_refused(command(**{"training.clipping": "once"}), run, "clipping is 'twice', not 'once'")
    result = command(**{"sampling.batch_size": 2}).run(run, progress=False)
    whole = command(**RELEASED).run(tmp_path / "whole", progress=False)
    assert (result.samples, result.training) == (whole.samples, whole.training)
    assert outcome(command().run(run)) == outcome(result)


def test_a_value_that_the_user_chose_then_is_not_automatic_now(command, tmp_path):
    run = stop(command(**RELEASED | {"validation.steps": 5}), tmp_path, "baseline", 0)
    assert_refused(command(), as_released(run), r"\(validation\.steps is 5, not 4\)")


@pytest.mark.slow
def test_a_studys_new_seeds_take_the_same_values(command, tmp_path):
    as_released(command(**RELEASED).run(tmp_path / "seed-9", progress=False).folder)
    for _ in range(2):
        result = Study(command(), [1, 9]).run(tmp_path, progress=False)
        assert (list(result.trials), result.failures) == ([1, 9], {})
    stored = Experiment.from_file(tmp_path / "seed-1/config.toml").config
    assert stored == command(**RELEASED, seed=1).config
