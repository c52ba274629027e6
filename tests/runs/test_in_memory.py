"""Frames and lists as a run's corpus, and answers with line breaks in its folder."""

import csv
import json
import sys

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from bertgan import BertganError, Experiment, read_texts, write_report
from bertgan.domain.answering.choosing import Chooser
from bertgan.services.trial.building import task_of
from tests import toys
from tests.runs.stopping import outcome, stop

TEXTS = list(dict.fromkeys(toys.sentences(30)))
PAIRS = [(f"{text[0]}\t{text[2:]}", f"{text[0].upper()}\n {text[2:]}") for text in TEXTS]
COLUMNS = {"q": [q for q, _ in PAIRS], "a": [a for _, a in PAIRS]}


@pytest.fixture
def experiment(roomy_bert):
    quick = {"training": {"epochs": 2, "patience": 0}, "scoring": {"judge": "none"}}
    return lambda **data: Experiment(model=str(roomy_bert), data=data, **quick)


@pytest.mark.parametrize("setting", ["corpora", "texts", "test"])
@pytest.mark.parametrize(
    "table",
    [
        lambda: pd.DataFrame(COLUMNS, index=range(5, 5 + len(PAIRS))),
        lambda: [pl.DataFrame(COLUMNS)],
        lambda: pa.table(COLUMNS),
        lambda: PAIRS,
        lambda: [PAIRS],
        lambda: zip(*COLUMNS.values(), strict=True),
        lambda: pd.DataFrame(COLUMNS).to_numpy(),
        lambda: pd.DataFrame(COLUMNS).to_dict("records"),
    ],
)
def test_pairs_may_be_given_in_any_ordinary_way(setting, table):
    data = Experiment(data={setting: table(), "prompt_column": "q"}).config.data
    assert (data.test_texts if setting == "test" else data.texts) == tuple(PAIRS)


@pytest.mark.parametrize(
    "table", [pd.DataFrame({"n": [1, 2], "body": ["a b", "c"]}), pd.Series(["a b", "c"])]
)
def test_a_frame_or_a_column_of_plain_text_is_a_corpus(table):
    for corpora in table, [table]:
        data = Experiment(data={"corpora": corpora, "column": "body"}).config.data
        assert (data.texts, data.prompt_column) == (("a b", "c"), "")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"corpora": [pd.DataFrame(COLUMNS)]}, "no column 'text', but 'q', 'a'.*data.column"),
        ({"corpora": pd.DataFrame(COLUMNS), "prompt_column": "x"}, "data.prompt_column"),
        ({"corpora": pd.DataFrame({"text": []})}, "is empty"),
        ({"corpora": ["starter", pd.DataFrame(COLUMNS)]}, "must be the only corpus"),
        ({"corpora": [("a", "b"), ("c", None)]}, r"data.corpora\[1\] has an empty answer"),
        ({"corpora": [("a", "b"), ("c", "d", "e")]}, r"data.corpora\[1\] is .* pair"),
        ({"texts": TEXTS, "prompt_column": "q"}, "must hold pairs"),
        ({"corpora": PAIRS, "test_texts": TEXTS}, "must hold pairs"),
    ],
)
def test_a_mistake_is_named(experiment, data, message):
    with pytest.raises(BertganError, match=message):
        experiment(**data).check()


@pytest.mark.parametrize(
    "data",
    [
        {"corpora": PAIRS[3:], "test": PAIRS[:3]},
        {"corpora": [pd.DataFrame(COLUMNS)], "prompt_column": "q"},
        {"corpora": [pd.DataFrame({"text": [*TEXTS, None]})], "test": pd.Series(TEXTS[:3])},
    ],
)
def test_such_a_run_goes_on_and_opens_from_its_own_settings(experiment, data, tmp_path):
    whole = experiment(**data).run(tmp_path / "whole", progress=False)
    folder = stop(experiment(**data), tmp_path / "stopped", "training", 0.6)
    for again in Experiment.from_file(folder / "config.toml"), experiment(**data):
        assert outcome(again.run(folder, progress=False)) == outcome(whole)
    assert whole.prompts == {q: [a] for q, a in PAIRS if q in whole.prompts}
    assert ("test" in whole.rows) == ("test" in data)
    with pytest.raises(BertganError, match="other settings"):
        experiment(**data | {"corpora": PAIRS[4:], "test": PAIRS[:3]}).run(folder)


def test_pairs_may_come_on_standard_input(bertgan, roomy_bert, tmp_path, monkeypatch):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "a.csv", index=False)
    options = "--corpus", "-", "--prompt-column", "q", "--set", "data.format=csv"
    with (tmp_path / "a.csv").open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        done = bertgan(
            "run",
            *options,
            "--set",
            "training.epochs=1",
            "--model",
            roomy_bert,
            "--out",
            tmp_path / "run",
        )
    assert done.status == 0
    assert Experiment.from_file(tmp_path / "run/config.toml").config.data.texts == tuple(PAIRS)


@pytest.fixture
def perfect(experiment, tmp_path, monkeypatch):
    """Runs a trial whose model answers each prompt with its reference."""

    def run(test):
        answers = dict(test)
        monkeypatch.setattr(
            Chooser, "__call__", lambda _, prompts, stream: [[answers[p.text]] for p in prompts]
        )
        return experiment(corpora=PAIRS, test=test).run(tmp_path / "run", progress=False)

    return run


def test_answers_with_line_breaks_survive_the_folder_and_the_report(perfect, bertgan):
    test = [
        ("b\n\nc", "1. Go  <b>on</b>\n\t2. Stop"),
        ("c  b", r'"a\nb" or "c d"'),
        ("d", "a b c\rd"),
    ]
    result = perfect(test)
    assert (result.prompts, result.samples["after"]) == (
        {q: [a] for q, a in test},
        [a for _, a in test],
    )
    assert result.verdict.startswith("Answers to held-out prompts have a BLEU of 100.0")
    assert "|case:mixed|" in result.stages["after"].signatures["sacrebleu/test"]
    file = result.folder / "samples/after.txt"
    assert read_texts(file) == [" ".join(answer.split()) for _, answer in test]
    assert json.loads(bertgan("score", file, "--json").out)["count"] == 3
    page, tables = write_report(result.folder).read_text("utf-8"), result.folder / "tables"
    assert "<td>1. Go  &lt;b&gt;on&lt;/b&gt;\n\t2. Stop</td>" in page
    with (tables / "samples.csv").open(encoding="utf-8", newline="") as table:
        assert [(row["prompt"], row["after"]) for row in csv.DictReader(table)][:2] == test[:2]
    markdown = (tables / "samples.md").read_text("utf-8")
    assert (markdown.count("\n"), "| b<br><br>c |" in markdown) == (5, True)
    assert r"b\newline{}\newline{}c" in (tables / "samples.tex").read_text("utf-8")


def test_the_headline_of_short_answers_is_chrf(perfect):
    result = perfect([("b", "yes"), ("c", "no"), ("d", "not yet")])
    assert result.verdict.startswith("Answers to held-out prompts have a chrF of 100.0")
    assert result.stages["after"].scores["sacrebleu/test"] == pytest.approx(100)
    assert result.errors["after"]["sacrebleu/test"] == pytest.approx(0)
    assert "|case:lc|" in result.stages["after"].signatures["sacrebleu/test"]


def test_the_preset_e2e_ignores_case_whatever_it_is_given(roomy_bert):
    data = {"corpora": PAIRS[3:], "test": PAIRS[:3]}
    config = task_of(Experiment.from_preset("e2e", model=str(roomy_bert), data=data).config).config
    assert (config.found.cased, config.scoring.cased) == (True, False)
