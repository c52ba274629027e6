import math
from functools import partial
from unittest.mock import ANY

import numpy as np
import pytest
from scipy import stats

from bertgan import BertganError
from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad
from bertgan.domain.text.splits import Split
from bertgan.domain.training import estimators
from bertgan.domain.training.adversarial import Adversarial, partly_masked
from bertgan.domain.training.adversary import Learning
from bertgan.domain.training.fakes import could_be_real
from bertgan.domain.training.loop import Training
from bertgan.domain.training.mlm import Mlm
from bertgan.domain.training.statistics import accuracy, auc, softmax
from bertgan.domain.training.trouble import troubles
from bertgan.domain.training.validation import Discrimination, HeldOutLoss
from bertgan.ports.generator import Update
from bertgan.thesis import training as thesis
from tests.fakes import VOCABULARY, Fond, Stubborn, Unigram, Words, draws, runner
from tests.toys import CLS, MASK, SEP


def real(length):
    return pad([[CLS, *[5] * length, SEP]] * 8)


def train(
    discriminator,
    epochs=2,
    estimator=thesis.estimator,
    inputs=thesis.all_masks,
    label_noise=0.1,
    encode_real=None,
    mlm_weight=0,
    rate=0.06,
    dropout=True,
):
    adversary, discrimination = thesis.blind, None
    if discriminator:
        fair = encode_real and partial(could_be_real, Words(), encode_real)
        adversary = Learning(discriminator, Update(6.0, 1e-8, (0.9, 0.999), 0, 1), fair)
        gibbs = partial(runner, method="gibbs", how=draws(5))
        discrimination = Discrimination(discriminator, gibbs, 3, Stream(1))
    adversary = partial(thesis.with_token_ids, Words(), adversary)
    beside = Mlm(mlm_weight) if mlm_weight else None
    training = Training(
        generator=Unigram(),
        objective=Adversarial(adversary, estimator, inputs, 7, 1.0, label_noise, beside),
        validation=HeldOutLoss(MASK, Stream(1)),
        discrimination=discrimination,
        split=Split([real(4), real(6), real(5)], [real(3), real(7)]),
        epochs=epochs,
        update=Update(rate, 1e-3, (0.9, 0.999), 0, 1),
        dropout=dropout,
        vocabulary=VOCABULARY,
        stream=Stream(0),
        discriminator=discriminator,
    )
    return training, list(training.run(silent))


def test_every_epoch_takes_the_same_batches_and_fakes_have_their_shape():
    training, records = train(Stubborn())
    assert [record["length"] for record in records] == [6, 8, 7, 6, 8, 7]
    for real_batch, fake, _, _ in training.discriminator.steps:
        assert fake.ids.shape == real_batch.ids.shape
        assert (fake.ids[:, [0, -1]] == [CLS, SEP]).all()
        assert VOCABULARY.ordinary[fake.ids[:, 1:-1]].all()


def test_rates_fall_linearly_from_the_first_step():
    training, _ = train(Stubborn())
    assert [u.rate for *_, u in training.discriminator.steps] == pytest.approx([6, 5, 4, 3, 2, 1])
    assert [100 * u.rate for u in training.generator.updates] == pytest.approx([6, 5, 4, 3, 2, 1])


def test_labels_are_uniform_and_drawn_apart():
    training, _ = train(Stubborn(), epochs=100)
    real_labels, fake_labels = np.array([step[2] for step in training.discriminator.steps]).T
    assert stats.kstest(real_labels, "uniform", (0.9, 0.1)).pvalue > 0.001
    assert stats.kstest(fake_labels, "uniform", (0, 0.1)).pvalue > 0.001
    assert abs(np.corrcoef(real_labels, fake_labels)[0, 1]) < 0.2


def test_losses_are_cross_entropies_and_the_discriminators_is_a_sum():
    _, [record, *_] = train(Stubborn(real=2, fake=-3), label_noise=0)
    expected = math.log(1 + math.exp(-2)) + math.log(1 + math.exp(-3))
    assert record["discriminator_loss"] == pytest.approx(expected)
    assert record["generator_loss"] == pytest.approx(math.log(1 + math.exp(3)))
    assert (record["mean_logit_real"], record["mean_logit_fake"]) == (2, -3)


def test_the_thesis_update_raises_token_ids_though_the_discriminator_says_nothing():
    _, records = train(Stubborn(), epochs=10)
    assert records[0]["fake_mean_token_id"] < 9 < 10 < records[-1]["fake_mean_token_id"]


@pytest.mark.parametrize("token", [5, 11])
@pytest.mark.parametrize(
    ("estimator", "follows"),
    [
        (estimators.straight_through, True),
        (estimators.PolicyGradient(4, 0, None), True),
        (thesis.estimator, False),
    ],
)
def test_who_follows_a_discriminator_that_likes_one_token(estimator, follows, token):
    training, _ = train(Fond(token), epochs=120, estimator=estimator)
    chances = softmax(training.generator.logits)
    assert chances[token if follows else 11] > 0.5


def test_blind_training_is_the_thesiss_under_a_constant_discriminator():
    control, constant = (train(each)[0] for each in (None, Stubborn(fake=-3)))
    assert (control.generator.logits == constant.generator.logits).all()


def test_the_discriminator_never_sees_a_fake_that_no_text_would_give():
    def encode(texts):
        return [[5 if token == 11 else token for token in ids] for ids in Words().encode(texts)]

    training, records = train(Stubborn(), encode_real=encode)
    for (real_batch, fake, *_), record in zip(training.discriminator.steps, records, strict=True):
        assert 11 not in fake.ids
        assert real_batch.lengths.tolist() == fake.lengths.tolist()
        assert len(fake.ids) == 8 * (1 - record["giveaways"])
    assert any(record["giveaways"] for record in records)
    training, _ = train(Stubborn(), encode_real=lambda texts: [[] for _ in texts])
    assert training.discriminator.steps == []


def test_collapse_is_noticed_and_a_still_generator_is_not():
    [warning] = troubles(train(Fond(5), epochs=120, estimator=estimators.straight_through)[1])
    assert "collapsed by training step" in warning
    assert not list(troubles(train(Fond(5), epochs=120, rate=0)[1]))


def test_refilled_fakes_keep_some_real_tokens_and_no_mask():
    training, _ = train(Stubborn(), epochs=20, inputs=partly_masked, rate=0)
    tokens = np.concatenate(
        [fake.ids[:, 1:-1].ravel() for _, fake, *_ in training.discriminator.steps]
    )
    assert VOCABULARY.ordinary[tokens].all()
    # Of 15 sites in three sentences, 2.5 + 3.5 + 3 are redrawn, each to the real token 1 time in 7.
    assert (tokens == 5).mean() == pytest.approx(6 / 15 + 9 / 15 / 7, abs=0.03)


def test_a_mixed_in_loss_pulls_towards_the_real_text():
    training, records = train(Stubborn(), epochs=20, mlm_weight=30)
    assert training.generator.logits.argmax() == 5
    assert records[0]["mlm_loss"] == pytest.approx(math.log(7))


def test_validation_follows_each_epoch():
    _, records = train(Stubborn())
    loss = {"sentences": 16, "mlm_loss": ANY, "perplexity_bound": ANY}
    chance = {"pairs": 6, "accuracy": 0.5, "auc": 0.5} | loss
    assert [record.get("validation") for record in records] == [None, None, chance] * 2
    # The untrained generator guesses evenly among seven tokens.
    assert records[0]["validation_before"]["perplexity_bound"] == pytest.approx(7)


def test_dropout_has_a_new_key_each_step_or_is_off():
    keys = [key for key in train(Stubborn())[0].generator.dropouts if key is not None]
    assert len(set(keys)) == len(keys) == 6
    assert set(train(Stubborn(), dropout=False)[0].generator.dropouts) == {None}


@pytest.mark.filterwarnings("ignore:invalid value")
def test_divergence_stops_training():
    with pytest.raises(BertganError, match="diverged at step 1"):
        train(Stubborn(fake=math.nan))


def test_auc_sees_a_ranking_that_accuracy_misses():
    real_logits, fake_logits = np.array([3.0, 4.0]), np.array([1.0, 2.0])
    assert (accuracy(real_logits, fake_logits), auc(real_logits, fake_logits)) == (0.5, 1.0)


@pytest.mark.parametrize(("shares", "count"), [([0.9] * 8, 1), ([1, 1, 0, 0, 0, 1, 0, 0], 0)])
def test_a_discriminator_that_sees_few_of_the_fakes_warns_once(shares, count):
    warnings = troubles({"step": n, "giveaways": share} for n, share in enumerate(shares, 1))
    assert [each.count("step 5, 90% of the fakes") for each in warnings] == [1] * count
