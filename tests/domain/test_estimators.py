from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad
from bertgan.domain.training.estimators import PolicyGradient, Verdict
from bertgan.domain.training.fakes import Fakes, mask_at_random
from bertgan.ports.generator import LogProbs
from bertgan.ports.sampler import Proposal
from tests.toys import CLS, MASK, SEP


@pytest.mark.parametrize("kl", [0, 0.7])
def test_the_policy_gradients_mean_is_the_exact_gradient(kl):
    count, tokens, label, rng = 100_000, np.array([5, 6, 7]), 0.9, np.random.default_rng(0)
    table, (ours, theirs) = 2 * rng.normal(size=(8, 8)), rng.normal(size=(2, 2, 3))
    discriminator = SimpleNamespace(score=lambda batch: table[batch.ids[:, 1], batch.ids[:, 2]])

    def proposal(log_probs):
        return Proposal(np.tile(tokens, (count, 2, 1)), np.tile(log_probs, (count, 1, 1)), None)

    found = LogProbs(np.tile(tokens, (2 * count, 1)), np.tile(theirs, (count, 1)))
    reference = SimpleNamespace(log_probs=lambda *_: found)
    inputs, sites = pad([[CLS, MASK, MASK, SEP]] * count), np.tile([1, 2], (count, 1))
    keys = Stream(0).keys(np.arange(count)[:, None], sites)
    fakes = Fakes(inputs, MASK, sites, proposal(ours), keys, 1.0)
    each = count * PolicyGradient(3, kl, reference)(fakes, Verdict(None, label, discriminator))

    logits = torch.tensor(ours, requires_grad=True)
    policy, start = logits.softmax(-1), torch.tensor(theirs).softmax(-1)
    losses = np.log1p(np.exp(table)) - label * table
    loss = sum(
        policy[0, a] * policy[1, b] * losses[5 + a, 5 + b] for a, b in product(range(3), repeat=2)
    )
    (loss + kl * (policy * (policy / start).log()).sum()).backward()
    error = each.std(0) / np.sqrt(count)
    assert (np.abs(each.mean(0) - logits.grad.numpy()) < 4 * error).all()
    # The test would see a gradient that is a tenth too large.
    assert (np.abs(1.1 * each.mean(0) - logits.grad.numpy()) > 4 * error).any()


def test_a_tokens_reward_moves_only_its_own_site():
    count, tokens, rng = 100_000, np.array([5, 6, 7]), np.random.default_rng(0)
    table, ours = 2 * rng.normal(size=(4, 8)), rng.normal(size=(2, 3))
    discriminator = SimpleNamespace(score_tokens=lambda batch: table[np.arange(4), batch.ids])
    proposal = Proposal(np.tile(tokens, (count, 2, 1)), np.tile(ours, (count, 1, 1)), None)
    inputs, sites = pad([[CLS, MASK, MASK, SEP]] * count), np.tile([1, 2], (count, 1))
    keys = Stream(0).keys(np.arange(count)[:, None], sites)
    fakes = Fakes(inputs, MASK, sites, proposal, keys, 1.0)
    each = count * PolicyGradient(3, 0, None, tokens=True)(fakes, Verdict(None, 1, discriminator))

    logits = torch.tensor(ours, requires_grad=True)
    (logits.softmax(-1) * torch.tensor(np.log1p(np.exp(-table[1:3, 5:])))).sum().backward()
    error = each.std(0) / np.sqrt(count)
    assert (np.abs(each.mean(0) - logits.grad.numpy()) < 4 * error).all()
    assert (np.abs(1.1 * each.mean(0) - logits.grad.numpy()) > 4 * error).any()


def test_every_number_of_masks_is_as_likely_and_only_words_are_masked():
    real = pad([[CLS, 5, 6, 7, 8, SEP]] * 4000 + [[CLS, 5, SEP]])
    masked = mask_at_random(real, MASK, Stream(0)).ids == MASK
    assert np.bincount(masked.sum(1)) / 4000 == pytest.approx([0, *[0.25] * 4], abs=0.03)
    assert masked.mean(0) == pytest.approx([0, *[2.5 / 4] * 4, 0], abs=0.03)
    assert masked[-1].tolist() == [0, 1, 0, 0, 0, 0]
