"""What may change while a run is stopped or after it has finished, and what may not."""

import json
import shutil
import subprocess
import sys
import tomllib

import pytest

from bertgan import BertganError, Experiment, Study, write_report
from bertgan.adapters.runs.study_folder import StudyFolder
from tests.runs.stopping import assert_refused, contents, outcome, stop

pytestmark = pytest.mark.slow


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_a_smaller_sampling_batch_and_another_device(toy_settings, whole, tmp_path):
    stop(Experiment(**toy_settings), tmp_path, "before", 0.5)
    # As if it had begun on a GPU.
    config, begun = tmp_path / "config.toml", manifest(tmp_path)
    config.write_text(config.read_text().replace('device = "cpu"', 'device = "cuda"'))
    gpu = {"device": "cuda (A GPU)", "precision": "bfloat16"}
    (tmp_path / "manifest.json").write_text(json.dumps(begun | gpu))

    result = Experiment(**toy_settings, **{"sampling.batch_size": 2}).run(tmp_path, progress=False)
    assert (result.samples, result.training) == (whole.samples, whole.training)
    stored, now = tomllib.loads(config.read_text()), manifest(tmp_path)
    assert (stored["device"], stored["sampling"]["batch_size"]) == ("cpu", 2)
    assert (now["device"], now["precision"]) == ("cpu", "float32")
    assert now["earlier"] == [
        gpu | {key: begun[key] for key in ("versions", "training_precision", "seconds")}
    ]


def test_opening_a_finished_run_with_another_device_relabels_nothing(toy_settings, whole):
    before = contents(whole.folder)
    assert outcome(Experiment(**toy_settings | {"device": "cuda"}).run(whole.folder)) == outcome(
        whole
    )
    assert contents(whole.folder) == before
    assert "earlier" not in manifest(whole.folder)


@pytest.mark.parametrize("corpus", ["toy.txt", "renamed.txt"])
def test_a_corpus_and_models_that_moved(inputs, whole, tmp_path, corpus):
    run = stop(inputs("old"), tmp_path / "run", "training", 0.5)
    shutil.rmtree(tmp_path / "old")
    with pytest.raises(BertganError, match=r"old/model' is not a folder.*has moved"):
        Experiment.from_file(run / "config.toml").run(run)
    assert outcome(inputs("new", corpus).run(run, progress=False)) == outcome(whole)
    stored = tomllib.loads((run / "config.toml").read_text())
    assert stored["data"]["corpora"] == [f"toy={tmp_path / 'new' / corpus}"]
    assert stored["model"] == manifest(run)["models"]["model"]["name"] == f"{tmp_path}/new/model"


@pytest.mark.parametrize(
    ("file", "setting"), [("toy.txt", "data.corpora"), ("model/model.safetensors", "model")]
)
def test_other_bytes_are_refused_wherever_they_are(inputs, tmp_path, file, setting):
    old, new = inputs("old"), inputs("new")
    finished = old.run(tmp_path / "finished", progress=False).folder
    stopped = stop(old, tmp_path / "stopped", "baseline", 0)
    for place in "old", "new":
        with (tmp_path / place / file).open("ab") as changed:
            changed.write(b" a")
    for run in finished, stopped:
        assert_refused(old, run, "has changed since the run")
        assert_refused(new, run, rf"other settings \({setting} is")


def test_the_same_bytes_under_another_name_or_format_are_another_trial(inputs, tmp_path):
    run = stop(inputs("old"), tmp_path / "run", "baseline", 0)
    assert_refused(inputs("new", "toy.csv"), run, "other settings")
    named = {"data.corpora": [f"mine={tmp_path}/old/toy.txt"]}
    assert_refused(Experiment.from_file(run / "config.toml", **named), run, "other settings")


def test_a_finished_run_without_its_settings_is_not_relabelled(toy_settings, whole, tmp_path):
    run = shutil.copytree(whole.folder, tmp_path / "run")
    (run / "config.toml").unlink()
    assert_refused(Experiment(**toy_settings, seed=1), run, r"config\.toml is missing")


def test_a_run_stopped_before_it_wrote_its_settings_begins_again(toy_settings, whole, tmp_path):
    shutil.copy(whole.folder / "manifest.json", tmp_path)
    assert outcome(Experiment(**toy_settings).run(tmp_path, progress=False)) == outcome(whole)


@pytest.mark.parametrize("out", [[], ["--out", "second"]])
def test_a_run_that_has_trained_ends_without_the_run_that_it_began_from(
    bertgan, config, whole, tmp_path, out
):
    first, second = shutil.copytree(whole.folder, tmp_path / "first"), tmp_path / "second"
    experiment = Experiment(training={"start_from": first})
    folder = stop(experiment, second if out else tmp_path / "first-continued", "after", 0)
    shutil.rmtree(first)
    assert not experiment.finished_in(folder)
    assert bertgan("run", "--from", "first", *out).status == 0
    assert experiment.finished_in(folder)


OPEN = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "jax", "huggingface_hub"]))
from bertgan.cli import main
main()
"""


def test_a_finished_run_opens_with_no_inputs_network_or_framework(inputs, tmp_path):
    result = inputs("gone").run(tmp_path / "run", progress=False)
    shutil.rmtree(tmp_path / "gone")
    relative = "--corpus", "gone/toy.txt", "--model", "gone/model"
    command = [sys.executable, "-c", OPEN, "run", "run/config.toml", "--out", "run", *relative]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert result.samples["after"][0] in done.stdout


def test_a_study_pools_trials_from_before_and_after_a_move(inputs, tmp_path):
    study, old, new = tmp_path / "study", inputs("old"), inputs("new")
    StudyFolder(study).record([1, 2])
    for seed, experiment, batch in (1, old, 3), (2, new, 2):
        changes = {"seed": seed, "sampling.batch_size": batch}
        Experiment(**experiment.config.model_dump() | changes).run(
            study / f"seed-{seed}", progress=False
        )
    assert write_report(study).is_file()
    corpus = tmp_path / "new/toy.txt"
    corpus.write_text(corpus.read_text() + " a")
    with pytest.raises(BertganError, match=r"other settings \(data.corpora"):
        Study(new, [1, 2, 3]).run(study)
    assert not (study / "seed-3").exists()
    for place in "old", "new":
        shutil.rmtree(tmp_path / place)
    for experiment in old, new:
        assert list(Study(experiment, [1, 2]).run(study).trials) == [1, 2]


def test_a_stopped_study_goes_on_after_a_move(inputs, whole, tmp_path):
    study = tmp_path / "study"
    stop(inputs("old"), study / "seed-9", "training", 0.5)
    shutil.rmtree(tmp_path / "old")
    result = Study(inputs("new", "renamed.txt"), [1, 9]).run(study, progress=False)
    assert result.failures == {}
    assert outcome(result.trials[9]) == outcome(whole)
    assert "bleu/toy" in result.trials[1].stages["after"].scores
