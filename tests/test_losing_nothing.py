"""No command deletes or replaces a file that bertgan did not write."""

import shutil
import signal
import stat
import sys
from pathlib import Path

import pytest

from bertgan import BertganError, Experiment, Study, answer, augment_file, write_report
from bertgan.adapters.files import tables
from tests import toys
from tests.runs.stopping import outcome, stop

TEXTS = "text\na b c d e\nb c d e f\n"


def write(name, text="mine"):
    (path := Path(name)).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(toy_settings, tmp_path_factory):
    return Experiment(**toy_settings).run(tmp_path_factory.mktemp("run"), progress=False).folder


def test_score_keeps_its_input_and_the_users_tables(bertgan):
    source, own = write("paper/tables/copying.csv", TEXTS), write("paper/tables/perplexity.tex")
    for _ in range(2):
        assert bertgan("score", source, "--out", "paper").status == 0
    assert (source.read_text(), own.read_text()) == (TEXTS, "mine")


def test_score_prints_its_scores_though_its_folder_cannot_be_written(bertgan):
    source = write("a.csv", TEXTS)
    done = bertgan("score", source, "--out", source / "tables")
    assert (done.status, done.out) == (2, bertgan("score", source).out)
    assert "self_bleu" in done.out


def test_score_renews_and_removes_only_what_it_wrote_and_nobody_edited(bertgan):
    source = write("a.csv", TEXTS)
    bertgan("score", source, "--training", source, "--out", ".")
    edited, was = write("tables/copying.tex"), Path("tables/bleu.csv").read_text()
    assert bertgan("score", source, "--ref", source, "--out", ".").status == 0
    assert Path("tables/bleu.csv").read_text() != was
    assert not Path("tables/copying.csv").exists()
    assert edited.read_text() == "mine"


@pytest.mark.parametrize("name", ["tables/unique.csv", "report.html", "quality-and-diversity.svg"])
def test_a_file_in_the_way_is_named_and_nothing_is_written(bertgan, finished, name):
    source, own = write("a.csv", TEXTS), write(f"out/{name}")
    command = ["score", source, "--ref", source] if "svg" in name else ["report", finished]
    done = bertgan(*command, "--out", "out")
    assert (done.status, own.read_text()) == (2, "mine")
    assert f"{name} is in the way" in done.err
    assert [path for path in Path("out").rglob("*") if path.is_file()] == [own]


def test_a_run_keeps_the_users_files_beside_its_models_and_samples(toy_settings):
    experiment, run = Experiment(**toy_settings), Path("run")
    stop(experiment, run, "training", 0.5)
    own = [write("run/samples/after-notes.txt")]
    experiment.run(run, progress=False)
    own.append(write("run/generator/README.md"))
    for keep_models in False, True:
        experiment.run(run, keep_models=keep_models)
    assert [path.read_text() for path in own] == ["mine"] * 2
    assert [path.name for path in Path("run/generator").iterdir()] == ["README.md"]
    assert not Path("run/discriminator").exists()


def test_a_run_and_a_study_do_not_replace_the_users_page(toy_settings, finished, bertgan):
    shutil.copytree(finished, "study/seed-9")
    own = write("study/report.html")
    with pytest.raises(BertganError, match="is in the way"):
        Study(Experiment(**toy_settings), [9]).run("study")
    page = write("study/seed-9/report.html")
    done = bertgan("run", "study/seed-9/config.toml", "--out", "study/seed-9")
    assert (done.status, own.read_text(), page.read_text()) == (2, "mine", "mine")


def test_an_edited_page_is_the_users(finished, bertgan):
    page = shutil.copytree(finished, Path("run")) / "report.html"
    write(page, edited := page.read_text().replace("<body>", "<body>mine"))
    assert (bertgan("report", "run").status, page.read_text()) == (2, edited)


def test_a_finished_runs_command_needs_no_parent(finished, bertgan):
    shutil.copytree(finished, "parent")
    first = bertgan("run", "--from", "parent")
    shutil.rmtree("parent")
    again = bertgan("run", "--from", "parent")
    assert (again.status, again.out) == (0, first.out)


def test_a_run_that_has_trained_needs_its_parent_no_more(toy_settings, finished):
    parent = shutil.copytree(finished, Path("parent").resolve())
    experiment = Experiment(**toy_settings, **{"training.start_from": parent})
    whole = experiment.run("whole", progress=False)
    run = stop(experiment, Path("run"), "after", 0.5)
    shutil.rmtree(parent / "generator")
    again = Experiment(**toy_settings, **{"training.start_from": parent})
    assert outcome(again.run(run, progress=False)) == outcome(whole)


@pytest.fixture
def augment(bertgan, bert_tiny):
    write("r.csv", "text\nthe food was very good\n")
    return lambda out: bertgan("augment", "r.csv", "--model", bert_tiny, "--out", out)


def test_augment_knows_its_input_by_any_path(augment):
    done = augment("new/../r.csv")
    assert (done.status, Path("r.csv").read_text()) == (2, "text\nthe food was very good\n")
    assert "is the input file" in done.err


def test_augment_keeps_a_private_output_private_and_clears_what_a_kill_left(augment):
    (out := write("out[1].csv")).chmod(0o600)
    left, own = write(".out[1].csv.0a1b2c3d.unfinished"), write(".out[1].csv.notes.unfinished")
    assert augment(out).status == 0
    assert (stat.S_IMODE(out.stat().st_mode), out.read_text()[:4]) == (0o600, "text")
    assert (left.exists(), own.exists()) == (False, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_augment_says_what_is_left(augment, monkeypatch, number):
    monkeypatch.setattr(tables.Table, "can_hold", lambda *_: signal.raise_signal(number))
    out = write("out.csv")
    # A shell's background jobs inherit an ignored SIGINT.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    done = augment(out)
    signal.signal(signal.SIGINT, earlier)
    assert (done.status, out.read_text()) == (128 + number, "mine")
    assert "Stopped. Nothing was written to out.csv." in done.err
    assert not list(Path().glob(".*"))


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def lineage(toy_bert, tmp_path_factory):
    """The runs A and B. B went on from A, on another corpus and with a test file."""
    folder, texts = tmp_path_factory.mktemp("lineage"), list(dict.fromkeys(toys.sentences(40)))
    for name, rows in ("first", texts[:15]), ("train", texts[15:30]), ("test", texts[30:]):
        write(folder / f"{name}.csv", "q,a\n" + "".join(f"{text},{text}\n" for text in rows))
    data = {"corpora": [str(folder / "first.csv")], "prompt_column": "q"}
    Experiment(model=str(toy_bert), data=data, training={"epochs": 1}).run(folder / "A")
    data = {"corpora": [str(folder / "train.csv")], "test": str(folder / "test.csv")}
    Experiment(data=data, training={"start_from": folder / "A"}).run(folder / "B")
    write_report(folder / "B")
    return folder


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("B/generator/config.json", "belongs to the model"),
        ("B/generator/vocab.txt", "belongs to the model"),
        ("B/results.json", "belongs to the run"),
        ("B/training.jsonl", "belongs to the run"),
        ("B/samples/prompts.json", "belongs to the run"),
        ("B/tables/answers.csv", "belongs to the run"),
        ("A/errors.json", "belongs to the run"),
        ("train.csv", "is a corpus or the test file"),
        ("test.csv", "is a corpus or the test file"),
        ("first.csv", "is a corpus or the test file"),
    ],
)
def test_no_output_replaces_what_a_model_or_its_runs_rely_on(bertgan, lineage, name, reason, link):
    out, model, before = lineage / name, lineage / "B/generator", contents(lineage)
    if link:
        link(out := Path(f"link{out.suffix}"), lineage / name)
    done = bertgan("answer", "b c", "--model", model, "--out", out)
    assert (done.status, reason in done.err) == (2, True)
    with pytest.raises(BertganError, match=reason):
        augment_file(write("in.csv", TEXTS), out, model=model)
    assert contents(lineage) == before


@pytest.mark.parametrize(
    "name", ["run/critic.jsonl", "run/generator/added_tokens.json", "run/new/../results.json"]
)
def test_another_runs_names_are_refused_before_they_exist(lineage, finished, name):
    before = contents(shutil.copytree(finished, "run"))
    with pytest.raises(BertganError, match="belongs to the"):
        answer("b c", model=lineage / "B/generator", out=name)
    assert contents() == before


def test_a_studys_plan_and_a_corpus_that_moved_are_safe(lineage):
    run = shutil.copytree(lineage / "B", Path("study/seed-9"))
    write(run / "config.toml", (run / "config.toml").read_text().replace("train.csv", "gone.csv"))
    shutil.copy(lineage / "train.csv", "moved.csv")
    for out, reason in ("study/study.json", "the study"), ("moved.csv", "is a corpus"):
        with pytest.raises(BertganError, match=reason):
            answer("b c", model=run / "generator", out=out)


def test_a_cached_model_is_known_though_its_files_are_links(toy_bert):
    shutil.copytree(toy_bert, "blobs", ignore=shutil.ignore_patterns("config.json"))
    write("snapshot/config.json", "{}")
    for blob in Path("blobs").resolve().iterdir():
        Path("snapshot", blob.name).symlink_to(blob)
    Path("out.txt").symlink_to("snapshot/vocab.txt")
    with pytest.raises(BertganError, match="belongs to the model"):
        augment_file(write("in.txt", "b c d e"), "out.txt", model=toy_bert)


def test_an_output_of_ones_own_in_a_run_folder_is_renewed(lineage):
    run = shutil.copytree(lineage / "B", Path("run"))
    for prompt in "b c", "d e":
        answer(prompt, model=run / "generator", out=run / "answers.csv")
    assert (run / "answers.csv").read_text().startswith("q,answer\nd e,")


@pytest.mark.parametrize("test", ["-", "link.csv"])
def test_augment_knows_its_test_file_by_any_route(bertgan, toy_bert, monkeypatch, test):
    write("tr.csv", "text,label\nb c d e,x\nf g b c,y\n")
    Path("link.csv").hardlink_to(write("te.csv", "text,label\nb c d,x\n"))
    before = contents()
    with Path("te.csv").open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        options = "--test", test, "--format", "csv", "--out", "te.csv", "--model", toy_bert
        done = bertgan("augment", "tr.csv", *options)
    assert (done.status, "is the test file" in done.err, contents()) == (2, True, before)


def test_a_link_that_loops_is_refused(toy_bert):
    Path("out.csv").symlink_to("out.csv")
    with pytest.raises(BertganError, match="leads back to itself"):
        augment_file(write("in.csv", TEXTS), "out.csv", model=toy_bert)


def test_other_figures_do_not_replace_a_runs_report(bertgan, finished):
    write_report(shutil.copytree(finished, "run"))
    before = contents("run")
    score = "score", "run/samples/after.txt"
    for command in score, ("report", finished), ("report", "run", finished):
        done = bertgan(*command, "--out", "run")
        assert (done.status, "its own report" in done.err, contents("run")) == (2, True, before)


def test_score_does_not_replace_a_table_of_its_own_that_it_is_reading(bertgan):
    bertgan("score", write("a.csv", TEXTS), "--out", ".")
    before = contents()
    done = bertgan("score", "tables/bleu.csv", "--column", "file", "--out", ".")
    assert (done.status, "is the input file" in done.err, contents()) == (2, True, before)
