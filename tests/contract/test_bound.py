"""The perplexity bound, against every order of drawing in the stock transformers model."""

from itertools import permutations, product

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

from bertgan.adapters.metrics.bound import bound_scores
from bertgan.adapters.progress import silent
from bertgan.domain.asking import Reader
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.bound import sentence_bounds
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad
from bertgan.domain.training.validation import HeldOutLoss
from tests.toys import CLS, MASK, SEP

ROWS = [[CLS, 5, 9, 6, 11, SEP], [CLS, 7, SEP], [CLS, 8, 8, 10, SEP]]


@pytest.fixture(scope="module")
def stock(toy_bert):
    return AutoModelForMaskedLM.from_pretrained(toy_bert)


@torch.no_grad()
def in_each_order(stock, rows):
    """``[orders, rows]``: log p of drawing each row's tokens one by one."""
    rows, totals = torch.tensor(rows), []
    for order in permutations(range(1, rows.shape[1] - 1)):
        ids, total = rows.index_fill(1, torch.tensor(order), MASK), 0
        for site in order:
            total += stock(ids).logits[:, site].log_softmax(-1).gather(1, rows[:, [site]])[:, 0]
            ids[:, site] = rows[:, site]
        totals.append(total)
    return torch.stack(totals).double().numpy()


@pytest.fixture(scope="module")
def exact(stock):
    return np.array([-in_each_order(stock, [row]).mean() for row in ROWS])


def test_the_estimate_tends_to_the_mean_over_all_orders(backend, toy_bert, exact):
    read = Reader(backend.sampler(toy_bert), AdaptiveBatchSize(4000))
    assert sentence_bounds(read, ROWS, MASK, 1200, Stream(0)) == pytest.approx(exact, rel=0.02)


def test_it_bounds_the_likelihood_of_a_true_distribution(backend, toy_bert, stock):
    rows = [[CLS, *pair, SEP] for pair in product(range(stock.config.vocab_size), repeat=2)]
    chances = np.exp(in_each_order(stock, rows)).mean(0)
    assert chances.sum() == pytest.approx(1, abs=1e-4)
    read = Reader(backend.sampler(toy_bert), AdaptiveBatchSize(4000))
    slack = sentence_bounds(read, rows, MASK, 20, Stream(0)) + np.log(chances)
    assert slack.mean() > 0


def test_the_score_and_the_validation_figure_are_that_bound_per_token(backend, toy_bert, exact):
    expected, rows = np.exp(exact.sum() / 8), ROWS * 600
    scores = bound_scores(
        Reader(backend.sampler(toy_bert), AdaptiveBatchSize(4000)), {"a": rows}, MASK
    )
    error = scores.errors["perplexity_bound/a"]
    assert error < 0.05 * expected
    assert abs(scores.values["perplexity_bound/a"] - expected) < 3 * error
    logged = HeldOutLoss(MASK, Stream(0))(backend.generator(toy_bert), [pad(rows)], 1, silent)
    assert abs(logged["perplexity_bound"] - expected) < 3 * error
