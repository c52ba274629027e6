"""Settings that have no effect."""

import numpy as np
import pytest
import tomli_w

from bertgan import Experiment
from bertgan.adapters.progress import silent
from bertgan.config import flatten
from bertgan.services.own import OwnCode
from bertgan.services.trial.building import task_of

KL = "training.kl has no effect, because training.estimator is thesis."
ESTIMATORS = ["thesis", "blind", "mlm", "straight-through", "policy-gradient"]


def test_only_a_changed_setting_gives_a_warning():
    assert Experiment.from_preset("thesis", training={"kl": 0.5}).warnings == [KL]
    assert Experiment(training={"kl": 0.1}).warnings == []
    assert Experiment(training={"kl": 0.5, "estimator": "policy-gradient"}).warnings == []
    assert Experiment(training={"estimator": "mlm", "discriminator": {"rate": 1}}).warnings == [
        "training.discriminator.rate has no effect, because training.estimator is mlm."
    ]


@pytest.mark.parametrize("preset", ["tiny", "quick", "thesis", "finetune", "recommended", "critic"])
def test_a_presets_own_settings_are_not_the_users_changes(preset):
    assert Experiment.from_preset(preset).warnings == []
    assert Experiment.from_preset(preset, training={"estimator": "mlm"}).warnings == []


def test_a_files_settings_are_the_users_changes(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_text('preset = "thesis"\n[training]\nkl = 0.5\n')
    assert Experiment.from_file(file).warnings == [KL]
    assert Experiment.from_file(file, training={"estimator": "policy-gradient"}).warnings == []


def test_a_stored_configuration_is_silent_until_it_is_changed(tmp_path):
    stored, file = (
        Experiment(preset="thesis", training={"kl": 0.5}).config.model_dump(),
        tmp_path / "config.toml",
    )
    file.write_text(tomli_w.dumps(stored))
    assert Experiment(**stored).warnings == Experiment.from_file(file).warnings == []
    assert Experiment.from_file(file, training={"kl": 0.7}).warnings == [KL]


def test_texts_can_be_an_array():
    assert Experiment(data={"texts": np.array(["a b", "c d"])}).config.data.texts == ("a b", "c d")


def test_beside_ones_own_plan_the_sampler_counts_while_it_chooses_the_steps():
    def warnings(**sampling):
        return Experiment(plan=lambda *_: [], sampling={"sampler": "gibbs", **sampling}).warnings

    assert warnings() == []
    assert warnings(steps=5, burn_in_share=0) == [
        "sampling.sampler has no effect, because you gave your own way of sampling."
    ]


def test_the_command_line_shows_the_warning_once(config, bertgan, monkeypatch):
    # pytest's own handlers would keep the logger from printing.
    monkeypatch.setattr("logging.root.handlers", [])
    done = bertgan("run", config, "--set", "training.kl=0.5", "--set", "sampling.steps=4")
    assert (done.status, done.err.count(f"Warning: {KL}")) == (0, 1)
    assert KL not in done.out


CHANGES = {
    "training.fakes": "refill",
    "training.pool_steps": 1,
    "training.pool_uses": 1,
    "training.minibatch": 3,
    "training.mlm_weight": 0.5,
    "training.draws": 3,
    "training.kl": 5.0,
    "training.rewards": "tokens",
    "critic.epochs": 2,
    "training.top_k": 3,
    "training.temperature": 0.5,
    "training.label_noise": 0.4,
    "training.dropout": False,
    "training.clipping": "once",
    "training.generator.rate": 0.1,
    "training.discriminator.rate": 0.1,
    "validation.count": 3,
    "validation.steps": 1,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "fakes"), [*((each, "masks") for each in ESTIMATORS), ("thesis", "sweep")]
)
def test_a_setting_warns_exactly_if_training_does_not_read_it(toy_settings, estimator, fakes):
    base = flatten(toy_settings) | {"training.estimator": estimator, "training.fakes": fakes}
    base |= {"training.epochs": 1, "sampling.sampler": "sweep", "sampling.steps": 5}
    base |= {"training.mlm_weight": 0, "training.clipping": "twice", "training.patience": 0}
    base |= {"training.top_k": 5, "validation.count": 4, "validation.batches": 3}

    def outcome(changes):
        experiment = Experiment(**base | changes)
        training = task_of(experiment.config).training(OwnCode())
        warned = any(each.startswith(tuple(changes)) for each in experiment.warnings)
        return list(training.run(silent)), warned

    usual, _ = outcome({})
    outcomes = {key: outcome({key: value}) for key, value in CHANGES.items()}
    unread = {key for key, (log, _) in outcomes.items() if log == usual}
    assert {key for key, (_, warned) in outcomes.items() if warned} == unread
