"""All the n-gram scores at the thesis's size, on words drawn by Zipf's law."""

import numpy as np

from bertgan.metrics.ngrams import NgramMetric


def sentences(count, length, seed):
    words = np.random.default_rng(seed).zipf(1.2, (count, length)) % 30_000
    return [" ".join(map(str, row)) for row in words]


def test_1000_samples_against_two_corpora_of_5000(benchmark):
    samples = sentences(1000, 40, seed=0)
    references = {"long": sentences(5000, 24, seed=1), "short": sentences(5000, 13, seed=2)}
    scores = benchmark(lambda: NgramMetric(references).measure(samples))
    assert 0 < scores.values["bleu/long"] < 100
