import numpy as np
from scipy import stats

from bertgan.domain.noise import Stream, gumbel, mix, unit_interval


def test_mix_is_murmur3s_finaliser():
    # MurmurHash3 of no bytes is the finaliser of its seed, so its test vectors apply.
    seeds = np.array([0, 1, 0xFFFFFFFF], np.uint32).view(np.int32)
    assert mix(seeds).view(np.uint32).tolist() == [0, 0x514E28B7, 0x81F16F39]


def test_the_most_extreme_hashes_stay_inside_the_unit_interval():
    draws = unit_interval(np.array([0, -1, 2**31 - 1, -(2**31)], np.int32)).astype(np.float32)
    assert ((draws > 0) & (draws < 1)).all()


def test_draws_have_their_distributions():
    stream, points = Stream(1), np.arange(20_000)
    assert stats.kstest(stream.uniform(points), "uniform").pvalue > 0.001
    assert stats.kstest(stream.normal(20_000), "norm").pvalue > 0.001
    noise = gumbel(stream.keys(np.arange(100))[:, None], np.arange(200, dtype=np.int32))
    assert stats.kstest(noise.ravel(), "gumbel_r").pvalue > 0.001


def test_seed_purpose_and_each_coordinate_give_independent_draws():
    points = np.arange(10_000)
    draws = [
        Stream(1).uniform(points, 0),
        Stream(2).uniform(points, 0),
        Stream(2**32 - 1).uniform(points, 0),
        Stream(1).split("other").uniform(points, 0),
        Stream(1).uniform(points, 1),
        Stream(1).uniform(points + 1, 0),
        Stream(1).uniform(0, points),
    ]
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.04
