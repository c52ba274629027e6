"""Samples of a toy model against the exact distribution of their chain."""

from collections import Counter
from functools import cache
from itertools import product

import numpy as np
import pytest
import torch
from bertgan.domain.plans import ORDERS
from scipy import special, stats
from transformers import AutoModelForMaskedLM

from bertgan.domain.noise import Stream
from bertgan.domain.sampling import run_plan
from bertgan.ports import Vocabulary
from tests.fakes import draws
from tests.toys import CLS, MASK, PAD, SEP, UNK

SAMPLES = 20_000
TOKENS, TOP_KS = [5, 6, 7, 8], [4, 4, 4, 2, 2, 2]
# For each step, the sets of sites that it is equally likely to redraw.
ANY_ONE = [[(0,), (1,), (2,)]] * 6


def sample(backend, folder, order, length, tokens=TOKENS, steps=6, **settings):
    vocabulary = Vocabulary(CLS, SEP, MASK, PAD, UNK, np.isin(np.arange(12), tokens))
    how = draws(steps, **{"vocabulary": vocabulary, "top_k": 2} | settings)
    plan = ORDERS[order].plan(Stream(3), np.arange(SAMPLES), np.full(SAMPLES, length), how)
    ids = run_plan(backend.generator(folder).sampler(), plan, lambda share: None).ids
    return plan, Counter(map(tuple, ids[:, 1:-1].tolist()))


def exact(folder, choices, top_ks, temperatures, tokens=TOKENS, masking=True):
    """The chain's distribution over all its states, from the stock model's logits."""
    model = AutoModelForMaskedLM.from_pretrained(folder)

    @cache
    @torch.no_grad()
    def logits(state):
        return model(torch.tensor([[CLS, *state, SEP]])).logits[0, 1:-1, tokens].double().numpy()

    length = 1 + max(site for step in choices for sites in step for site in sites)
    now = {(MASK,) * length: 1.0}
    for step, top_k, temperature in zip(choices, top_ks, temperatures, strict=True):
        then = Counter()
        for (state, chance), sites in product(now.items(), step):
            seen = (MASK if masking and site in sites else old for site, old in enumerate(state))
            rows = logits(tuple(seen))[list(sites)] / temperature
            top = rows >= np.sort(rows)[:, -top_k, None]
            chances = special.softmax(np.where(top, rows, -np.inf), axis=1)
            for drawn in product(range(len(tokens)), repeat=len(sites)):
                new = np.array(state)
                new[list(sites)] = np.take(tokens, drawn)
                share = chances[range(len(sites)), drawn].prod() / len(step)
                then[tuple(new.tolist())] += chance * share
        now = +then
    return now


def fit(counts, distribution):
    """The p-value of a χ² test, with the rare states pooled."""
    if counts.keys() - distribution.keys():
        return 0
    table = np.array([(counts[state], SAMPLES * p) for state, p in distribution.items()])
    rare = table[:, 1] < 10
    pooled = np.vstack([table[~rare], table[rare].sum(0)]) if rare.any() else table
    return stats.chisquare(*pooled.T).pvalue


def distance(counts, distribution):
    """Total variation."""
    return sum(abs(counts[s] / SAMPLES - distribution[s]) for s in {*counts, *distribution}) / 2


@pytest.mark.parametrize("temperature", [1.0, 1.7])
def test_gibbs(backend, toy_bert, temperature):
    _, counts = sample(backend, toy_bert, "gibbs", 3, temperature=temperature)
    temperatures = np.full(6, temperature)
    assert fit(counts, exact(toy_bert, ANY_ONE, TOP_KS, temperatures)) > 0.001
    # The test has the power to see a burn-in one step too long, or a temperature a fifth off.
    assert fit(counts, exact(toy_bert, ANY_ONE, [4, *TOP_KS[:-1]], temperatures)) < 1e-6
    assert fit(counts, exact(toy_bert, ANY_ONE, TOP_KS, 1.2 * temperatures)) < 1e-6


def test_left_to_right(backend, toy_bert):
    _, counts = sample(backend, toy_bert, "left-to-right", 3)
    choices = [[(0,)], [(1,)], [(2,)]] * 2
    assert fit(counts, exact(toy_bert, choices, TOP_KS, np.ones(6))) > 0.001
    assert fit(counts, exact(toy_bert, choices[::-1], TOP_KS, np.ones(6))) < 1e-6


def test_all_at_once(backend, toy_bert):
    _, counts = sample(backend, toy_bert, "all-at-once", 3)
    chain = toy_bert, [[(0, 1, 2)]] * 6, TOP_KS, np.ones(6)
    assert fit(counts, exact(*chain, masking=False)) > 0.001
    assert fit(counts, exact(*chain, masking=True)) < 1e-6


def test_sweep(backend, toy_bert):
    plan, counts = sample(backend, toy_bert, "sweep", 6, [5, 6], steps=10)
    steps = np.concatenate([phase.sites[0] for phase in plan.phases])
    choices = [[tuple(sites[sites > 0] - 1)] for sites in steps]
    assert max(len(sites) for [sites] in choices) == 2
    temperatures = np.concatenate([phase.temperatures for phase in plan.phases])
    assert fit(counts, exact(toy_bert, choices, [2] * 10, temperatures, [5, 6])) > 0.001
    assert fit(counts, exact(toy_bert, choices, [2] * 10, 1.2 * temperatures, [5, 6])) < 1e-6


def test_bfloat16_draws_from_the_float32_distribution(backend, coarse_backend, toy_bert):
    # Rounding is a small true difference, so the test is of distance, and not of significance.
    truth = exact(toy_bert, ANY_ONE, [4] * 6, np.ones(6))
    fine, coarse, warm = (
        distance(sample(each, toy_bert, "gibbs", 3, top_k=4, temperature=temperature)[1], truth)
        for each, temperature in ((backend, 1), (coarse_backend, 1), (backend, 1.2))
    )
    print(f"Total variation: float32 {fine:.4f}, bfloat16 {coarse:.4f}, too warm {warm:.4f}")
    assert coarse < fine + 0.005
    assert warm > fine + 0.02
