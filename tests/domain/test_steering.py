"""Each method against its target, enumerated over a joint distribution of three tokens."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy import stats

from bertgan.domain.noise import Stream, gumbel
from bertgan.domain.sampling.state import Models
from bertgan.domain.steering.metropolis import Metropolis
from bertgan.domain.steering.particles import Particles
from bertgan.domain.steering.resampling import Resampling
from bertgan.ports.sampler import Chains
from tests.fakes import blanks, draws, runner
from tests.toys import MASK

TOKENS, COUNT = np.array([5, 6], np.int32), 3000
RNG = np.random.default_rng(0)
JOINT, SCORES = RNG.dirichlet([3] * 8).reshape(2, 2, 2), RNG.normal(0, 1.2, (2, 2, 2))


class Exact:
    """A sampler whose conditionals are those of ``JOINT``, for one site at a time."""

    def run(self, plan, chains, first, stop):
        ids, rows = chains.ids.copy(), np.arange(len(chains.ids))
        texts = np.array(list(product(TOKENS, repeat=3)))
        for phase in plan.between(first, stop):
            for sites, keys in zip(phase.sites[..., 0].T, phase.keys[..., 0].T, strict=True):
                ids[rows, sites] = MASK
                seen = ids[:, None, 1:4]
                weights = ((seen == texts) | (seen == MASK)).all(2) * JOINT.ravel()
                chances = np.stack(
                    [(weights * (texts.T[sites - 1] == t)).sum(1) for t in TOKENS], 1
                )
                ids[rows, sites] = TOKENS[
                    (np.log(chances) + gumbel(keys[:, None], TOKENS)).argmax(1)
                ]
        return Chains(ids, chains.log_probs)


def score(rows):
    ids = np.array([row.ids for row in rows])
    assert MASK not in ids
    return SCORES[tuple(ids[:, 1:4].T - 5)]


def fit(drawn, target):
    """The p-value of the samples' counts under the target."""
    counts = np.bincount((np.array([each.ids[1:4] for each in drawn]) - 5) @ [4, 2, 1], minlength=8)
    return stats.chisquare(counts, len(drawn) * target.ravel() / target.sum()).pvalue


def test_metropolis_reaches_the_model_times_the_weights():
    gibbs = runner(Exact(), "gibbs", draws(70))
    drawn = replace(gibbs, models=Metropolis(Exact(), score))(blanks([3] * 2000), Stream(0))
    assert fit(drawn, JOINT * np.exp(SCORES)) > 0.01
    assert fit(drawn, JOINT) < 1e-9


@pytest.mark.parametrize("candidates", [2, 5])
def test_resampling_keeps_each_candidate_in_proportion_to_its_weight(candidates):
    ancestral = replace(runner(None, "ancestral", draws(3)), models=Models(Exact()))
    chances, weights, target = JOINT.ravel(), np.exp(SCORES.ravel()), np.zeros(8)
    for some in map(list, product(range(8), repeat=candidates)):
        np.add.at(target, some, chances[some].prod() * weights[some] / weights[some].sum())
    drawn = Resampling(ancestral, score, candidates)(blanks([3] * COUNT), Stream(0))
    assert fit(drawn, target) > 0.01
    assert fit(drawn, JOINT) < 1e-9


def particles(count, score):
    gibbs = runner(Exact(), "gibbs", draws(32))
    method = Particles(replace(gibbs.method, slice_steps=8), score, count)
    return replace(gibbs, method=method)


def test_many_particles_reach_the_model_times_the_weights():
    drawn = particles(60, score)(blanks([3] * 600), Stream(0))
    assert fit(drawn, JOINT * np.exp(SCORES)) > 0.01
    assert fit(drawn, JOINT) < 1e-9


def test_particles_of_equal_score_are_the_models_own_samples():
    for level in 0.0, -np.inf:
        flat = particles(3, lambda rows, level=level: np.full(len(rows), level))
        assert fit(flat(blanks([3] * 1000), Stream(0)), JOINT) > 0.01
