"""A table in, and the same table out with other texts."""

import csv
import io
import json
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.tables import read_table, writing


@pytest.fixture
def table(tmp_path):
    def read(name, content, **options):
        reading = Reading(**options)
        (tmp_path / name).write_bytes(content.encode(reading.encoding))
        return read_table(tmp_path / name, reading)

    return read


def written(table, rows):
    out = table.path.with_stem("out")
    with writing(table, out) as write:
        for row, text in rows:
            write(row, text)
    return out.read_bytes()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", "old one\r\nold  two \r\n", {}),
        ("a.csv", 'id,text,note\n007,"old, one","say ""x"""\n2,"old\ntwo",\n', {}),
        ("a.csv", "\ufeffsep=;\r\nid;Text\r\n1,5;old, one\r\n2;\r\n3\r\n", {}),
        ("a.csv", 'id, text\n1, "old, one"\n', {}),
        ("a.csv", 'review\n"old; one."\nold two.\n', {}),
        ("a.csv", "text|city\rold café|Köln\r", {"encoding": "cp1252"}),
        ("a.csv", '1,"old, one"\n2,old two\n', {"format": "csv-no-header", "column": "2"}),
        ("a.tsv", 'n\ttext\r\n1\told 6" nail, bent\r\n2\t"old\ntwo"\r\n', {"encoding": "utf-16"}),
        ("a.tsv", 'n\ttext\n"1\t"old" one\n', {}),
        ("a.jsonl", '{"p":1.50, "m": {"text": "x"},"text" : "old é"}\n"old"\n{"text":null}\n', {}),
        ("a.jsonl", '{"n": 1e400, "text": "old"}\r\n{"n": 2}\r\n', {}),
        ("a.json", '\ufeff[\n  {\n    "text": "old",\n    "n": [1]\n  },\n  "old"\n]\n', {}),
        ("a.json", '["old one", "old two"]', {}),
    ],
)
def test_only_the_texts_change(table, name, content, options):
    found = table(name, content, **options)
    rows = [(row, text.replace("old", "new")) for row, text in enumerate(found.texts)]
    assert written(found, rows) == content.replace("old", "new").encode(found.encoding)


def test_data_rows_have_their_lines_and_the_rest_are_counted(table):
    found = table("a.csv", 'Shop reviews\nn,text\n1," a\nb"\n\n2, \nn,text\n3\n4,c')
    assert (found.texts, found.places) == ([" a\nb", "", "", "c"], [3, 6, 8, 9])
    dropped = {"above_the_header": 1, "empty": 2, "repeated_header": 1, "without_the_column": 1}
    assert found.rows == {"read": 7, "kept": 2, **dropped}
    assert (
        written(found, [(3, "x"), (2, "y"), (3, "z")]) == b"Shop reviews\nn,text\n4,x\n3,y\n4,z\n"
    )


def test_an_array_stays_valid_with_any_rows(table):
    found = table("a.json", '[{"n": 1, "text": "a"},\n\n{"n": 2},\n{}]')
    assert found.places == [1, 3, 4]
    assert json.loads(written(found, [])) == []
    assert json.loads(written(found, [(1, 'x"'), (0, "y"), (0, "z"), (2, "w")])) == [
        {"n": 2, "text": 'x"'},
        {"n": 1, "text": "y"},
        {"n": 1, "text": "z"},
        {"text": "w"},
    ]


@given(st.text('a ,;|\t"\r\n', min_size=1), st.sampled_from(",;\t|"))
def test_pythons_csv_reads_back_any_text(tmp_path_factory, ending, separator):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text(f"text{separator}n\nold{separator}1\n")
    texts = [f"a{ending}", f'"{ending}']
    content = written(read_table(path, Reading()), [(0, text) for text in texts]).decode()
    rows = list(csv.reader(io.StringIO(content, newline=""), delimiter=separator))
    assert rows == [["text", "n"], *([text, "1"] for text in texts)]


def test_formulas_stay_text_and_numbers_stay_numbers(table):
    found = table("a.csv", "text,=a,b,c,d,e\nold,@SUM(A1),-1,+0.5,-1+2,-\n")
    assert written(found, [(0, "=1+1")]) == b"text,'=a,b,c,d,e\n'=1+1,'@SUM(A1),-1,+0.5,'-1+2,-\n"
    found = table("a.tsv", 'text\tn\nold\t"=1+1"\n', format="tsv-unquoted")
    assert written(found, [(0, "+a")]) == b"text\tn\n'+a\t'\"=1+1\"\n"


def test_a_text_that_the_encoding_lacks_is_known_beforehand(table):
    found = table("a.csv", "text\ncafé\n", encoding="latin-1")
    assert (found.can_hold("thé"), found.can_hold("чай")) == (True, False)
    with pytest.raises(BertganError, match="cannot be written in latin-1"):
        written(found, [(0, "чай")])
    found = table("a.jsonl", '"café"\n', encoding="latin-1")
    assert found.can_hold("чай")
    assert json.loads(written(found, [(0, "чай")])) == "чай"


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("a.csv", "is the input"),
        ("link.csv", "is the input"),
        (".", "is a folder"),
        ("b.jsonl", r"End its name with \.csv"),
        ("b.txt", r"End its name with \.csv"),
        ("b.xlsx", r"End its name with \.csv"),
        ("a.csv/b.csv", "Cannot write"),
    ],
)
def test_an_unfit_output_is_refused_on_entry(table, tmp_path, out, message):
    found = table("a.csv", "text\none\n")
    (tmp_path / "link.csv").hardlink_to(found.path)
    with pytest.raises(BertganError, match=message), writing(found, tmp_path / out):
        pytest.fail("entered")
    assert found.path.read_text() == "text\none\n"


def test_an_interrupted_output_leaves_the_earlier_file(table, tmp_path):
    found, out = table("a.txt", "one\n"), tmp_path / "b.txt"
    out.write_text("earlier")
    with pytest.raises(KeyboardInterrupt), writing(found, out) as write:
        write(0, "two")
        raise KeyboardInterrupt
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {
        "a.txt": "one\n",
        "b.txt": "earlier",
    }


def test_standard_output_gets_each_row_at_once(table, capsysbinary):
    with writing(table("a.csv", "text\r\nthé\r\n", encoding="cp1252"), Path("-")) as write:
        write(0, "café")
        assert capsysbinary.readouterr().out == b"text\r\ncaf\xe9\r\n"


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_memory_is_a_small_multiple_of_the_file(tmp_path, name):
    text, path = "a sentence of the usual length for a review of a kettle", tmp_path / name
    if name == "a.csv":
        path.write_text("a,b,c,d,e,f,g,h,i,j,text\n" + ("10," * 10 + f"{text}\n") * 3000)
    else:
        path.write_text(json.dumps([dict.fromkeys("abcde", 1000) | {"text": text}] * 3000))
    tracemalloc.start()
    try:
        assert len(read_table(path, Reading()).texts) == 3000
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 6 * path.stat().st_size
