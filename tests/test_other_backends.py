"""A backend from another package, which here pretends to have a small GPU."""

import sys

import pytest

import bertgan
from bertgan import BertganError, Experiment

pytestmark = pytest.mark.slow

PACKAGE = """
from bertgan.backends.torch import TorchBackend
from bertgan.errors import OutOfMemory

#: The most rows that each method has room for, and the rows that it was given.
room, asked = {}, {}
free = 2**40


class Limited:
    ROWS = {
        "run": lambda plan, *_: len(plan.start.ids),
        "sample": lambda start, keys, *_: len(keys),
        "log_probs": lambda batch, *_: len(batch.ids),
        "propose": lambda batch, *_: len(batch.ids),
    }

    def __init__(self, inner, role="backend"):
        self.inner, self.role = inner, role

    def __getattr__(self, name):
        found = getattr(self.inner, name)
        if (self.role, name) == ("generator", "log_probs"):
            name = "propose"  # it has other room than the judge's method of that name
        if not callable(found):
            return found

        def call(*arguments, **options):
            rows = self.ROWS.get(name, lambda *_: 1)(*arguments)
            asked.setdefault(name, []).append(rows)
            if rows > room.get(name, rows):
                raise OutOfMemory("The device ran out of memory.")
            result = found(*arguments, **options)
            return Limited(result, name) if name in ("sampler", "generator", "causal") else result

        return call


class SmallGpu(Limited):
    device, gpu_memory = "a small GPU", 2**40

    def __init__(self, device, precision, training_precision):
        super().__init__(TorchBackend("cpu", precision, training_precision))

    def free_memory(self):
        return free
"""


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    """The module of a package that is installed as pip would leave it."""
    info = tmp_path / "site/small_gpu-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: small-gpu\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "[bertgan.backends]\nsmall = small_gpu:SmallGpu\nbroken = no_such_module:Backend\n"
    )
    (info.parent / "small_gpu.py").write_text(PACKAGE)
    monkeypatch.syspath_prepend(info.parent)
    yield __import__("small_gpu")
    del sys.modules["small_gpu"]


@pytest.fixture
def settings(toy_settings):
    return toy_settings | {"backend": "small", "sampling.steps": 8, "sampling.batch_size": "auto"}


def test_it_is_found_by_its_entry_point(gpu, toy_bert, request):
    options = ["--model", toy_bert, "--length", 4, "-n", 3, "--steps", 4, "--device", "cpu"]
    command = request.getfixturevalue("bertgan")
    done = command("generate", *options, "--backend", "small")
    assert gpu.asked["run"] == [3]
    assert (done.status, done.out) == (0, command("generate", *options).out)


def test_an_unknown_one_is_refused_with_the_choices(gpu):
    for call in bertgan.load, bertgan.generate, Experiment:
        with pytest.raises(BertganError, match=r"no backend 'tpu'.*torch, jax, broken, small"):
            call(backend="tpu")


def test_a_missing_module_is_named(gpu, toy_bert):
    with pytest.raises(BertganError, match="broken needs no_such_module"):
        bertgan.load(toy_bert, backend="broken")


def test_a_run_opens_without_the_package(gpu, settings, tmp_path):
    run = Experiment(**settings).run(tmp_path / "run", progress=False).folder
    assert "a small GPU" in (run / "manifest.json").read_text()
    (tmp_path / "site/small_gpu-1.0.dist-info/entry_points.txt").unlink()
    assert "backend = small" in bertgan.write_report(run).read_text("utf-8")


def test_batches_are_sized_from_free_memory(gpu, toy_bert):
    model = bertgan.load(toy_bert, backend="small")

    def largest_batch(free):
        gpu.free, gpu.asked = free, {}
        model.generate(1100, length=4, steps=1, sampler="all-at-once")
        return max(gpu.asked["run"])

    few = largest_batch(2**19)
    assert 1 < few < 512
    assert largest_batch(2**20) == 2 * few
    assert largest_batch(2**40) == 1024


def test_the_judges_batches_are_sized_from_free_memory(gpu, toy_gpt2):
    def largest_batch(free):
        gpu.free, gpu.asked = free, {}
        bertgan.score(["a b c"] * 300, judge=str(toy_gpt2), backend="small")
        return max(gpu.asked["log_probs"])

    # A CPU would take 512 tokens, which is 128 of these texts with their start tokens.
    assert largest_batch(2**40) == 300
    assert largest_batch(2**14) < 20


def test_a_batch_that_does_not_fit_is_halved_for_good(gpu, toy_bert, caplog):
    model = bertgan.load(toy_bert, backend="small")
    options = {"length": (2, 6), "steps": 5, "seed": 1}
    roomy = model.generate(10, **options), model.fill("a [MASK:2]", 10, seed=1)
    gpu.room, gpu.asked = {"run": 3}, {}
    assert model.generate(10, **options) == roomy[0]
    assert gpu.asked["run"] == [10, 5, 3, 3, 3, 1]
    assert "A batch of 5 texts did not fit in memory. Trying 3." in caplog.text
    assert [f.text for f in model.fill("a [MASK:2]", 10, seed=1)] == [f.text for f in roomy[1]]


def test_a_cramped_trial_has_the_results_of_a_roomy_one(gpu, settings, tmp_path):
    roomy = Experiment(**settings).run(tmp_path / "roomy", progress=False)
    assert [max(gpu.asked[name]) for name in ("run", "sample", "log_probs")] == [7, 7, 7]
    gpu.room = {"run": 1, "sample": 2, "log_probs": 2}
    cramped = Experiment(**settings).run(tmp_path / "cramped", progress=False)
    assert cramped.samples == roomy.samples
    assert cramped.training == roomy.training
    for stage, evaluation in roomy.stages.items():
        assert cramped.stages[stage].scores == pytest.approx(evaluation.scores, rel=1e-4)


@pytest.mark.parametrize(
    ("full", "advice"),
    [
        ("run", "only one text. Use a shorter length"),
        ("sample", "only one text. Use a shorter length"),
        ("log_probs", "only one text. Use a smaller judge"),
        ("propose", r"after step 0\. Lower training\.batch_size"),
        ("generator", "loading the model to train. Choose a smaller model"),
        ("discriminator", r"loading the discriminator.*training\.estimator"),
        ("causal", r"baseline\.model or scoring\.judge"),
    ],
)
def test_a_trial_that_cannot_fit_names_what_to_lower(gpu, settings, full, advice, tmp_path):
    gpu.room = {full: 0}
    with pytest.raises(BertganError, match=advice):
        Experiment(**settings).run(tmp_path / "run", progress=False)


def test_a_model_that_cannot_be_loaded_exits_with_2(gpu, toy_bert, request):
    gpu.room = {"sampler": 0}
    arguments = "fill", "a [MASK]", "--model", toy_bert, "--backend", "small"
    done = request.getfixturevalue("bertgan")(*arguments)
    assert done.status == 2
    assert "Choose a smaller model" in done.err
