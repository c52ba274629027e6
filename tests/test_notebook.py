"""What a Python caller sees: progress, the way that objects print, and messages."""

import copy
import io
import re
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from bertgan import (
    BertganError,
    Evaluation,
    Experiment,
    Reading,
    Result,
    augment_file,
    compare,
    load,
)
from bertgan.adapters import progress

NASTY = "<img src=x>&$\x1b"
SPELT = r"<img src=x>&$\x1b"


def cells(thing):
    page = ElementTree.fromstring(thing._repr_html_())
    return [[cell.text or "" for cell in row] for row in page.iter("tr")], list(page.itertext())


def test_scores_print_as_a_table_in_which_text_stays_text():
    found = Evaluation(1200, 7.5, {f"bleu/{NASTY}": 12.346, "mauve": None}, {}, [NASTY])
    rows, texts = cells(found)
    assert rows == [
        ["samples", "1,200"],
        ["mean_length", "7.50"],
        [f"bleu/{SPELT}", "12.35"],
        ["mauve", "undefined"],
    ]
    assert texts[-1] == f"Warning: {SPELT}"
    lines = repr(found).splitlines()
    assert [re.split("  +", line) for line in lines] == [["Scores"], *rows, texts[-1:]]


def test_a_comparison_is_a_dictionary_with_a_column_for_each_set():
    found = compare({"same": ["a b c d"], NASTY: ["e f g h"]}, {"real": ["a b c d"]})
    rows, _ = cells(found)
    assert rows[0] == ["", "same", SPELT]
    assert ["bleu/real", "100.00", "0.00"] in rows
    assert copy.deepcopy(found) == {"same": found["same"], NASTY: found[NASTY]}


def test_a_result_shows_its_main_scores_its_verdict_and_a_few_samples():
    stages = {
        "before": Evaluation(5, 4, {"unique": 1}, {}, []),
        "after": Evaluation(9, 4, {"bleu": 20, "unique": 1}, {}, []),
    }
    more = {"errors": {"after": {"bleu": 1.5}}, "main_scores": ["bleu"], "verdict": "It helped."}
    result = Result(Path("run"), stages, {"after": [NASTY] * 9}, [], {}, {}, seed=4, **more)
    rows, texts = cells(result)
    assert rows == [["", "before", "after"], ["samples", "5", "9"], ["bleu", "", "20.00 ± 1.50"]]
    assert texts[-4:] == repr(result).splitlines()[-4:] == ["It helped.", *[f"Sample: {SPELT}"] * 3]
    assert texts[0] == "Result of seed 4 in run"


def test_a_model_and_an_experiment_say_what_they_are(toy_bert):
    shown = repr(load(toy_bert, device="cpu"))
    assert all(part in shown for part in (toy_bert.name, "14 tokens", "torch", "float32"))
    shown = repr(Experiment(model="some/model", data={"texts": ["a b"] * 1000}, seed=3))
    assert shown == "<Experiment 'finetune': 'some/model' to train on 1,000 texts by mlm, seed 3>"


@pytest.mark.parametrize("where", ["log", "notebook", "terminal"])
@pytest.mark.parametrize(("seconds", "asked"), [(0.1, None), (2, None), (2, False)])
def test_only_a_long_call_shows_progress_unasked(monkeypatch, where, seconds, asked):
    clock, console = SimpleNamespace(monotonic=lambda: 0), progress.Console
    kind = {"force_jupyter": where == "notebook", "force_terminal": where == "terminal"}
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", written := io.StringIO())
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(progress, "Console", lambda **options: console(**options, **kind))
    with progress.progress_context(asked) as show:
        for done in range(5):
            clock.monotonic = lambda done=done: done * seconds
            show("task", done, 4)
    if seconds < 1 or asked is False:
        assert written.getvalue() == ""
    elif where == "terminal":
        assert re.search("50%.*task: done", written.getvalue(), re.DOTALL)
    else:
        rest = "\rtask: 75%, 0:00:02 left\rtask: done" if where == "notebook" else "\ntask: done"
        assert written.getvalue().rstrip() == "task: 50%, 0:00:04 left" + rest


def test_a_call_shows_progress_once_it_is_long(toy_bert, monkeypatch, capsys):
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    load(toy_bert).augment(["b c d e"] * 32, 2, batch_size=1, seed=0)
    assert "augmenting: 25%" in capsys.readouterr().err


def test_a_message_names_a_flag_only_to_a_command(bertgan, tmp_path):
    (file := tmp_path / "a.csv").write_text("id,review\n1,good\n")
    assert "with --column." in bertgan("augment", file).err
    with pytest.raises(BertganError, match=r"with the argument column\."):
        augment_file(file, reading=Reading("note"))
    with pytest.raises(BertganError, match=r"with data\.column\."):
        Experiment(data={"corpora": [str(file)]}).download()
