"""Folders that a release wrote open, go on and report."""

import tomllib
from dataclasses import asdict

import pytest

import bertgan
from bertgan import BertganError, Experiment, Study, write_report
from bertgan.adapters.runs import run_folder
from tests.release import cases, observe
from tests.release.pins import check, expected, plain
from tests.release.stored import restore

pytestmark = pytest.mark.slow

each_release = pytest.mark.parametrize("release", ["6f77ee1", "df4bab7", "124b4c8"])


def go_on(folder, experiment=None):
    """The result, and the step from which training went on."""
    steps, experiment = [], experiment or Experiment.from_file(folder / "config.toml")
    result = experiment.run(
        folder, progress=lambda task, done, _: steps.extend([done] * (task == "training"))
    )
    return result, min(steps, default=None)


@each_release
def test_a_finished_run_opens_whole_and_gives_the_same_tables(release, tmp_path):
    folder, recorded = restore(release, "finished", tmp_path), expected(release)["finished"]
    stages = observe.read_json(folder / "results.json")["stages"]
    for _ in "as it was stored", "once it is migrated":
        result, step = go_on(folder)
        assert step is None
        check(observe.result(result), recorded["result"])
        check({stage: asdict(each) for stage, each in result.stages.items()}, stages)
        write_report(folder)
        check(observe.report(folder), recorded["report"])
    assert len(bertgan.generate(3, model=folder / "generator", device="cpu")) == 3


@pytest.mark.parametrize("release", ["6f77ee1", "df4bab7"])
def test_the_values_that_a_run_had_are_written_into_its_settings(release, tmp_path):
    folder = restore(release, "finished", tmp_path)
    was = tomllib.loads((folder / "config.toml").read_text())
    go_on(folder)
    now = tomllib.loads((folder / "config.toml").read_text())
    check(now, plain(was))
    assert (now["format"], now["training"]["clipping"]) == (3, "twice")
    assert [now["training"]["early_epsilon"], now["sampling"]["spaced"]] == [True, True]
    assert [now["data"]["whole_texts"], now["scoring"]["judge_cased"]] == [False, False]


def test_a_run_of_format_2_keeps_its_samples_and_its_uncased_scores(tmp_path):
    folder = restore("124b4c8", "answers", tmp_path)
    stages = observe.read_json(folder / "results.json")["stages"]
    # In format 3, the first of these lines would be an answer with a line break.
    file = folder / "samples/after.txt"
    samples = [r'"a\nb"', *file.read_text("utf-8").splitlines()[1:]]
    file.write_text("".join(f"{each}\n" for each in samples), "utf-8")
    was = Experiment.from_file(folder / "config.toml").config
    data = {"corpora": was.data.corpora, "prompt_column": "q"}
    first_command = Experiment(model=was.model, data=data, training={"epochs": 1})
    for experiment in first_command, None:
        result, step = go_on(folder, experiment)
        assert (step, result.samples["after"]) == (None, samples)
        assert result.prompts == observe.read_json(folder / "samples/prompts.json")["references"]
        check({stage: asdict(each) for stage, each in result.stages.items()}, stages)
        run_folder.RunFolder(folder).add_time("scoring", 1)  # writes the manifest in today's format
    now = tomllib.loads((folder / "config.toml").read_text())
    assert (now["format"], now["scoring"]["cased"]) == (3, False)


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_an_answering_model_of_format_2_gives_its_old_answers(backend, tmp_path):
    folder, recorded = restore("124b4c8", "answering", tmp_path), expected("124b4c8")["answering"]
    check(cases.answers(folder, backend), recorded["answers"])
    result, _ = go_on(folder)
    check(observe.result(result) | {"prompts": result.prompts}, recorded["result"])


def test_a_stopped_run_of_format_2_finishes_with_its_saved_generator(tmp_path):
    recorded = expected("124b4c8")["answering"]["result"]
    result, step = go_on(restore("124b4c8", "answering-critic", tmp_path))
    assert (step, result.prompts) == (None, recorded["prompts"])
    assert result.samples["after"] == recorded["samples"]["after"]
    assert len(result.samples["selected"]) == len(result.prompts)


def test_training_on_pairs_of_format_2_starts_again_and_keeps_its_snapshot(tmp_path, caplog):
    folder = restore("124b4c8", "answering-training", tmp_path)
    snapshot = (folder / "snapshot.npz").read_bytes()
    result, step = go_on(folder)
    assert (step, result.prompts) == (0, expected("124b4c8")["answering"]["result"]["prompts"])
    assert (folder / "training-format-2/snapshot.npz").read_bytes() == snapshot
    assert "It starts again" in caplog.text


def test_an_answering_model_of_format_2_can_be_trained_further(tmp_path):
    first = restore("124b4c8", "answering", tmp_path)
    result = Experiment(training={"start_from": first, "epochs": 2}).run(tmp_path / "next")
    assert result.prompts == expected("124b4c8")["answering"]["result"]["prompts"]
    assert len(result.samples["selected"]) == len(result.prompts)


def test_a_folder_that_cannot_be_written_to_opens(tmp_path, monkeypatch):
    def refuse(path, text):
        raise BertganError(f"Cannot write {path}")

    folder = restore("6f77ee1", "finished", tmp_path)
    write_report(folder)
    monkeypatch.setattr(run_folder, "write_text", refuse)
    check(observe.result(go_on(folder)[0]), expected("6f77ee1")["finished"]["result"])


def test_a_releases_tables_are_renewed_and_the_users_own_are_not(tmp_path):
    folder = restore("df4bab7", "finished", tmp_path)
    (folder / "tables/copying.csv").write_text("mine")
    write_report(folder)
    assert "Real" not in (folder / "tables/samples.md").read_text()
    assert (folder / "tables/copying.csv").read_text() == "mine"
    folder = restore("df4bab7", "finished", tmp_path / "renamed").rename(tmp_path / "other")
    write_report(folder)
    assert ",other," in (folder / "tables/bleu.csv").read_text()
    assert ",finished," in (folder / "tables-format-1/bleu.csv").read_text()


@pytest.mark.parametrize("out", ["finished", "elsewhere"])
def test_a_page_that_no_list_vouches_for_is_copied_before_it_is_renewed(out, tmp_path):
    folder, out = restore("6f77ee1", "finished", tmp_path), tmp_path / out
    page = write_report(folder, out=out).read_text("utf-8")
    for edit in "mine", "mine again":
        (out / ".bertgan-outputs.json").unlink()  # format 1 had no such list
        (out / "report.html").write_text(page.replace("<body>", f"<body>{edit}"), "utf-8")
        assert "<body>mine" not in write_report(folder, out=out).read_text("utf-8")
    for copies, edit in ("tables-format-1", "mine\n"), ("tables-format-1-2", "mine again\n"):
        assert f"<body>{edit}" in (out / copies / "report.html").read_text("utf-8")


def test_an_adversary_after_an_old_masked_lm_run_gets_none_of_the_thesiss_choices(tmp_path):
    file = restore("df4bab7", "stopped-finetune", tmp_path) / "config.toml"
    now = Experiment.from_file(file, training={"estimator": "policy-gradient"}).config.training
    assert (now.clipping, now.fakes, now.early_epsilon) == ("once", "refill", False)


@pytest.mark.parametrize("name", ["stopped-thesis", "stopped-finetune", "stopped-critic"])
@pytest.mark.parametrize("release", ["df4bab7", "124b4c8"])
def test_a_stopped_run_ends_as_it_would_have(release, name, tmp_path):
    recorded, folder = expected(release)[name], restore(release, name, tmp_path)
    # The thesis's own command still knows its folder.
    result, step = go_on(
        folder, cases.thesis("torch", dropout=release == "df4bab7") if "thesis" in name else None
    )
    # Training from the start would give the same result, and lose the user's work.
    assert step == recorded["snapshot"]
    if (release, name) == ("df4bab7", "stopped-thesis"):  # its later steps have other dropout masks
        check(result.training[:step], recorded["result"]["training"][:step])
        assert len(result.training) == len(recorded["result"]["training"])
    else:
        check(observe.brief(result), recorded["result"])


@pytest.mark.parametrize(
    "name", ["stopped-torch", pytest.param("stopped-jax", marks=pytest.mark.slow)]
)
def test_a_stopped_run_of_the_first_release_goes_on_from_its_snapshot(name, tmp_path):
    """Its later steps are not compared, since dropout on padded batches may change."""
    recorded, (result, step) = expected("6f77ee1")[name], go_on(restore("6f77ee1", name, tmp_path))
    assert step == recorded["snapshot"]
    check(result.training[:step], recorded["result"]["training"][:step])
    assert len(result.training) == len(recorded["result"]["training"])
    assert len(result.samples["after"]) == 6


def test_a_command_whose_preset_has_changed_names_the_runs_own_settings(tmp_path):
    folder = restore("df4bab7", "stopped-finetune", tmp_path)
    with pytest.raises(BertganError, match=r"give its own settings: .*config\.toml"):
        Experiment.from_preset("finetune", **cases.SMALL).run(folder)


@each_release
def test_a_new_run_starts_from_a_finished_one_with_its_corpus(release, tmp_path):
    first = restore(release, "finished", tmp_path)
    settings = {"training.start_from": first, "baseline.model": "none", "scoring.judge": "none"}
    result = Experiment.from_preset("finetune", **settings).run(tmp_path / "next", progress=False)
    assert list(result.rows) == ["toy"]
    assert "mlm_loss" in result.training[0]


def test_a_half_done_study_is_reported_beside_a_run(tmp_path):
    folders, out = (
        [restore("6f77ee1", n, tmp_path) for n in ("study", "finished")],
        tmp_path / "both",
    )
    assert write_report(*folders, out=out) == out / "report.html"
    check(observe.report(out), expected("6f77ee1")["study"]["half-done beside finished"])


def test_a_half_done_study_goes_on_and_pools_old_trials_with_new(tmp_path):
    folder, recorded = restore("6f77ee1", "study", tmp_path), expected("6f77ee1")["study"]
    study = Study(Experiment.from_file(folder / "seed-1/config.toml"), [1, 2, 3])
    result = study.run(folder, progress=False)
    assert (list(result.trials), result.failures) == ([1, 2, 3], {})
    check(observe.brief(result.trials[1]), recorded["trials"]["1"])
    for seed, trial in result.trials.items():
        check(trial.stages["before"].scores, recorded["trials"][str(seed)]["scores"]["before"])
    assert observe.report(folder)["files"] == recorded["report"]["files"]
