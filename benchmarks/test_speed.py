"""``pytest --benchmark-only``. Each workload checks its own result."""

from importlib.util import find_spec

import pytest

from benchmarks import baselines, workloads

each_backend = pytest.mark.parametrize("backend", ["torch", "jax"])


@pytest.mark.benchmark(group="sampling")
class TestSampling:
    def test_plain_loop(self, measure, models):
        measure(baselines.plain_loop, models, rounds=3)

    def test_peak(self, measure):
        measure(baselines.peak)

    @each_backend
    def test_gibbs(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "gibbs")

    @each_backend
    def test_sweep(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "sweep", rounds=3)


@pytest.mark.benchmark(group="filling one gap")
class TestFilling:
    def test_fill_mask_pipeline(self, measure, models):
        measure(baselines.fill_mask_pipeline, models)

    @each_backend
    def test_fill(self, measure, models, backend):
        measure(workloads.fill, models, backend)


@pytest.mark.benchmark(group="augmenting")
class TestAugmenting:
    def test_pipeline_loop(self, measure, models):
        measure(baselines.pipeline_loop, models, rounds=2)

    @each_backend
    def test_augment(self, measure, models, backend):
        measure(workloads.augment, models, backend, rounds=2)


@pytest.mark.benchmark(group="masked-LM step")
class TestMaskedLmStep:
    def test_trainer(self, measure, models):
        if not find_spec("accelerate"):
            pytest.skip("transformers' Trainer needs the package accelerate")
        measure(baselines.trainer, models, rounds=2)

    @each_backend
    def test_mlm_step(self, measure, models, backend):
        measure(workloads.mlm_step, models, backend, rounds=2)


@each_backend
@pytest.mark.benchmark(group="GAN step")
def test_gan_step(measure, models, backend):
    measure(workloads.gan_step, models, backend, rounds=2)


@each_backend
@pytest.mark.benchmark(group="perplexity")
def test_perplexity(measure, models, backend):
    measure(workloads.perplexity, models, backend, rounds=3)


@pytest.mark.benchmark(group="n-gram scores")
class TestNgrams:
    @pytest.mark.parametrize("count", [1000, 10_000])
    def test_ngrams(self, measure, count):
        measure(workloads.ngrams, count)

    def test_nltk(self, measure):
        measure(baselines.nltk_bleu, rounds=3)
