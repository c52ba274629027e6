import numpy as np
import pytest
from bertgan.domain.plans import ORDERS
from hypothesis import given
from hypothesis import strategies as st

from bertgan.domain.noise import Stream
from tests.fakes import draws

lengths_of_a_batch = st.lists(st.integers(1, 60), min_size=1, max_size=4)


def visits(order, lengths, steps):
    """For each sample and step, the sites that are redrawn."""
    plan = ORDERS[order].plan(Stream(0), np.arange(len(lengths)), np.array(lengths), draws(steps))
    assert plan.steps == steps
    return [
        [step[step >= 0].tolist() for phase in plan.phases for step in phase.sites[sample]]
        for sample in range(len(lengths))
    ]


@given(lengths_of_a_batch, st.integers(1, 60))
def test_a_sweep_draws_every_site_however_few_its_steps(lengths, steps):
    for length, sample in zip(lengths, visits("sweep", lengths, steps), strict=True):
        counts = np.bincount(np.concatenate(sample))
        assert (len(counts), counts[0]) == (length + 1, 0)
        assert counts[1:].min() >= max(1, steps // 8)
        assert all(sample)


@given(lengths_of_a_batch, st.integers(2, 60))
def test_a_sweep_never_redraws_neighbours_together(lengths, steps):
    for sample in visits("sweep", lengths, steps):
        assert all((np.diff(sites) > 1).all() for sites in sample)


def test_the_usual_sweep_is_ten_whole_sweeps_from_hot_to_cool():
    [sample] = visits("sweep", [40], 50)
    assert np.bincount(np.concatenate(sample))[1:].tolist() == [10] * 40
    plan = ORDERS["sweep"].plan(Stream(0), np.arange(1), np.array([40]), draws(50, temperature=2))
    temperatures = np.concatenate([phase.temperatures for phase in plan.phases])
    assert temperatures == pytest.approx([2.5] * 5 + [2] * 37 + [1.96] * 8)


def test_left_to_right_goes_round_each_samples_own_length():
    assert visits("left-to-right", [3, 2], 4) == [[[1], [2], [3], [1]], [[1], [2], [1], [2]]]


def test_all_at_once_redraws_everything():
    assert visits("all-at-once", [3, 1], 2) == [[[1, 2, 3]] * 2, [[1]] * 2]


@pytest.mark.parametrize("order", ORDERS)
def test_no_two_draws_share_their_noise(order):
    plan = ORDERS[order].plan(Stream(0), np.arange(3), np.full(3, 12), draws(20))
    keys = np.concatenate([phase.keys[phase.sites >= 0] for phase in plan.phases])
    assert len(set(keys)) == len(keys)
