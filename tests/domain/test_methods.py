"""Which sites each sampling method redraws, and with what noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from tests.fakes import Unigram, blanks, draws, planned, runner

lengths_of_a_batch = st.lists(st.integers(1, 60), min_size=1, max_size=4)
each_sweep = pytest.mark.parametrize("method", ["sweep", "short-sweep"])


class Watched(Unigram):
    """Keeps the phases that it runs."""

    def __init__(self):
        super().__init__()
        self.phases = []

    def run(self, plan, chains, first, stop):
        self.phases += plan.between(first, stop)
        return super().run(plan, chains, first, stop)


def phases(method, lengths, steps):
    """What the model is asked to run, on one batch that is sorted by length."""
    runner(model := Watched(), method, draws(steps))(blanks(lengths), Stream(0))
    return model.phases


def visits(method, lengths, steps, passes=None):
    """For each sample and step, the sites that are redrawn."""
    ran = phases(method, lengths, steps)
    assert sum(len(phase.temperatures) for phase in ran) == (passes or steps)
    return [
        [step[step >= 0].tolist() for phase in ran for step in phase.sites[place]]
        for place in np.argsort(np.argsort(lengths, kind="stable"))
    ]


@each_sweep
@given(lengths_of_a_batch, st.integers(1, 60))
def test_a_sweep_draws_every_site_however_few_its_steps(method, lengths, steps):
    for length, sample in zip(lengths, visits(method, lengths, steps), strict=True):
        counts = np.bincount(np.concatenate(sample))
        assert (len(counts), counts[0]) == (length + 1, 0)
        assert counts[1:].min() >= max(1, steps // 8)
        assert all(sample)


@each_sweep
@given(lengths_of_a_batch, st.integers(2, 60))
def test_a_sweep_never_redraws_neighbours_together(method, lengths, steps):
    for sample in visits(method, lengths, steps):
        assert all((np.diff(sites) > 1).all() for sites in sample)


def test_the_usual_sweep_is_ten_whole_sweeps_from_hot_to_cool():
    [sample] = visits("sweep", [40], 50)
    assert np.bincount(np.concatenate(sample))[1:].tolist() == [10] * 40
    plan = planned("sweep", [40], draws(50, temperature=2))
    temperatures = np.concatenate([phase.temperatures for phase in plan.phases])
    assert temperatures == pytest.approx([2.5] * 5 + [2] * 37 + [1.96] * 8)


def test_the_usual_short_sweep_is_five_whole_sweeps_and_ends_warmer():
    [sample] = visits("short-sweep", [40], 25)
    assert np.bincount(np.concatenate(sample))[1:].tolist() == [5] * 40
    plan = planned("short-sweep", [40], draws(25, temperature=2))
    temperatures = np.concatenate([phase.temperatures for phase in plan.phases])
    assert temperatures == pytest.approx([1.8] * 17 + [2.04] * 8)


def test_left_to_right_goes_round_each_samples_own_length():
    assert visits("left-to-right", [3, 2], 4) == [[[1], [2], [3], [1]], [[1], [2], [1], [2]]]


def test_all_at_once_redraws_everything():
    assert visits("all-at-once", [3, 1], 2) == [[[1, 2, 3]] * 2, [[1]] * 2]


@given(lengths_of_a_batch, st.integers(1, 70))
def test_ancestral_draws_each_site_once_and_deals_them_evenly(lengths, steps):
    samples = visits("ancestral", lengths, steps, passes=min(steps, max(lengths)))
    for length, sample in zip(lengths, samples, strict=True):
        assert sorted(site for sites in sample for site in sites) == [*range(1, length + 1)]
        assert np.ptp([len(sites) for sites in sample]) <= 1


@given(lengths_of_a_batch, st.integers(1, 70))
def test_lanes_draw_each_site_once_and_keep_a_pass_s_sites_apart(lengths, steps):
    samples = visits("lanes", lengths, steps, passes=min(steps, max(lengths)))
    for length, sample in zip(lengths, samples, strict=True):
        assert sorted(site for sites in sample for site in sites) == [*range(1, length + 1)]
        assert all((np.diff(sites) == steps).all() for sites in sample)


def test_lanes_are_written_from_right_to_left():
    long, short = visits("lanes", [10, 2], 6)
    assert long == [[6], [5], [4, 10], [3, 9], [2, 8], [1, 7]]
    assert short == [[2], [1], [], [], [], []]


def test_confidence_redraws_linearly_fewer_sites():
    counts = [list(map(len, sample)) for sample in visits("confidence", [10, 3], 4)]
    assert counts == [[10, 8, 5, 3], [3, 3, 2, 1]]


@pytest.mark.parametrize("method", METHODS)
def test_no_two_draws_share_their_noise(method):
    keys = np.concatenate([phase.keys[phase.sites >= 0] for phase in phases(method, [12] * 3, 20)])
    assert len(set(keys)) == len(keys)
