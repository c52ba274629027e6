"""Whole trials on toy models."""

import json
import shutil

import pytest
from safetensors.numpy import load_file
from transformers import AutoModelForMaskedLM, AutoTokenizer

from bertgan import Experiment
from bertgan.adapters.runs.run_folder import RunFolder
from tests import stock, toys
from tests.gpus import assert_repeats

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def experiment(backend, where, toy_settings):
    return Experiment(**toy_settings | where)


@pytest.fixture(scope="module")
def result(experiment, tmp_path_factory):
    return experiment.run(tmp_path_factory.mktemp("run"), progress=False)


def outcome(result):
    return result.samples, result.stages, result.training


def test_a_trial_has_every_stage_and_file(result):
    assert {stage: scores.count for stage, scores in result.stages.items()} == dict.fromkeys(
        ["baseline", "before", "after"], 7
    )
    assert "[MASK]" not in " ".join(result.samples["before"] + result.samples["after"])
    assert [record["step"] for record in result.training] == [1, 2, 3, 4, 5, 6]
    assert {path.name for path in result.folder.glob("[!.]*")} == {
        *("config.toml", "manifest.json", "training.jsonl", "results.json"),
        *("errors.json", "report.html", "samples", "generator", "discriminator", "tensorboard"),
    }
    results = json.loads((result.folder / "results.json").read_text())
    assert results["format"] == 3
    assert results["stages"]["after"]["scores"] == result.stages["after"].scores
    manifest = json.loads((result.folder / "manifest.json").read_text())
    assert manifest.keys() >= {"format", "versions", "device", "models", "corpora", "seconds"}


def test_the_saved_generator_is_trained_and_loads_in_transformers(result, toy_bert):
    folder = result.folder / "generator"
    model, report = AutoModelForMaskedLM.from_pretrained(folder, output_loading_info=True)
    assert not report["missing_keys"]
    assert AutoTokenizer.from_pretrained(folder).encode("a b") == [2, 5, 6, 3]
    assert not model.cls.predictions.bias.equal(
        AutoModelForMaskedLM.from_pretrained(toy_bert).cls.predictions.bias
    )
    assert {str(w.dtype) for w in load_file(folder / "model.safetensors").values()} == {"float32"}


def test_only_the_after_stage_sees_the_training(result, where, toy_settings, toy_bert, tmp_path):
    stock.assert_after_is_trained(result, toy_bert)
    still = Experiment(**toy_settings | where, **{"training.generator.rate": 0})
    samples = still.run(tmp_path, progress=False).samples
    assert samples["before"] == result.samples["before"]
    assert samples["after"] == stock.samples(result, "after", toy_bert)


def test_each_stages_perplexity_is_the_stock_judges(result, toy_gpt2):
    for stage, samples in result.samples.items():
        expected = stock.perplexity(toy_gpt2, samples)
        assert result.stages[stage].scores["perplexity"] == pytest.approx(expected, 1e-3)


def test_the_stored_config_repeats_the_trial_and_another_seed_does_not(result, where, tmp_path):
    config = result.folder / "config.toml"
    same = Experiment.from_file(config).run(tmp_path / "same")
    assert_repeats(outcome(same), outcome(result), where["device"])
    other = Experiment.from_file(config, seed=1).run(tmp_path / "other")
    assert all(other.samples[stage] != result.samples[stage] for stage in result.samples)


@pytest.mark.parametrize(
    ("write", "calls"),
    [
        pytest.param("add_samples", 1, id="in the baseline"),
        pytest.param("add_samples", 5, id="in sampling before"),
        pytest.param("add_samples", 6, id="before scoring"),
        pytest.param("add_training", 2, id="mid-epoch"),
        pytest.param("add_training", 3, id="at an epoch's end"),
        pytest.param("save_models", 1, id="after training"),
        pytest.param("add_samples", 7, id="in sampling after"),
    ],
)
def test_a_stopped_run_goes_on_to_the_same_result(
    experiment, result, where, tmp_path, monkeypatch, write, calls
):
    writes = []

    def watch(name):
        original = getattr(RunFolder, name)

        def watched(*arguments):
            original(*arguments)
            writes.append(name)
            if name == write and writes.count(name) == calls:
                raise KeyboardInterrupt

        monkeypatch.setattr(RunFolder, name, watched)

    for name in "add_samples", "add_training", "save_models":
        watch(name)
    with pytest.raises(KeyboardInterrupt):
        experiment.run(tmp_path, progress=False)
    resumed = experiment.run(tmp_path, progress=False)
    assert_repeats(outcome(resumed), outcome(result), where["device"])
    # Three stages of three batches, none of them drawn twice.
    assert (writes.count("add_samples"), writes.count("save_models")) == (9, 1)


def test_a_finished_run_opens_without_its_models(experiment, result, tmp_path):
    copy = shutil.copytree(result.folder, tmp_path / "run")
    shutil.rmtree(copy / "generator")
    assert outcome(experiment.run(copy)) == outcome(result)
    assert not (copy / "generator").exists()


def test_the_tiny_preset_on_the_devices_default_path(
    backend, where, random_tiny, toy_gpt2, tmp_path
):
    judge = toys.save_gpt2(tmp_path / "judge", positions=64)
    models = {"model": random_tiny, "baseline.model": toy_gpt2, "scoring.judge": judge}
    experiment = Experiment.from_preset("tiny", **where | models | {"precision": "auto"})
    result = experiment.run(tmp_path / "run", progress=False)
    assert len(result.training) == 26
    for stage in "before", "after":
        assert len(set(result.samples[stage])) == 32
        assert "[unused" not in " ".join(result.samples[stage])
        expected = stock.perplexity(judge, result.samples[stage])
        assert result.stages[stage].scores["perplexity"] == pytest.approx(expected, 1e-3)
    precision = RunFolder(result.folder).manifest()["precision"]
    assert precision in (["bfloat16", "float32"] if backend.gpu_memory else ["float32"])
