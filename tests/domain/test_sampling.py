from functools import partial

import numpy as np
import pytest
from bertgan.domain.plans import all_masks, gibbs
from scipy import stats

from bertgan.domain.noise import Stream
from bertgan.domain.sampling import Drawer, Lengths, MaskedSource, sample_batches, undrawn_warnings
from bertgan.progress import silent
from tests.fakes import VOCABULARY, Unigram, Words, draws
from tests.toys import CLS, MASK, PAD, SEP


def planner(stream, samples, lengths, steps):
    return gibbs(stream, samples, lengths, draws(steps))


def sample(count, batch_size, steps, progress=silent):
    source = MaskedSource(
        Drawer(Unigram(), partial(planner, steps=steps), batch_size), Words(), Lengths([6])
    )
    return list(sample_batches(source, Stream(0), range(count), batch_size, "task", progress))


def test_chains_start_from_masks():
    batch = all_masks(VOCABULARY, np.array([1, 3]))
    assert batch.ids.tolist() == [[CLS, MASK, SEP, PAD, PAD], [CLS, MASK, MASK, MASK, SEP]]
    assert batch.lengths.tolist() == [3, 5]


def test_the_burn_in_has_no_top_k_and_sites_are_uniform_within_each_sample():
    plan = planner(Stream(0), np.arange(2), np.array([40, 5]), steps=500)
    assert [(len(p.temperatures), p.top_k) for p in plan.phases] == [(250, None), (250, 100)]
    sites = np.concatenate([phase.sites[..., 0] for phase in plan.phases], 1)
    for row, length in zip(sites, [40, 5], strict=True):
        assert set(row) == set(range(1, length + 1))
        assert stats.chisquare(np.bincount(row)[1:]).pvalue > 0.001


@pytest.mark.parametrize(
    ("first", "stop", "expected"),
    [(0, 3, [(3, None)]), (3, 8, [(2, None), (3, 100)]), (5, 10, [(5, 100)]), (4, 4, [])],
)
def test_a_slice_may_cross_phases(first, stop, expected):
    plan = planner(Stream(0), np.arange(2), np.array([4, 4]), steps=10)
    assert [(p.sites.shape[1], p.top_k) for p in plan.between(first, stop)] == expected


def test_samples_do_not_depend_on_the_batch_size():
    batches = sample(7, batch_size=3, steps=80)
    assert list(map(len, batches)) == [3, 3, 1]
    samples = [text for batch in batches for text in batch]
    assert [samples] == sample(7, batch_size=50, steps=80)
    assert len(set(samples)) == 7
    assert "[MASK]" not in " ".join(samples)


def test_like_lengths_share_a_batch_and_samples_keep_their_order():
    batches, numbers, lengths = [], np.arange(4), np.array([9, 2, 8, 3])

    def watched(stream, samples, lengths):
        batches.append(lengths.tolist())
        return planner(stream, samples, lengths, steps=1)

    drawn = Drawer(Unigram(), watched, 2)(Stream(0), numbers, lengths, lambda share: None)
    assert batches == [[2, 3], [8, 9]]
    assert drawn == Drawer(Unigram(), watched, 1)(Stream(0), numbers, lengths, lambda share: None)
    assert [len(ids) - 2 for ids in drawn] == [9, 2, 8, 3]


def test_too_few_steps_warn_of_undrawn_sites():
    [samples] = sample(1, batch_size=1, steps=1)
    [warning] = undrawn_warnings(samples[0].count("[MASK]"), "[MASK]")
    assert "5 sites were never drawn" in warning


def test_progress_rises_within_batches_and_ends_at_the_total():
    shares = []
    sample(3, 2, 20, lambda task, done, total: shares.append(done / total))
    assert shares == pytest.approx([0, 1 / 3, 2 / 3, 5 / 6, 1])
