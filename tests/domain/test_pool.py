import numpy as np

from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import SampledRow
from bertgan.domain.text.batching import pad
from bertgan.domain.training.loop import Step
from bertgan.domain.training.pool import Pool
from tests.fakes import VOCABULARY
from tests.toys import CLS, MASK, SEP

BATCHES = [pad([[CLS, *[5] * n, SEP] for n in lengths]) for lengths in ([9, 9, 2], [9, 20], [9])]


class Numbering:
    """Draws samples that repeat one token, which is new for each sample."""

    def __init__(self):
        self.lengths = []

    def __call__(self, rows, stream):
        first, lengths = 100 + sum(map(len, self.lengths)), [len(row.free) for row in rows]
        self.lengths.append(lengths)
        return [SampledRow([CLS, *[first + i] * n, SEP], None) for i, n in enumerate(lengths)]


def pool():
    return Pool(Numbering(), lambda first, stop: BATCHES[first:stop], steps=2, uses=3)


def inputs_at(pool, number):
    return pool.inputs(BATCHES[number - 1], Step(number, 3, VOCABULARY, Stream(0), False))


def test_inputs_have_the_real_lengths_and_one_passs_sites_masked():
    ours = pool()
    for step, real in enumerate(BATCHES, 1):
        inputs = inputs_at(ours, step)
        assert inputs.ids.shape == real.ids.shape
        for row, length in zip(inputs.ids, real.lengths, strict=True):
            assert (row[0], row[length - 1]) == (CLS, SEP)
            first, *_ = sites = np.flatnonzero(row == MASK).tolist()
            assert first <= 8
            assert sites == list(range(first, length - 1, 8))


def test_samples_are_shared_with_other_masks_until_the_pool_is_drawn_again():
    ours = pool()
    one, two, three = (inputs_at(ours, step).ids[:, :11] for step in (1, 2, 3))
    assert ours.runner.lengths == [[2, 9, 20], [9]]
    shared = [one[0], one[1], two[0]]
    assert {row.max() for row in shared} == {101}
    assert len({tuple(row) for row in shared}) == 3
    assert three.max() == 103


def test_a_restored_pool_draws_nothing_again():
    first, second = pool(), pool()
    inputs_at(first, 1)
    second.restore(first.state())
    assert inputs_at(second, 2).ids.tolist() == inputs_at(first, 2).ids.tolist()
    assert second.runner.lengths == []
