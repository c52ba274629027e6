"""A discriminator's logits for single tokens, against plain autograd on the stock model."""

import numpy as np
import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import AutoModelForSequenceClassification

from bertgan.domain.text.batching import unpadded
from bertgan.domain.training.statistics import cross_entropies
from bertgan.ports.discriminator import Term
from tests.contract.test_minibatch import REAL
from tests.contract.test_training import HEAD, descent, flat, reloaded

PRESENT = np.arange(REAL.ids.shape[1]) < REAL.lengths[:, None]


def plainly(model, row):
    states = model.bert(torch.tensor([row])).last_hidden_state[0]
    return model.classifier(model.bert.pooler(states[:, None]))[:, 0]


def test_a_step_on_tokens_follows_their_weighted_loss(backend, toy_bert, tmp_path):
    rng, ours = np.random.default_rng(0), backend.discriminator(toy_bert, HEAD)
    labels, weights = rng.integers(2, size=PRESENT.shape) * 1.0, rng.random(PRESENT.shape) * PRESENT
    stock = reloaded(ours, AutoModelForSequenceClassification, tmp_path / "before")
    expected = torch.cat([plainly(stock, row) for row in unpadded(REAL)])
    assert ours.score_tokens(REAL)[PRESENT] == pytest.approx(expected.detach().numpy(), abs=1e-4)

    [found] = ours.step([Term(REAL, cross_entropies, labels, weights=weights)], descent(1e9))
    assert found[PRESENT] == pytest.approx(expected.detach().numpy(), abs=1e-4)
    targets, shares = (torch.tensor(x[PRESENT]).float() for x in (labels, weights))
    loss = binary_cross_entropy_with_logits(expected, targets, shares, reduction="sum")
    gradient = flat(torch.autograd.grad(loss, [*stock.parameters()]))
    after = reloaded(ours, AutoModelForSequenceClassification, tmp_path / "after")
    moved = flat(stock.parameters()) - flat(after.parameters())
    assert (moved - gradient).norm() / gradient.norm() < 1e-3
