"""A file of prompts in, and answers out that line up with it and lose nothing.

The model is replaced by one that answers each prompt with that prompt in capitals.
"""

import csv
import datetime
import json
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bertgan as package
from bertgan import BertganError, Experiment, Reading
from bertgan.adapters.files.answers import answers_writer
from bertgan.adapters.files.pairs import read_pairs
from bertgan.adapters.files.prompts import PromptTable
from bertgan.domain.display import as_line, from_line
from bertgan.services import answer as service
from tests import toys

STEPS = 'b  c\n\td, "e"\n\nf\\n\u2028g'


@pytest.fixture(scope="module")
def model(roomy_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("answering")
    (folder / "a.csv").write_text("q,a\n" + "".join(f"{t},{t}\n" for t in toys.sentences(20)))
    data = {"corpora": [str(folder / "a.csv")], "prompt_column": "q"}
    Experiment(model=str(roomy_bert), data=data, training={"epochs": 1}).run(folder / "run")
    return shutil.copytree(folder / "run/generator", folder / "model")


@pytest.fixture
def asked(tmp_path, monkeypatch):
    """The prompts that have reached the model."""
    texts = []

    def answers(model, answering, prompts, places, request):
        texts.extend(prompt.text for prompt in prompts)
        return ([prompt.text.upper()] for prompt in prompts)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(service, "_answers", answers)
    return texts


@pytest.fixture
def answer(bertgan, model, asked):
    def run(name, content, *options):
        if content is not None:
            Path(name).write_bytes(content.encode())
        return bertgan("answer", "--model", model, "--file", name, *options)

    return run


def table(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\nb\n  \nc\n\n"),
        ("a.csv", 'q\n\nb\n""\nc\n\n'),
        ("a.csv", "id,text\n1,\n2,b\n,\n\n  \n4,c\n5\n"),
        ("a.json", '[null, "b", {"text": null}, "c", ""]'),
    ],
)
def test_a_blank_row_keeps_its_place(answer, model, name, content):
    done = answer(name, content)
    assert (done.out, "rows (3) have no prompt" in done.err) == ("\nB\n\nC\n\n", True)
    assert answer(name, content, "-n", 2).out.splitlines()[::2] == ["", "B", "", "C", ""]
    assert package.answer(Path(name), model=model, out="b.csv") == [[], ["B"], [], ["C"], []]
    assert [row[-1] for row in table("b.csv")] == ["answer", "", "B", "", "C", ""]


@pytest.mark.parametrize(
    "line", ["b=c; d=e; f=5", "b | c | d", "b\tc", "b[c],d[e]", '{"b": 5}', "b;c;d"]
)
def test_prompts_that_are_records_are_read_as_lines(answer, line):
    assert answer("p.txt", f"{line}\n" * 3).out == f"{line.upper()}\n" * 3


@pytest.mark.parametrize("content", ["id,asked\n1,b\n2,c", "q;a\nb;c\nd;e", '{"q": "b"}', '["b"]'])
def test_a_table_that_is_not_named_as_one_is_still_refused(answer, content):
    assert "begins like a table" in answer("p.txt", content).err


def test_every_column_is_kept_and_earlier_answers_become_references(answer):
    content = ",Answer,q,note,note\n007,c,b,x\n8,=1+1,d,y,z\n"
    answer("a.csv", content, "--column", "q", "--out", "b.csv")
    assert table("b.csv") == [
        ["", "reference", "q", "note", "note_2", "answer"],
        ["007", "c", "b", "x", "", "B"],
        ["8", "'=1+1", "d", "y", "z", "D"],
    ]
    answer("b.csv", None, "--column", "q", "--out", "c.csv")
    assert table("c.csv")[0] == ["", "reference", "q", "note", "note_2", "reference_2", "answer"]


def test_json_fields_keep_their_values_in_every_format(answer):
    content = '{"id": 1.50, "text": "b", "more": {"a": [null]}}\n{"id": 2, "text": "c"}\n'
    for suffix in "jsonl", "csv", "parquet":
        answer("a.jsonl", content, "--out", f"b.{suffix}")
    assert Path("b.jsonl").read_text() == (
        '{"id": 1.50, "text": "b", "more": {"a": [null]}, "answer": "B"}\n'
        '{"id": 2, "text": "c", "answer": "C"}\n'
    )
    assert table("b.csv")[1:] == [["1.50", "b", '{"a": [null]}', "B"], ["2", "c", "", "C"]]
    assert pq.read_table("b.parquet").to_pydict() == {
        "id": [1.5, 2.0],
        "text": ["b", "c"],
        "more": ['{"a": [null]}', None],
        "answer": ["B", "C"],
    }


def test_parquet_keeps_its_types_and_its_index(answer):
    columns = {
        "text": ["b", "c"],
        "answer": pd.Categorical(["x", "y"]),
        "day": [datetime.date(2020, 1, 2), None],
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(101, 103, name="id"))
    frame.to_parquet("a.parquet")
    for suffix in "parquet", "json":
        answer("a.parquet", None, "--out", f"b.{suffix}")
    expected = frame.rename(columns={"answer": "reference"}).assign(answer=["B", "C"])
    pd.testing.assert_frame_equal(pd.read_parquet("b.parquet"), expected)
    first = {"text": "b", "reference": "x", "day": "2020-01-02", "id": 101, "answer": "B"}
    assert json.loads(Path("b.json").read_text())[0] == first


def test_an_output_that_cannot_be_written_is_refused_before_the_work(answer, asked):
    pq.write_table(pa.table({"text": ["b"], "day": pa.array([9**7], pa.date32())}), "a.parquet")
    for out in "a.parquet/x.csv", f"{'x' * 250}.csv", "x.csv":
        assert (answer("a.parquet", None, "--out", out).status, asked) == (2, [])
    assert [path.name for path in Path().iterdir()] == ["a.parquet"]


def test_line_breaks_reach_the_model_and_each_answer_is_printed_on_one_line(
    answer, asked, bertgan, model
):
    printed = answer("a.json", json.dumps([STEPS.replace("\n", "\r\n"), "c"])).out
    first, second = printed.splitlines()
    assert (asked, json.loads(first), second) == ([STEPS, "c"], STEPS.upper(), "C")
    assert answer("again.txt", printed).out.splitlines()[1] == "C"
    assert asked[2] == STEPS.upper()
    assert bertgan("answer", STEPS, "--model", model).out == f"{STEPS.upper()}\n"


@given(st.text('a"\\nu \t\n\r\x1b\x85\u2028é'))
def test_any_text_comes_back_from_its_line(text):
    line = as_line(text)
    assert (len(f"{line}\n".splitlines()), from_line(line)) == (1, text)
    is_json = len(line) > 1 and line[0] == line[-1] == '"' and "\\" in line
    assert (json.loads(line) if is_json else line) == text


@given(
    st.lists(st.text('qa ,;|\t"\n#\u2028').map("x{}y".format), min_size=1, max_size=4),
    st.sampled_from(["csv", "tsv", "json", "jsonl", "parquet"]),
)
def test_any_answer_is_read_back_from_any_format(tmp_path_factory, texts, suffix):
    out = tmp_path_factory.getbasetemp() / f"answers.{suffix}"
    with answers_writer(out, PromptTable(texts), "q") as write:
        write([[text] for text in texts[::-1]])
    pairs, _ = read_pairs(out, Reading(), "q")
    assert [pair[:2] for pair in pairs] == list(zip(texts, texts[::-1], strict=True))


def test_a_blank_prompt_in_a_list_is_refused(model, asked):
    with pytest.raises(BertganError, match="Prompt 2 has an empty prompt"):
        package.answer(["b", " "], model=model)
