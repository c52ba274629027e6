"""Folders that the release wrote open, resume and report to the same results."""

from dataclasses import asdict

import pytest

from bertgan import Experiment, Study, write_report
from tests.release import cases, observe
from tests.release.pins import check, expected
from tests.release.stored import restore

RECORDED = expected("folders")


def test_a_finished_run_opens_whole_and_is_not_run_again(tmp_path):
    folder, tasks = restore("finished", tmp_path), []
    stages = observe.read_json(folder / "results.json")["stages"]
    experiment = Experiment.from_file(folder / "config.toml")
    assert experiment.finished_in(folder)
    result = experiment.run(folder, progress=lambda task, done, total: tasks.append(task))
    check(observe.result(result), RECORDED["finished"]["result"])
    check({stage: asdict(each) for stage, each in result.stages.items()}, stages)
    assert not {"training", *stages} & set(tasks)
    assert (folder / "report.html").is_file()


def test_the_program_that_began_a_run_still_knows_it(tmp_path):
    for name, settings in ("finished", cases.EVERY_STAGE), ("stopped-torch", cases.POOL):
        experiment = Experiment(**cases.TRIAL | settings)
        assert experiment.finished_in(restore(name, tmp_path)) == (name == "finished")


def test_a_finished_run_gives_the_same_tables(bertgan, tmp_path):
    folder = restore("finished", tmp_path)
    assert bertgan("report", folder).status == 0
    check(observe.report(folder), RECORDED["finished"]["report"])


def test_a_stored_generator_gives_the_same_samples(tmp_path):
    generator = restore("finished", tmp_path) / "generator"
    assert cases.generate(tmp_path, model=generator) == RECORDED["finished"]["generated"]


@pytest.mark.parametrize(
    "name", ["stopped-torch", pytest.param("stopped-jax", marks=pytest.mark.slow)]
)
def test_a_stopped_run_goes_on_from_its_snapshot(name, tmp_path):
    folder, calls = restore(name, tmp_path), []
    experiment = Experiment.from_file(folder / "config.toml")
    result = experiment.run(folder, progress=lambda *call: calls.append(call))
    check(observe.result(result), RECORDED[name]["result"])
    # Training from the start would give the same result, and lose the user's work.
    assert min(done for task, done, _ in calls if task == "training") >= RECORDED[name]["snapshot"]


def test_a_half_done_study_is_reported_beside_a_run(tmp_path):
    folders, out = [restore(name, tmp_path) for name in ("study", "finished")], tmp_path / "both"
    assert write_report(*folders, out=out) == out / "report.html"
    check(observe.report(out), RECORDED["study"]["half-done beside finished"])


@pytest.mark.slow
def test_a_half_done_study_goes_on_to_the_same_results(tmp_path):
    folder, recorded = restore("study", tmp_path), RECORDED["study"]
    study = Study(Experiment.from_file(folder / "seed-1/config.toml"), [1, 2, 3])
    result = study.run(folder, progress=False)
    assert (result.folder, result.failures) == (folder, {})
    check({seed: observe.brief(each) for seed, each in result.trials.items()}, recorded["trials"])
    check(observe.read_json(folder / "study.json"), recorded["study.json"])
    check(observe.report(folder), recorded["report"])
