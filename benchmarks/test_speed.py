"""``pytest --benchmark-only``. Each workload checks its own result."""

import shutil
from importlib.util import find_spec

import pytest

from benchmarks import baselines, peak, peers, workloads

each_backend = pytest.mark.parametrize("backend", ["torch", "jax"])


@pytest.mark.benchmark(group="sampling")
class TestSampling:
    def test_plain_loop(self, measure, models):
        measure(baselines.plain_loop, models, rounds=3)

    def test_peak(self, measure):
        measure(peak.products)

    def test_multiply_adds(self, measure, tmp_path):
        if not shutil.which("cc"):
            pytest.skip("A CPU's peak is measured with a C compiler")
        measure(peak.multiply_adds, tmp_path)

    def test_onnx_runtime(self, measure, exported):
        measure(peers.onnx_runtime, exported)

    def test_open_vino(self, measure, exported):
        if not find_spec("openvino"):
            pytest.skip("OpenVINO is not installed")
        measure(peers.open_vino, exported)

    @each_backend
    def test_gibbs(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "gibbs")

    @each_backend
    def test_sweep(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "sweep", rounds=3)

    def test_int8(self, measure, models):
        measure(workloads.sampling, models, "torch", "sweep", "int8", rounds=3)


@each_backend
@pytest.mark.benchmark(group="whole process")
class TestProcess:
    def test_generate_process(self, measure, models, backend):
        measure(workloads.process, models, backend, "generate", "-n1", "--length=10", rounds=2)

    def test_fill_process(self, measure, models, backend):
        measure(workloads.process, models, backend, "fill", workloads.GAPPED, rounds=2)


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
class TestGanStep:
    def test_gan_step(self, measure, models, backend):
        measure(workloads.gan_step, models, backend, rounds=2)


@each_backend
@pytest.mark.benchmark(group="perplexity")
class TestPerplexity:
    def test_perplexity(self, measure, models, backend):
        measure(workloads.perplexity, models, backend, rounds=3)


@pytest.mark.benchmark(group="n-gram scores")
class TestNgrams:
    @pytest.mark.parametrize("count", [1000, 10_000])
    def test_ngrams(self, measure, count):
        measure(workloads.ngrams, count)

    def test_nltk(self, measure):
        measure(baselines.nltk_bleu, rounds=3)
