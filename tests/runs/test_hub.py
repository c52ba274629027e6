"""Models from Hugging Face, whose download function is replaced by one that reads a folder."""

import json
import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import huggingface_hub
import pytest
from huggingface_hub import errors

from bertgan import BertganError, Experiment, generate
from bertgan.adapters.runs.study_folder import StudyFolder
from tests.runs.stopping import stop

NAMES = {"model": "us/bert", "baseline.model": "us/gpt", "scoring.judge": "us/gpt2"}
FIRST, SECOND = "1" * 40, "2" * 40


@pytest.fixture
def hub(toy_bert, toy_gpt, toy_gpt2, tmp_path, monkeypatch):
    hub = SimpleNamespace(latest=FIRST, commits={FIRST, SECOND})
    for name, model in zip(NAMES.values(), (toy_bert, toy_gpt, toy_gpt2), strict=True):
        for commit in hub.commits:
            shutil.copytree(model, tmp_path / "hub" / name / commit)

    def download(name, revision=None, **options):
        if (commit := revision or hub.latest) not in hub.commits:
            raise errors.RevisionNotFoundError("404", response=Mock(headers={}))
        return str(tmp_path / "hub" / name / commit)

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    return hub


def revisions(folder):
    models = json.loads((folder / "manifest.json").read_text())["models"]
    return [model["revision"] for model in models.values()]


def test_a_run_goes_on_at_the_commits_that_it_began_with(hub, toy_settings, whole, tmp_path):
    experiment = Experiment(**toy_settings | NAMES)
    run = stop(experiment, tmp_path / "run", "training", 0.5)
    hub.latest, hub.commits = SECOND, {SECOND}
    with pytest.raises(BertganError, match=f"no longer has the commit {FIRST}"):
        experiment.run(run)
    hub.commits = {FIRST, SECOND}
    result = experiment.run(run, progress=False)
    assert result.samples == whole.samples
    assert revisions(run) == [FIRST] * 3
    assert f"us/gpt2@{FIRST[:12]}" in result.stages["after"].signatures["perplexity"]
    assert revisions(stop(experiment, tmp_path / "new", "baseline", 0)) == [SECOND] * 3
    hub.commits = set()
    assert experiment.run(run).samples == whole.samples


def test_a_studys_later_seeds_take_the_commits_of_its_first(hub, toy_settings, tmp_path):
    study = StudyFolder(tmp_path / "study")
    study.record([2, 1])
    for seed, latest in (1, FIRST), (2, SECOND):
        hub.latest = latest
        stop(Experiment(**toy_settings | NAMES, seed=seed), study.run(seed).path, "baseline", 0)
    assert revisions(study.run(2).path) == [FIRST] * 3


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (
            errors.GatedRepoError,
            r"is gated\. Ask for access .* `hf auth login`, or set HF_TOKEN\.$",
        ),
        (errors.RepositoryNotFoundError, "Check the name .* private, log in"),
    ],
)
def test_a_model_that_needs_a_login(monkeypatch, error, advice):
    refusal = error("401", response=Mock(headers={}))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", Mock(side_effect=refusal))
    with pytest.raises(BertganError, match=advice):
        generate(1, model="us/closed")


@pytest.mark.parametrize(
    "lacking", [None, "model.safetensors", "vocab.txt", "tokenizer_config.json"]
)
def test_generate_asks_the_hub_only_if_the_cached_model_is_not_whole(
    toy_bert, tmp_path, monkeypatch, lacking
):
    cached, asked = shutil.copytree(toy_bert, tmp_path / FIRST), []
    (cached / "tokenizer_config.json").write_text("{}")
    if lacking:
        (cached / lacking).unlink()

    def download(name, local_files_only=False, **options):
        return cached if local_files_only else asked.append(name) or toy_bert

    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    assert generate(2, model="us/bert", length=4) == generate(2, model=toy_bert, length=4)
    assert asked == ["us/bert"] * bool(lacking)
