"""What is refused, and that a refusal changes nothing."""

import shutil

import pytest

from bertgan import Experiment
from bertgan.adapters.runs.run_folder import RunFolder
from tests.runs.stopping import assert_refused


def test_other_settings(toy_settings, whole):
    assert_refused(Experiment(**toy_settings, seed=1), whole.folder, "seed is 9, not 1")


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json", "config.toml", "results.json"])
def test_a_folder_of_other_files(toy_settings, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert_refused(Experiment(**toy_settings), tmp_path, "Choose another folder")


def test_a_later_format(toy_settings, whole, tmp_path):
    copy = shutil.copytree(whole.folder, tmp_path / "run")
    (copy / "manifest.json").write_text('{"format": 4}')
    assert_refused(Experiment(**toy_settings), copy, "Upgrade bertgan")


def test_a_folder_in_use(toy_settings, tmp_path):
    with RunFolder(tmp_path).locked():
        assert_refused(Experiment(**toy_settings), tmp_path, "Another process")


def test_a_corpus_that_changed_while_the_run_was_stopped(toy_settings, tmp_path):
    corpus = shutil.copy(toy_settings["data"]["corpora"][0].partition("=")[2], tmp_path / "a.txt")
    experiment = Experiment(**toy_settings, **{"data.corpora": [f"mine={corpus}"]})
    folder = experiment.run(tmp_path / "run", progress=False).folder
    (folder / "results.json").unlink()
    corpus.write_text(corpus.read_text() + "\na b c")
    assert_refused(experiment, folder, "The corpus 'mine' has changed")
