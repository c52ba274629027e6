"""Tables of prompts and answers, and their scores."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sacrebleu

from bertgan import BertganError, Reading, score_answers
from bertgan.adapters.files.pairs import read_pairs

PAIRS = [("Where, then?", "Here."), ("1", "Café")]


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name, content, column="", prompts="q"):
    Path(name).write_text(content, "utf-8")
    return [pair[:2] for pair in read_pairs(Path(name), Reading(column), prompts)[0]]


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.csv", 'q,a\n"Where, then?",Here.\n1,Café\n', ""),
        ("a.csv", "\ufeffMy replies\n\nA;Q\nHere.; Where, then?\n;\nCafe\u0301;1\n", "a"),
        ("a.tsv", "id\tq\tanswer\n7\tWhere, then?\tHere.\n8\t1\tCafé\n", ""),
        ("a.jsonl", '{"q": "Where, then?", "a": "Here."}\n\n{"a": "Café", "q": 1}\n', "a"),
        ("a.json", '[{"q": "Where, then?", "text": "Here."}, {"text": "Café", "q": 1}]', ""),
        ("a.csv", ',q,a\n0,"Where, then?",Here.\n1,1,Café\n', ""),
        ("a.csv", 'q,text,answer\n"Where, then?",no,Here.\n,,\n1,no,Café\n', ""),
        ("a.json", '{"x7": {"q": "Where, then?", "a": "Here."}, "8": {"q": 1, "a": "Café"}}', ""),
        ("a.json", '{"q": {"0": "Where, then?", "1": 1}, "a": {"0": "Here.", "1": "Café"}}', ""),
    ],
)
def test_a_table_gives_the_same_pairs_however_it_was_saved(name, content, column):
    assert read(name, content, column) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "column", "message"),
    [
        (
            "a.csv",
            "question,a\nWhy?,So.\n",
            "a",
            "no column 'q', but 'question', 'a'.*prompt_column",
        ),
        ("a.csv", "question,a\nWhy?,So.\n", "", "no column 'q'.*prompt_column"),
        ("a.csv", "q,a,b\nWhy?,So.,1\n", "", "no column 'answer', but 'q', 'a', 'b'"),
        ("a.csv", "q,hint1,hint2\nWhy?,So.,1\n", "", "no column 'answer'"),
        ("a.csv", "q,ref0,ref1\nWhy?,,\n", "", "line 2, has an empty answer"),
        ("a.json", '{"1": {"q": "a", "a": "b"}, "1": {"q": "c", "a": "d"}}', "", "the same key"),
        ("a.csv", "q,a\nWhy?,So.\nHow?, \n", "", "line 3, has an empty answer"),
        ("a.csv", "q,a\n,So.\n", "a", "line 2, has an empty prompt"),
        ("a.jsonl", '{"q": "Why?", "a": ["So."]}', "", "line 1, has .* in place of a text"),
        ("a.csv", "q,a\nWhy?,So.\n", "Q", "both in 'q'"),
        ("a.csv", "q,a,q\nWhy?,So.,How?\n", "a", "two columns 'q'"),
        ("a.txt", "Why? So.\n", "", "not a table"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(name, content, column, message):
    with pytest.raises(BertganError, match=message):
        read(name, content, column)


@pytest.mark.parametrize(
    ("header", "column"),
    [("ref0,ref1,ref2", ""), ("Reference 1,Reference 2,Reference 3", ""), ("f1,f2,f3", "f")],
)
def test_numbered_columns_each_hold_an_answer(header, column):
    found = read("a.csv", f"id,q,{header}\n1,a,b,c,d\n2,e,,f\n", column)
    assert found == [("a", "b"), ("a", "c"), ("a", "d"), ("e", "f")]


@pytest.mark.parametrize("column", ["", "a"])
def test_a_json_number_is_the_text_that_the_file_has(column):
    content = '{"q": 1.0, "a": 2.50}\n{"q": "Is it?", "a": true}\n{"q": 7, "a": 1e400}'
    assert read("a.jsonl", content, column) == [("1.0", "2.50"), ("Is it?", "true"), ("7", "1e400")]


@pytest.mark.parametrize("index", [[7, 3], pd.RangeIndex(5, 7, name="id"), [["x", "y"], [1, 2]]])
def test_a_stored_pandas_index_is_not_a_column_of_answers(index):
    answers = np.array([0.1, 2.5], "float32")
    pd.DataFrame({"q": ["a", "b"], "a": answers}, index=index).to_parquet("a.parquet")
    pairs, _ = read_pairs(Path("a.parquet"), Reading(), "q")
    assert [pair[:2] for pair in pairs] == [("a", "0.1"), ("b", "2.5")]


def test_white_space_within_a_prompt_or_an_answer_is_kept():
    Path("a.csv").write_bytes(b'q,a\r\n" x  =\ty","1. Go\r\n\r\n  2. Stop\r\n"\r\n')
    [pair], _ = read_pairs(Path("a.csv"), Reading(), "q")
    assert pair[:2] == ("x  =\ty", "1. Go\n\n  2. Stop")


ANSWERS = {"one": "The cat sat on the mat.", "two": "A dog ran in the park today."}
REFERENCES = [
    ("two", "A dog ran in the big park."),
    ("one", "the cat sat on a mat."),
    ("one", "A cat is on the mat."),
]


@pytest.mark.parametrize("cased", [False, True])
def test_each_answer_is_scored_against_its_own_prompts_references(cased):
    streams = [["the cat sat on a mat.", REFERENCES[0][1]], ["A cat is on the mat.", None]]
    found = score_answers([*ANSWERS.items(), ("one", ANSWERS["one"])], REFERENCES, cased=cased)
    metrics = {"sacrebleu": sacrebleu.BLEU(not cased), "chrf": sacrebleu.CHRF(lowercase=not cased)}
    for name, metric in metrics.items():
        expected = metric.corpus_score(list(ANSWERS.values()), streams).score
        assert found.scores[f"{name}/reference"] == pytest.approx(expected)
        assert found.signatures[f"{name}/reference"] == str(metric.get_signature())


def test_text_without_spaces_is_scored_by_its_characters():
    found = score_answers([("天气", "今天天气很好呀")], [("天气", "今天天气很好啊")])
    # Of 7 characters the last differs: (6/7 · 5/6 · 4/5 · 3/4) ** (1/4).
    assert found.scores["sacrebleu/reference"] == pytest.approx(100 * (3 / 7) ** 0.25)


def test_the_command_scores_files_and_refuses_a_prompt_with_no_reference(bertgan):
    Path("real.csv").write_text("q,reply\n" + "".join(f"{p},{a}\n" for p, a in REFERENCES))
    Path("ours.csv").write_text(f"q,answer\ntwo,{REFERENCES[0][1]}\n")
    command = "score", "ours.csv", "--ref", "real.csv", "--prompt-column", "q"
    done = bertgan(*command, "--json")
    assert json.loads(done.out)["scores"] == pytest.approx(
        {"sacrebleu/real": 100, "chrf/real": 100}
    )
    assert "1 of the 2 prompts in real have no answer" in done.err
    assert bertgan(*command, "--judge", "gpt2").status == 2
    Path("ours.csv").write_text("q,answer\ntwo,A dog.\nthree,A bird.\n")
    done = bertgan(*command)
    assert done.status == 2
    assert "line 3, has a prompt with no reference in real: 'three'" in done.err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="This system has no named pipes")
def test_a_pipe_is_read_once():
    os.mkfifo(pipe := Path("a.csv"))
    content = 'q,a\n"Where, then?",Here.\n1,Café\n'
    with ThreadPoolExecutor() as pool:
        pool.submit(pipe.write_text, content, "utf-8")
        assert [pair[:2] for pair in read_pairs(pipe, Reading(), "q")[0]] == PAIRS
