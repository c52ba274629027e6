import numpy as np
import pytest
from scipy import stats

from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.sources import Lengths, masked_source, undrawn_warnings
from bertgan.domain.sampling.state import first_state
from tests.fakes import Unigram, Words, blanks, draws, planned, runner
from tests.toys import CLS, MASK, PAD, SEP


def sample(count, batch_size, steps, progress=silent):
    gibbs = runner(Unigram(), "gibbs", draws(steps), batch_size)
    source = masked_source(gibbs, Words(), Lengths([6]), batch_size, prefix="", spaced=True)
    return list(source.blocks(Stream(0), range(count), "task", progress))


def test_chains_start_from_masks():
    batch = first_state(blanks([1, 3]), Stream(0), draws(1))
    assert batch.ids.tolist() == [[CLS, MASK, SEP, PAD, PAD], [CLS, MASK, MASK, MASK, SEP]]
    assert batch.lengths.tolist() == [3, 5]


def test_the_burn_in_has_no_top_k_and_sites_are_uniform_within_each_sample():
    plan = planned("gibbs", [40, 5], draws(500))
    assert [(len(p.temperatures), p.cut and p.cut.top_k) for p in plan.phases] == [
        (250, None),
        (250, 100),
    ]
    sites = np.concatenate([phase.sites[..., 0] for phase in plan.phases], 1)
    for row, length in zip(sites, [40, 5], strict=True):
        assert set(row) == set(range(1, length + 1))
        assert stats.chisquare(np.bincount(row)[1:]).pvalue > 0.001


@pytest.mark.parametrize(
    ("first", "stop", "expected"),
    [(0, 3, [(3, None)]), (3, 8, [(2, None), (3, 100)]), (5, 10, [(5, 100)]), (4, 4, [])],
)
def test_a_slice_may_cross_phases(first, stop, expected):
    plan = planned("gibbs", [4, 4], draws(10))
    assert [
        (p.sites.shape[1], p.cut and p.cut.top_k) for p in plan.between(first, stop)
    ] == expected


def test_samples_do_not_depend_on_the_batch_size():
    batches = sample(7, batch_size=3, steps=80)
    assert list(map(len, batches)) == [3, 3, 1]
    samples = [text for batch in batches for text in batch]
    assert [samples] == sample(7, batch_size=50, steps=80)
    assert len(set(samples)) == 7
    assert "[MASK]" not in " ".join(samples)


def test_like_lengths_share_a_batch_and_samples_keep_their_order():
    batches, rows = [], blanks([9, 2, 8, 3])

    class Watched(Unigram):
        def run(self, plan, *rest):
            batches.append((plan.start.lengths - 2).tolist())
            return super().run(plan, *rest)

    drawn = runner(Watched(), "gibbs", draws(1), 2)(rows, Stream(0))
    assert batches == [[2, 3], [8, 9]]
    assert drawn == runner(Unigram(), "gibbs", draws(1), 1)(rows, Stream(0))
    assert [len(row.ids) - 2 for row in drawn] == [9, 2, 8, 3]


@pytest.mark.parametrize("method", METHODS)
def test_temperature_and_top_k_reach_every_methods_draws(method):
    model = Unigram()
    model.logits[5:] = np.log([16, 9, 4, 1, 1, 1, 1])
    how = draws(4, burn_in_share=0, top_k=3, temperature=2)
    drawn = runner(model, method, how)(blanks([1] * 4500), Stream(0))
    counts = np.bincount([row.ids[1] for row in drawn])[5:]
    # A temperature of 2 takes the square roots of the three largest weights.
    assert stats.chisquare(counts, [2000, 1500, 1000]).pvalue > 0.001


def test_too_few_steps_warn_of_undrawn_sites():
    [samples] = sample(1, batch_size=1, steps=1)
    [warning] = undrawn_warnings(samples[0].count("[MASK]"), "[MASK]")
    assert "5 positions were never drawn" in warning


def test_progress_rises_within_batches_and_ends_at_the_total():
    shares = []
    sample(3, 2, 20, lambda task, done, total: shares.append(done / total))
    assert shares == pytest.approx([0, 1 / 3, 2 / 3, 5 / 6, 1])
