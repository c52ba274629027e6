"""Any one file that is deleted or cut short is made again, or else an error names it."""

import re
import shutil

import pytest

from bertgan import BertganError, Experiment, Study, write_report
from tests.runs.stopping import assert_refused, contents, outcome, stop

pytestmark = pytest.mark.slow

HARMS = {
    "deleted": None,
    "emptied": lambda content: b"",
    "cut mid-line": lambda content: content[:-3],
    "cut at a line's end": lambda content: b"".join(content.splitlines(True)[:-1]),
}
STOPS = {"in training": ("training", 0.7), "in sampling after": ("after", 0.5)}


def harm(path, how):
    path.write_bytes(HARMS[how](path.read_bytes())) if HARMS[how] else path.unlink()


def harmed_copies(folder, how, parent, pattern=""):
    names = (name for name in contents(folder) if not name.endswith("README.md"))
    for number, name in enumerate(filter(re.compile(pattern).search, names)):
        copy = shutil.copytree(folder, parent / str(number) / folder.name)
        harm(copy / name, how)
        yield copy, name


def remade(call, folder, name):
    """Whether the call succeeds. If not, its error names the file, and it has changed nothing."""
    before = contents(folder)
    try:
        call(folder)
    except BertganError as error:
        assert name.rpartition("/")[2] in re.split(r"\. [A-Z]", str(error))[0], name
        assert contents(folder) == before
        return False
    return True


def results(folder):
    timed = ("manifest.json", "report.html")
    return {name: data for name, data in contents(folder).items() if not name.endswith(timed)}


@pytest.fixture(scope="module")
def experiment(toy_settings):
    return Experiment(**toy_settings)


@pytest.fixture
def copy(whole, tmp_path):
    return shutil.copytree(whole.folder, tmp_path / "run")


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize("when", [*STOPS, "finished"])
def test_every_file_of_a_run(experiment, whole, tmp_path, when, how):
    folder = stop(experiment, tmp_path / "run", *STOPS[when]) if when in STOPS else whole.folder
    for copy, name in harmed_copies(folder, how, tmp_path):
        if remade(lambda out: experiment.run(out, progress=False), copy, name):
            assert results(copy) == results(whole.folder), name
            assert (copy / "report.html").read_text("utf-8").rstrip().endswith("</html>")


@pytest.mark.parametrize("how", HARMS)
def test_a_model_card_is_the_users_to_edit_or_delete(experiment, copy, how):
    harm(copy / "generator/README.md", how)
    before = contents(copy)
    experiment.run(copy, progress=False)
    assert contents(copy) == before


@pytest.mark.parametrize("how", HARMS)
def test_every_file_through_a_report(whole, tmp_path, how):
    tables = contents(write_report(whole.folder, out=tmp_path / "report").with_name("tables"))
    for copy, name in harmed_copies(whole.folder, how, tmp_path):
        if remade(write_report, copy, name):
            assert contents(copy / "tables") == tables, name


@pytest.mark.parametrize("how", ["deleted", "cut at a line's end"])
def test_every_file_of_a_study(experiment, whole, tmp_path, how):
    study, folder = Study(experiment, [9]), tmp_path / "study"
    shutil.copytree(whole.folder, folder / "seed-9")
    study.run(folder)
    for copy, name in harmed_copies(folder, how, tmp_path, r"^(?!tables/(?!bleu\.csv))"):
        if remade(lambda out: study.run(out, progress=False), copy, name):
            assert results(copy) == results(folder), name


@pytest.mark.parametrize("how", HARMS)
@pytest.mark.parametrize(
    "name",
    ["config.toml", "manifest.json", "errors.json", "training.jsonl", "samples/before.txt"],
)
def test_a_lost_result_is_named_by_a_run_and_a_report(experiment, copy, name, how):
    harm(copy / name, how)
    assert not remade(experiment.run, copy, name)
    assert not remade(write_report, copy, name)


@pytest.mark.parametrize(
    ("name", "cure"),
    [
        ("samples/baseline.txt", ["results.json"]),
        ("errors.json", ["errors.json", "results.json"]),
        ("training.jsonl", ["results.json", "generator"]),
    ],
)
def test_the_cure_in_the_message_works(experiment, whole, copy, name, cure):
    harm(copy / name, "cut mid-line")
    assert_refused(experiment, copy, ".*".join(cure))
    for each in cure:
        shutil.rmtree(copy / each) if each == "generator" else (copy / each).unlink()
    experiment.run(copy, progress=False)
    assert results(copy) == results(whole.folder)


def test_a_log_shorter_than_the_snapshot_is_blamed(experiment, whole, tmp_path):
    stop(experiment, tmp_path, "training", 0.7)
    (tmp_path / "training.jsonl").write_text('{"step": 1, "epo')
    assert_refused(experiment, tmp_path, r"training\.jsonl is missing or cut short: it has 0 of")
    (tmp_path / "snapshot.npz").unlink()
    assert outcome(experiment.run(tmp_path, progress=False)) == outcome(whole)


def test_torn_last_lines_are_harmless(toy_settings, tmp_path):
    experiment = Experiment(**toy_settings, **{"data.real": 10})
    whole, run = experiment.run(tmp_path / "whole", progress=False), tmp_path / "run"
    for task, name in ("before", "samples/before.txt"), ("training", "training.jsonl"):
        stop(experiment, run, task, 0.5)
        with (run / name).open("ab") as file:
            file.write("é".encode()[:1])
    harm(run / "samples/real.txt", "cut mid-line")
    (run / "results.json").unlink()
    experiment.run(run, progress=False)
    assert results(run) == results(whole.folder)


def test_a_damaged_model_can_be_deleted(experiment, whole, copy):
    harm(copy / "discriminator/vocab.txt", "cut at a line's end")
    assert_refused(experiment, copy, r"discriminator/vocab\.txt is missing or cut short")
    assert outcome(experiment.run(copy, keep_models=False)) == outcome(whole)


def test_training_again_draws_the_samples_after_it_again(experiment, whole, tmp_path):
    stop(experiment, tmp_path, "after", 0.5)
    (tmp_path / "samples/after.txt").write_text("from another generator\n")
    shutil.rmtree(tmp_path / "generator")
    assert outcome(experiment.run(tmp_path, progress=False)) == outcome(whole)
