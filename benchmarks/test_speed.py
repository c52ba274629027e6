"""``pytest --benchmark-only``. Each workload checks its own result."""

import shutil
from importlib.util import find_spec
from itertools import product

import pytest

from benchmarks import answering, baselines, peak, peers, trial, workloads, writers

each_backend = pytest.mark.parametrize("backend", ["torch", "jax"])
each_writer = pytest.mark.parametrize("name", [*writers.TOKENS])
# The peers compute in float32. Our ``auto`` may be bfloat16, which has rows of its own.
each_way = pytest.mark.parametrize(
    ("backend", "precision"), [*product(["torch", "jax"], ["float32", "bfloat16"])]
)


def needs(*packages):
    if missing := [name for name in packages if not find_spec(name)]:
        pytest.skip(f'{missing[0]} is not installed: pip install ".[dev,peers]"')


@pytest.mark.benchmark(group="sampling")
class TestSampling:
    def test_plain_loop(self, measure, models):
        measure(baselines.plain_loop, models, rounds=2)

    @pytest.mark.parametrize("precision", ["float32", "bfloat16"])
    def test_gpu_peak(self, measure, hardware, precision):
        if not hardware["gpu"]:
            pytest.skip("This row is for a GPU")
        measure(peak.on_gpu, precision, rounds=3)

    @pytest.mark.usefixtures("cpu_only")
    def test_peak(self, measure):
        measure(peak.products)

    @pytest.mark.usefixtures("cpu_only")
    def test_multiply_adds(self, measure, tmp_path):
        if not shutil.which("cc"):
            pytest.skip("A CPU's peak is measured with a C compiler")
        measure(peak.multiply_adds, tmp_path)

    @each_backend
    def test_gibbs(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "gibbs", rounds=3)

    @each_backend
    def test_sweep(self, measure, models, backend):
        measure(workloads.sampling, models, backend, "sweep", rounds=2)

    @pytest.mark.usefixtures("cpu_only")
    @pytest.mark.parametrize(
        ("backend", "precision"), [("torch", "bfloat16"), ("jax", "bfloat16"), ("torch", "int8")]
    )
    def test_rounded(self, measure, models, backend, precision):
        measure(workloads.sampling, models, backend, "gibbs", precision, rounds=3)

    @pytest.mark.usefixtures("cpu_only")
    @pytest.mark.parametrize(("runtime", "precision"), peers.WAYS)
    def test_peer(self, measure, exported, runtime, precision):
        if runtime is peers.open_vino:
            needs("openvino", "nncf")
        measure(peers.gibbs, exported, runtime, precision, rounds=3)


@each_backend
@pytest.mark.benchmark(group="GAN step")
class TestGanStep:
    def test_gan_step(self, measure, models, backend):
        measure(workloads.gan_step, models, backend)


@each_backend
@pytest.mark.benchmark(group="whole trial")
class TestTrial:
    def test_thesis(self, measure, models, backend, hardware, pytestconfig):
        if not ((rehearsal := pytestconfig.getoption("--rehearsal")) or hardware["gpu"]):
            pytest.skip("This row is for a GPU")
        measure(trial.thesis, models, backend, rehearsal, rounds=1)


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

    @each_way
    def test_fill(self, measure, models, backend, precision):
        measure(workloads.fill, models, backend, precision)


@pytest.mark.benchmark(group="augmenting")
class TestAugmenting:
    def test_pipeline_loop(self, measure, models):
        measure(baselines.pipeline_loop, models, rounds=2)

    @each_way
    def test_augment(self, measure, models, backend, precision):
        measure(workloads.augment, models, backend, precision, rounds=2)


@pytest.mark.benchmark(group="masked-LM step")
class TestMaskedLmStep:
    def test_trainer(self, measure, models):
        needs("accelerate")
        measure(baselines.trainer, models, rounds=2)

    @each_backend
    def test_mlm_step(self, measure, models, backend):
        measure(workloads.mlm_step, models, backend, rounds=2)


@pytest.mark.benchmark(group="training on pairs")
class TestPairs:
    def test_pair_trainer(self, measure, models):
        needs("accelerate")
        measure(answering.pair_trainer, models, rounds=2)

    @each_backend
    def test_pair_step(self, measure, models, backend):
        measure(answering.pair_step, models, backend, rounds=2)


@pytest.mark.benchmark(group="answering")
class TestAnswering:
    def test_generate(self, measure, models):
        measure(answering.generate, models, rounds=2)

    def test_c_translate(self, measure, models):
        needs("ctranslate2")
        measure(answering.c_translate, models, rounds=2)

    @each_way
    def test_answer(self, measure, models, backend, precision):
        measure(answering.answer, models, backend, precision, rounds=2)


@each_writer
@pytest.mark.benchmark(group="fine-tuning T5 and GPT-2")
class TestWritersTraining:
    def test_writer_trainer(self, measure, models, name):
        needs("accelerate")
        measure(answering.pair_trainer, models, name, rounds=2)

    def test_writer_step(self, measure, models, name):
        measure(writers.tune, models, name, rounds=2)


@each_writer
@pytest.mark.benchmark(group="answering with T5 and GPT-2")
class TestWritersAnswering:
    def test_writer_generate(self, measure, models, name):
        measure(writers.generate, models, name, rounds=2)

    def test_writer_answer(self, measure, models, name):
        measure(writers.answer, models, name, rounds=2)


@pytest.mark.benchmark(group="policy gradient")
class TestPolicyGradient:
    def test_grpo_trainer(self, measure, models):
        needs("trl")
        measure(writers.grpo_trainer, models, rounds=2)

    def test_policy_step(self, measure, models):
        measure(writers.policy_step, models, rounds=2)


@pytest.mark.benchmark(group="judging answers")
class TestJudging:
    def test_classifier(self, measure, models):
        measure(answering.classifier, models, rounds=3)

    @each_backend
    def test_judge(self, measure, models, backend):
        measure(answering.judge, models, backend, rounds=3)


@each_backend
@pytest.mark.benchmark(group="perplexity")
class TestPerplexity:
    def test_perplexity(self, measure, models, backend):
        measure(workloads.perplexity, models, backend, rounds=3)


@pytest.mark.usefixtures("cpu_only")
@pytest.mark.benchmark(group="n-gram scores")
class TestNgrams:
    @pytest.mark.parametrize("count", [1000, 10_000])
    def test_ngrams(self, measure, count):
        measure(workloads.ngrams, count)

    def test_nltk(self, measure):
        measure(baselines.nltk_bleu, rounds=3)
