"""What a CPU proves of training on a GPU, by taking the GPU's path on both backends."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from bertgan import BertganError, Experiment
from bertgan.adapters.progress import silent
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.backends import passes
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, left_to_right
from bertgan.domain.template import Template
from bertgan.domain.text import splits
from bertgan.domain.training.loop import Overtaken
from bertgan.domain.training.mlm import masked
from bertgan.ports.generator import Pending
from bertgan.ports.rows import CopyHead
from bertgan.services.own import OwnCode
from bertgan.services.trial import adversary
from bertgan.services.trial.building import task_of
from tests import gpus, toys
from tests.runs.stopping import outcome, stop


@pytest.fixture(params=["torch", pytest.param("jax", marks=pytest.mark.slow)])
def gpu(request, monkeypatch):
    """Its ``start()`` switches to the GPU's path. ``calls`` then counts each program's runs."""
    calls = Counter()

    def start():
        if request.param == "torch":
            from bertgan.backends.torch import graphs

            gpus.pretend_to_record(monkeypatch)
            monkeypatch.setattr(graphs, "serves", lambda device: True)
            owner, names = graphs.Graphs, ["__call__"]
        else:
            from bertgan.backends.jax import programs, stages, tuning

            monkeypatch.setattr(tuning, "on_gpu", lambda device: True)
            owner, names = programs, ["_whole_step", "_reading"]
            monkeypatch.delattr(stages.Stages, "learn")
        for name in names:
            monkeypatch.setattr(owner, name, counted(getattr(owner, name)))

    def counted(function):
        return lambda *given, **more: calls.update([function.__name__]) or function(*given, **more)

    return SimpleNamespace(
        start=start, calls=calls, where={"backend": request.param, "device": "cpu"}
    )


@pytest.fixture
def jobs(toy_bert, toy_settings):
    texts = toys.sentences(60)
    plain = {"model": toy_bert, "precision": "float32", "scoring.judge": "none"}
    plain |= {"training.epochs": 2, "training.batch_size": 8, "training.patience": 0}
    pairs = {"data.texts": [(text, text[::-1]) for text in texts], "data.prompt_column": "q"}
    return {
        "masked": plain | {"data.texts": texts, "training.generator.weight_decay": 0.1},
        "pairs": plain | pairs,
        "gan": plain | pairs | {"gan.enabled": True, "gan.steps": 4, "gan.batch_size": 4},
        "thesis": toy_settings | {"precision": "float32", "validation.batches": 0},
    }


def training_of(settings, gpu, **changes):
    return task_of(Experiment(**settings | gpu.where | changes).config).training(OwnCode())


def figures(log):
    return [{key: x for key, x in record.items() if not isinstance(x, dict)} for record in log]


@pytest.mark.parametrize(("job", "programs"), [("masked", 1), ("pairs", 1), ("thesis", 3)])
def test_a_step_is_few_programs_and_learns_what_a_cpu_does(gpu, jobs, job, programs):
    off = {"training.dropout": False}
    cpu = training_of(jobs[job], gpu, **off)
    expected = list(cpu.run(silent))
    gpu.start()
    training = training_of(jobs[job], gpu, **off)
    training = replace(training, split=replace(training.split, validation=()))
    found = list(training.run(silent))
    assert gpu.calls.total() == programs * len(found)
    assert figures(found) == [pytest.approx(each, rel=2e-3, abs=1e-4) for each in figures(expected)]
    for role, model in training.models.items():
        ours, theirs = model.state(), cpu.models[role].state()
        for name in (name for name in theirs if name.endswith("dense.weight/weight")):
            np.testing.assert_allclose(ours[name], theirs[name], atol=2e-4, err_msg=name)


def test_the_generators_step_in_gan_is_one_program(gpu, jobs, tmp_path):
    experiment = Experiment(**jobs["gan"] | gpu.where, **{"critic.epochs": 1})
    experiment.run(tmp_path, progress=False)
    gpu.start()
    task = task_of(experiment.config)
    training, _ = adversary._adversarial(task, RunFolder(tmp_path), adversary._practice(task))
    learn, counts = training.generator.learn, []

    def counted(batches, update):
        gpu.calls.clear()
        found = learn(batches, update)
        counts.append((len(batches), gpu.calls.total(), type(found)))
        return found

    training.generator.learn = counted
    assert len(list(training.run(silent))) == 4
    assert counts == [(2, 1, Pending)] * 4


def test_figures_are_read_late_and_a_diverged_step_is_still_named(gpu, jobs):
    gpu.start()
    training = training_of(jobs["masked"], gpu, **{"training.batch_size": 2})
    steps = training.run(silent)
    assert isinstance(next(steps), Overtaken)
    assert gpu.calls.total() == 16 + len(training.split.validation)
    training = training_of(jobs["masked"], gpu, **{"training.generator.rate": 1e30})
    with pytest.raises(BertganError, match=r"diverged at step [23]\. Lower"):
        list(training.run(silent))


def test_a_stopped_run_ends_as_a_whole_one_with_the_same_dropout(gpu, jobs, tmp_path):
    gpu.start()
    experiment = Experiment(**jobs["pairs"] | gpu.where)
    whole = experiment.run(tmp_path / "whole", progress=False)
    stop(experiment, tmp_path / "stopped", "training", 0.6)
    assert outcome(experiment.run(tmp_path / "stopped", progress=False)) == outcome(whole)


def test_training_goes_on_if_no_graph_can_be_recorded(jobs, monkeypatch, caplog):
    from bertgan.backends.torch import graphs

    monkeypatch.setattr(graphs, "serves", lambda device: True)
    monkeypatch.setattr(graphs, "RECORDING", graphs.Shortcut("No graphs"))
    where, logs = SimpleNamespace(where={"device": "cpu"}), []
    with monkeypatch.context() as working:
        gpus.pretend_to_record(working)
        logs.append(list(training_of(jobs["masked"], where).run(silent)))
    monkeypatch.setattr(graphs, "record", lambda *_: 1 / 0)
    assert list(training_of(jobs["masked"], where).run(silent)) == logs[0]
    assert caplog.text.count("No graphs") == 1


@pytest.mark.parametrize("kind", ["masked", "pairs"])
def test_an_epoch_of_mixed_lengths_has_few_shapes(kind):
    rng, template = (
        np.random.default_rng(0),
        Template([1], [2], 3, 2, 512, head=CopyHead(*[np.arange(9)] * 2)),
    )
    texts = [[5] * int(length) for length in rng.lognormal(3, 0.6, 6400).clip(3, 126)]
    if kind == "masked":
        batches = [masked(each, 4, Stream(0)) for each in splits.bucketed(texts, 32, Stream(0))]
    else:
        pairs = [Example(text, [text[::2]]) for text in texts]
        groups = splits.like_lengths(pairs, 32, Stream(0), lambda each: each.width)
        batches = [left_to_right(each, template) for each in groups]
    found = [
        inputs for rows in batches for _, inputs in passes.generator_passes(rows, 12, 80 * 2**30)
    ]
    assert len(found) == 200
    assert len(set(map(passes.shapes_of, found))) <= 12
