"""Samples of a toy model against the exact distribution of their chain."""

from collections import Counter
from functools import cache
from itertools import permutations, product

import numpy as np
import pytest
import torch
from scipy import special, stats
from transformers import AutoModelForMaskedLM, TopKLogitsWarper, TopPLogitsWarper

from bertgan.domain.noise import Stream
from tests.fakes import blanks, draws, planned, runner
from tests.toys import CLS, MASK, SEP

SAMPLES = 20_000
TOKENS, TOP_KS = [5, 6, 7, 8], [4, 4, 4, 2, 2, 2]
# For each step, the sets of sites that it is equally likely to redraw.
ANY_ONE = [[(0,), (1,), (2,)]] * 6


@pytest.fixture(autouse=True)
def large_pieces(monkeypatch):
    """PyTorch draws in pieces that suit 30,000 tokens, which would take most of the time here."""
    monkeypatch.setattr("bertgan.backends.torch.step._DRAWS_IN_CACHE", 4096)


def sample(backend, folder, method, length, tokens=TOKENS, steps=6, **settings):
    how = draws(steps, **{"allowed": np.isin(np.arange(12), tokens), "top_k": 2} | settings)
    drawn = runner(backend.sampler(folder), method, how)(blanks([length] * SAMPLES), Stream(3))
    return Counter(tuple(row.ids[1:-1]) for row in drawn)


@pytest.mark.parametrize(("top_k", "top_p"), [(4, 0.6), (100, 0.6), (3, 0.9), (4, 1e-9)])
def test_top_p_draws_as_transformers_does(backend, toy_bert, top_k, top_p):
    settings = {"top_k": top_k, "top_p": top_p, "temperature": 2, "burn_in_share": 0}
    counts = sample(backend, toy_bert, "gibbs", 1, steps=1, **settings)
    scores = torch.tensor(stock(toy_bert)((MASK,))[:, TOKENS] / 2)
    for warp in TopKLogitsWarper(top_k), TopPLogitsWarper(top_p):
        scores = warp(None, scores)
    expected = scores.softmax(-1)[0].numpy()
    found = np.array([counts[(token,)] for token in TOKENS]) / SAMPLES
    assert ((found == 0) == (expected == 0)).all() and (expected == 0).any()
    assert found == pytest.approx(expected, abs=0.015)


@cache
def stock(folder):
    """From a state, the stock model's log-probabilities: ``[sites, tokens]``."""
    model = AutoModelForMaskedLM.from_pretrained(folder)

    @cache
    @torch.no_grad()
    def log_probs(state):
        logits = model(torch.tensor([[CLS, *state, SEP]])).logits[0, 1:-1]
        return logits.double().log_softmax(-1).numpy()

    return log_probs


def redrawn(folder, state, sites, top_k, temperature, tokens=TOKENS, masking=True):
    """Each outcome of one step: the new state, its chance, and the new log-probabilities."""
    seen = (MASK if masking and site in sites else old for site, old in enumerate(state))
    rows = stock(folder)(tuple(seen))[list(sites)][:, tokens]
    top = rows >= np.sort(rows)[:, -top_k, None]
    chances = special.softmax(np.where(top, rows / temperature, -np.inf), axis=1)
    for drawn in product(range(len(tokens)), repeat=len(sites)):
        new, at = np.array(state), (range(len(sites)), drawn)
        new[list(sites)] = np.take(tokens, drawn)
        if chance := chances[at].prod():
            yield tuple(new.tolist()), chance, rows[at]


def exact(folder, choices, top_ks, temperatures, tokens=TOKENS, masking=True):
    """The chain's distribution over all its states."""
    length = 1 + max(site for step in choices for sites in step for site in sites)
    now = {(MASK,) * length: 1.0}
    for step, top_k, temperature in zip(choices, top_ks, temperatures, strict=True):
        then = Counter()
        for (state, chance), sites in product(now.items(), step):
            for new, share, _ in redrawn(folder, state, sites, top_k, temperature, tokens, masking):
                then[new] += chance * share / len(step)
        now = then
    return now


def in_any_order(folder, sizes, temperature=1.0):
    """Each of three sites is drawn once, so many at each step, and every order is as likely."""
    total, steps = Counter(), len(sizes)
    for order in permutations(range(3)):
        choices = [[tuple(sites)] for sites in np.split(order, np.cumsum(sizes)[:-1])]
        for state, chance in exact(folder, choices, [3] * steps, [temperature] * steps).items():
            total[state] += chance / 6
    return total


def mask_predict(folder, counts, temperature=1.0, pick=np.argsort):
    """Each step redraws so many of three tokens: those that were least likely when drawn."""
    paths = [((MASK,) * 3, 1.0, np.zeros(3))]
    for count in counts:
        earlier, paths = paths, []
        for state, chance, scores in earlier:
            sites = pick(scores)[:count].tolist()
            for new, share, log_probs in redrawn(folder, state, sites, 3, temperature):
                paths.append((new, chance * share, scores.copy()))
                paths[-1][2][sites] = log_probs
    total = Counter()
    for state, chance, _ in paths:
        total[state] += chance
    return total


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
    counts = sample(backend, toy_bert, "gibbs", 3, temperature=temperature)
    temperatures = np.full(6, temperature)
    assert fit(counts, exact(toy_bert, ANY_ONE, TOP_KS, temperatures)) > 0.001
    # The test has the power to see a burn-in one step too long, or a temperature a fifth off.
    assert fit(counts, exact(toy_bert, ANY_ONE, [4, *TOP_KS[:-1]], temperatures)) < 1e-6
    assert fit(counts, exact(toy_bert, ANY_ONE, TOP_KS, 1.2 * temperatures)) < 1e-6


def test_left_to_right(backend, toy_bert):
    counts = sample(backend, toy_bert, "left-to-right", 3)
    choices = [[(0,)], [(1,)], [(2,)]] * 2
    assert fit(counts, exact(toy_bert, choices, TOP_KS, np.ones(6))) > 0.001
    assert fit(counts, exact(toy_bert, choices[::-1], TOP_KS, np.ones(6))) < 1e-6


def test_all_at_once(backend, toy_bert):
    counts = sample(backend, toy_bert, "all-at-once", 3)
    chain = toy_bert, [[(0, 1, 2)]] * 6, TOP_KS, np.ones(6)
    assert fit(counts, exact(*chain, masking=False)) > 0.001
    assert fit(counts, exact(*chain, masking=True)) < 1e-6


def test_sweep(backend, toy_bert):
    counts = sample(backend, toy_bert, "sweep", 6, [5, 6], steps=10)
    plan = planned("sweep", [6], draws(10))
    steps = np.concatenate([phase.sites[0] for phase in plan.phases])
    choices = [[tuple(sites[sites > 0] - 1)] for sites in steps]
    assert max(len(sites) for [sites] in choices) == 2
    temperatures = np.concatenate([phase.temperatures for phase in plan.phases])
    assert fit(counts, exact(toy_bert, choices, [2] * 10, temperatures, [5, 6])) > 0.001
    assert fit(counts, exact(toy_bert, choices, [2] * 10, 1.2 * temperatures, [5, 6])) < 1e-6


@pytest.mark.parametrize(
    ("steps", "sizes", "other_sizes"), [(3, [1, 1, 1], [2, 1]), (2, [2, 1], [1, 2])]
)
def test_ancestral(backend, toy_bert, steps, sizes, other_sizes):
    counts = sample(backend, toy_bert, "ancestral", 3, steps=steps, top_k=3, burn_in_share=0)
    assert fit(counts, in_any_order(toy_bert, sizes)) > 0.001
    # The test has the power to see other numbers of sites a step, or a temperature a fifth off.
    assert fit(counts, in_any_order(toy_bert, other_sizes)) < 1e-6
    assert fit(counts, in_any_order(toy_bert, sizes, temperature=1.2)) < 1e-6
    in_order = [[tuple(sites)] for sites in np.split(range(3), np.cumsum(sizes)[:-1])]
    assert fit(counts, exact(toy_bert, in_order, [3] * steps, np.ones(steps))) < 1e-6


@pytest.mark.parametrize(
    ("sizes", "other_sizes", "temperature"), [([3, 2, 1], [3, 2], 1.0), ([3, 2], [3, 1], 1.7)]
)
def test_confidence(backend, toy_bert, sizes, other_sizes, temperature):
    settings = {"steps": len(sizes), "top_k": 3, "burn_in_share": 0, "temperature": temperature}
    counts = sample(backend, toy_bert, "confidence", 3, **settings)
    assert fit(counts, mask_predict(toy_bert, sizes, temperature)) > 0.001
    # The test has the power to see other counts, a temperature a fifth off, or the surest redrawn.
    assert fit(counts, mask_predict(toy_bert, other_sizes, temperature)) < 1e-6
    assert fit(counts, mask_predict(toy_bert, sizes, 1.2 * temperature)) < 1e-6
    assert fit(counts, mask_predict(toy_bert, sizes, temperature, lambda x: np.argsort(-x))) < 1e-6


def test_bfloat16_draws_from_the_float32_distribution(backend, coarse_backend, toy_bert):
    # Rounding is a small true difference, so the test is of distance, and not of significance.
    truth = exact(toy_bert, ANY_ONE, [4] * 6, np.ones(6))
    fine, coarse, warm = (
        distance(sample(each, toy_bert, "gibbs", 3, top_k=4, temperature=temperature), truth)
        for each, temperature in ((backend, 1), (coarse_backend, 1), (backend, 1.2))
    )
    print(f"Total variation: float32 {fine:.4f}, bfloat16 {coarse:.4f}, too warm {warm:.4f}")
    assert coarse < fine + 0.005
    assert warm > fine + 0.02
