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
        ("a.csv", "\ufeffsep=;\r\nid;Text\r\n1,5;old, one\r\n2;\r\n", {}),
        ("a.csv", '# From "the shop", "north\n\n@id,text\n1,old\n', {}),
        ("a.csv", "id, note,text\n1, a,old\n", {}),
        ("a.csv", 'review\n"old, one."\nold two.\n', {}),
        ("a.csv", "text|city\rold café|Köln\r", {"encoding": "cp1252"}),
        ("a.csv", '1,"old, one"\n2,old two\n', {"format": "csv-no-header", "column": "2"}),
        ("a.tsv", 'n\ttext\r\n1\told 6" nail, bent\r\n2\t"old\ntwo"\r\n', {"encoding": "utf-16"}),
        ("a.tsv", 'n\ttext\n"1\t"old" one\n', {}),
        ("a.jsonl", '{"z": 1.50, "m": {"text": "x"}, "text": "old é"}\n"old"\n', {}),
        ("a.jsonl", f'{{"n": [1e400, 0.{"123" * 9}, {2**80}, -0.0], "text": "old"}}\r\n', {}),
        ("a.jsonl", '{"text": "old", "half": "\\ud83d", "n": NaN}\n', {}),
        ("a.json", '\ufeff[\n{"text": "old", "n": [1]},\n"old"\n]\n', {}),
    ],
)
def test_only_the_texts_change(table, name, content, options):
    found = table(name, content, **options)
    rows = [(row, text.replace("old", "new")) for row, text in enumerate(found.texts)]
    assert written(found, rows) == content.replace("old", "new").encode(found.encoding)


def test_data_rows_have_their_lines_and_the_rest_are_counted(table):
    found = table("a.csv", 'Shop reviews\nn,text\n1," a\nb"\n\n2, \nn,text\n3\n4,c')
    assert found.texts == [" a\nb", "", "", "c"]
    assert list(map(found.place, range(4))) == ["line 3", "line 6", "line 8", "line 9"]
    dropped = {"above_the_header": 1, "empty": 2, "repeated_header": 1, "without_the_column": 1}
    assert found.rows == {"read": 7, "kept": 2, **dropped}
    assert (
        written(found, [(3, "x"), (2, "y"), (3, "z")]) == b"Shop reviews\nn,text\n4,x\n3,y\n4,z\n"
    )


def test_an_array_stays_valid_with_any_rows(table):
    found = table("a.json", '[{"n": 1, "text": "a"},\n\n{"n": 2},\n{}]')
    assert found.place(1) == "record 2"
    assert json.loads(written(found, [])) == []
    assert json.loads(written(found, [(1, 'x"'), (0, "y"), (0, "z"), (2, "w")])) == [
        {"n": 2, "text": 'x"'},
        {"n": 1, "text": "y"},
        {"n": 1, "text": "z"},
        {"text": "w"},
    ]


def test_records_keyed_by_id_are_written_as_an_array_so_that_an_id_can_repeat(table):
    found = table("a.json", '{"k1": {"id": 5, "text": "a"}, "k2": {"text": "b"}}')
    assert json.loads(written(found, [(0, "x"), (0, "y"), (1, "z")])) == [
        {"_id": "k1", "id": 5, "text": "x"},
        {"_id": "k1", "id": 5, "text": "y"},
        {"_id": "k2", "text": "z"},
    ]


@given(st.text('a ,;|\t"\r\n', min_size=1), st.sampled_from(",;\t|"))
def test_pythons_csv_reads_back_any_text(tmp_path_factory, ending, separator):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text(f"text{separator}n\nold{separator}1\n")
    texts = [f"a{ending}", f'"{ending}']
    content = written(read_table(path, Reading()), [(0, text) for text in texts]).decode()
    rows = list(csv.reader(io.StringIO(content, newline=""), delimiter=separator))
    assert rows == [["text", "n"], *([text, "1"] for text in texts)]


def test_a_space_after_each_separator_is_no_part_of_a_cell(table):
    found = table("a.csv", 'id, text, note\n1, "old, one", "a, b"\n')
    assert written(found, [(0, "new")]) == b'id,text,note\n1,new,"a, b"\n'


@pytest.mark.parametrize(
    "cell",
    [
        *(
            "@shop",
            "-ve",
            "+44 20 7946 0958",
            "- bullet",
            "-LRB-",
            "+05:30",
            "-1",
            "+0.5",
            "-",
            "=)",
        ),
        *("+44 (0)20 7946", "@shop thanks (really)", "@shop | great!", "see SUM(A1)"),
    ],
)
def test_a_cell_that_can_call_nothing_is_unchanged(table, cell):
    found = table("a.csv", f"@id,text\n{cell},old\n")
    assert (written(found, [(0, cell)]).decode(), found.escaped) == (
        f"@id,text\n{cell},{cell}\n",
        0,
    )


@pytest.mark.parametrize(
    "cell",
    ["=1+1", "=A1", "@SUM(A1)", "+sum (A1)", "-1+LOG10(2)", "-2+cmd|'x'!A0", "+'file:///a'#$a.A1"],
)
def test_a_formula_gets_an_apostrophe_wherever_it_is_and_is_counted(table, cell):
    found = table("a.csv", f"{cell}\ntext,{cell}\nold,{cell}\n")
    assert written(found, [(0, cell)]).decode() == f"'{cell}\ntext,'{cell}\n'{cell},'{cell}\n"
    assert found.escaped == 4


def test_a_spreadsheet_would_take_the_quotes_off_a_formula(table):
    found = table("a.tsv", 'text\tn\nold\t"=1+1"\n', format="tsv-unquoted")
    assert written(found, [(0, "a")]) == b'text\tn\na\t\'"=1+1"\n'


TEXT = "please book a quiet table in Leeds"


def with_fields(table, name, rows):
    if name == "a.jsonl":
        return table(name, "\n".join(map(json.dumps, rows)))
    writer = csv.DictWriter(content := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return table(name, content.getvalue())


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"entities": [{"start": 29, "end": 34, "value": "Leeds"}]}, "'entities.start' points"),
        ({"label": [[29, 34, "CITY"]]}, "'label' points"),
        ({"marks": {"entities": [(29, 34, "CITY")]}}, "'marks.entities' points"),
        ({"where": [[29, 34]]}, "'where' points"),
        ({"answers": {"answer_start": [29]}}, "'answers.answer_start' points"),
        ({"startChar": 29, "endChar": 34}, "'startChar' points"),
        ({"marks": [{"from": 29, "to": 34}]}, "'marks.from' points"),
        ({"word_index": 6}, "'word_index' points"),
        ({"span": "29-34"}, "'span' points"),
        ({"slots": "14:19:kind,29:34:city"}, "'slots' points"),
        ({"tokens": TEXT.split()}, "'tokens' has an entry for each word"),
        ({"labels": [0, 0, 0, 0, 0, 0, 5]}, "'labels' has an entry for each word"),
        ({"slots": "O O O O O O B-city"}, "'slots' has an entry for each word"),
        ({"aspect": "Quiet table"}, "'aspect' quotes"),
        ({"marked": "please book a quiet table in [city : Leeds]"}, "'marked' marks up"),
    ],
)
def test_a_field_that_a_variant_would_make_wrong_is_refused(table, name, fields, message):
    unmarked = [{"text": "hello there"}] * 20
    with pytest.raises(BertganError, match=f"{message}.* without that field"):
        with_fields(table, name, [{"text": TEXT, **fields}, *unmarked])


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_labels_and_other_ordinary_fields_are_not_refused(table, name):
    fields = {"id": 1, "lang": "en", "labels": [0, 2], "start_year": 20, "end": 1700000000}
    rows = [
        {
            "text": text,
            "original": text,
            "kind": kind,
            "intent": word,
            "tags": [kind, "a"],
            **fields,
        }
        for text, kind, word in [
            ("when is my 1 card sent", "card", "card"),
            ("the pin went in wrong", "card", "pin"),
            ("open the card limit", "card", "limit"),
        ]
    ]
    assert len(with_fields(table, name, rows).texts) == 3


def test_a_text_that_the_encoding_lacks_is_known_beforehand(table):
    found = table("a.csv", "text\ncafé\n", encoding="latin-1")
    assert (found.can_hold("thé"), found.can_hold("чай")) == (True, False)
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
