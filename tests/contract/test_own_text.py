"""Training on a small corpus of mixed lengths."""

import numpy as np
import pytest

from bertgan import Experiment
from bertgan.domain.noise import Stream
from bertgan.domain.training.fakes import mask_at_random
from bertgan.services.trial.building import task_of
from tests import stock
from tests.toys import MASK

TEXTS = [" ".join("abc"[n % 3] for n in range(length)) for length in range(1, 11)]


@pytest.fixture
def settings(backend, where, toy_settings):
    changes = {"data.texts": TEXTS, "data.batching": "mixed", "sampling.length": "corpus"}
    return toy_settings | where | changes | {"scoring.judge": "none"}


@pytest.mark.slow
def test_a_few_strings_train_and_the_stored_config_repeats_the_trial(settings, tmp_path):
    settings |= {"data.texts": [*TEXTS, " "], "training.batch_size": 32, "sampling.steps": 99}
    result = Experiment(**settings).run(tmp_path / "a", progress=False)
    assert result.rows == {"texts": {"read": 11, "kept": 10, "empty": 1}}
    assert (result.sentences["kept"], result.sentences["cut"]) == (10, 2)
    for samples in result.samples["before"], result.samples["after"]:
        assert len({len(sample.split()) for sample in samples}) > 1 and "[" not in "".join(samples)
    again = Experiment.from_file(result.folder / "config.toml").run(tmp_path / "b", progress=False)
    assert again.samples == result.samples
    assert "11 texts, sha256" in (result.folder / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_policy_gradient_trains_on_refilled_sentences(settings, toy_bert, tmp_path):
    settings["training"] = settings["training"] | {
        "estimator": "policy-gradient",
        "fakes": "refill",
        "mlm_weight": 0.5,
        "dropout": False,
    }
    experiment = Experiment(**settings)
    result = experiment.run(tmp_path, progress=False)
    stock.assert_after_is_trained(result, toy_bert)

    first, real = result.training[0], task_of(experiment.config).text.split.training[0]
    masked = mask_at_random(real, MASK, Stream(9).split("training/masks/1")).ids
    table = stock.Masked(toy_bert).log_probs(masked, real.lengths)
    losses = -np.take_along_axis(table, real.ids[..., None], -1)[..., 0]
    assert first["mlm_loss"] == pytest.approx(losses.mean(1, where=masked == MASK).mean(), 1e-4)
    # A new discriminator's logits are near 0, where the cross-entropy is log 2 for any label.
    assert [r["generator_loss"] for r in result.training] == pytest.approx([np.log(2)] * 6, abs=0.1)


@pytest.mark.slow
def test_masked_lm_training_learns_the_corpus(settings, tmp_path):
    settings |= {"training.estimator": "mlm", "training.batches": 150, "training.batch_size": 8}
    settings |= {"training.generator.epsilon": 1e-8, "sampling.count": 30, "sampling.steps": 99}
    result = Experiment(**settings).run(tmp_path, progress=False)
    losses = [record["mlm_loss"] for record in result.training]
    assert np.mean(losses[-10:]) < np.mean(losses[:10]) / 2
    assert result.stages["before"].scores["bleu/texts"] < 30
    assert result.stages["after"].scores["bleu/texts"] > 60
    assert not (tmp_path / "discriminator").exists()
