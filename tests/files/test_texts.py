import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError, read_texts, score
from bertgan.adapters.files import texts

A, B = "the café opened at nine , as ever .", "zoë said nothing ."


@pytest.fixture
def file(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"{A}\n{B}\n"),
        ("a.txt", f"\ufeff{A}\r\n\r\n  {B}"),
        ("a.txt", f"{A}\r{B}\r".replace(" said", "\xa0said")),
        ("a.txt", f"[0/1000]\t{A}\n[1/1000]\t{B}\n"),
        ("a.CSV", f'id,text\n1,"{A}"\n2,{B}\n'),
        ("a.csv", f'\ufeffid;Text\r\n1;"{A.replace(", ", f",{chr(10)}")}"\r\n;\r\n2;{B}\r\n'),
        ("a.csv", f"My texts;\n\n ID ; TEXT \n1;{A}\n2;{B}\n"),
        ("a.csv", f"Text\nsep=;\nid;text\n1;{A}\nid;text\n2;{B}\n"),
        ("a.csv", f"text|stars\n{A}|1|\n{B}|2|\n"),
        ("a.csv", f"Exported today\ntext\n{A}\n{B}\n"),
        ("a.csv", f'review\n"{A}"\n{B}\n'),
        ("a.csv", f'#exported\nreview\n"{A}"\n{B}\n'),
        ("a.csv", f"#id;text\n1;{A}\n2;{B}\n"),
        ("a.txt", f"{A}\n{B}".replace("ë", "e\u0308")),
        ("a.csv", f"review\n{A}\n{B}\n"),
        ("a.csv", f"review;\n{A};\n{B};\n"),
        ("a.tsv", f"id\ttext\n1\t{A}\n2\t{B}\n"),
        ("a.jsonl", f'{{"id": 1, "text": "{A}"}}\n\n{{"Text": "zo\\u00eb said nothing ."}}'),
        ("a.jsonl", f'{{"body": "{A}"}}\n{{"body": null}}\n{{"body": "{B}"}}'),
        ("a.jsonl", f'"{A}"\n"{B}"\n'),
    ],
)
def test_files_as_people_save_them(file, name, content):
    assert read_texts(file(name, content)) == [A, B]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", f"{A}\n{B}".encode("latin-1"), {"encoding": "latin-1"}),
        ("a.tsv", f"n\ttext\r\n1\t{A}\r\n2\t{B}".encode("utf-16"), {"encoding": "utf-16"}),
        ("a.csv", f"text;Body\nx;{A}\ny;{B}", {"column": "body"}),
        ("a.csv", f"{A}\n{B}", {"format": "lines"}),
        ("a.dat", f"n;text\n1;{A}\n2;{B}", {"format": "csv"}),
    ],
)
def test_options(file, name, content, options):
    assert read_texts(file(name, content), **options) == [A, B]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "one\ncafé".encode("latin-1"), "a.txt, line 2, character 4, .* encoding"),
        ("a.txt", "one".encode("utf-16"), "UTF-16"),
        ("a.txt", b"\x7fELF\x02\x00\x00", "binary"),
        ("a.txt", " \n\n", "no text"),
        ("a.txt", "id,text\n1,one", "begins like a table"),
        ("a.txt", '{"text": "one"}', "begins like a table.*jsonl"),
        ("a.xlsx", "PK", "Save it as CSV"),
        ("a.csv", "id,text\n", "no text"),
        ("a.csv", "id,review\n1,good", "no column 'text', but 'id', 'review'"),
        ("a.csv", "Title\nid,review\n1,good\n2,bad", "but 'id', 'review'"),
        ("a.csv", f"{B}\n{B}", "which row .* is its header"),
        ("a.csv", f"My reviews\nreview\n{B}", "which row .* is its header"),
        ("a.csv", "text,text\na,b", "two columns 'text'"),
        ("a.csv", "id,text\n1,good\n2,good, cheap\n3,bad", "line 3, has 3 cells"),
        ("a.csv", "id,text,note\n1,good,\n2,good, cheap,\n3,bad,", "line 3, has 4 cells"),
        ("a.csv", "id,text\n1,good, cheap,\n2,bad, dear,", "line 2, has 4 cells"),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,bad', "line 3, has a stray quote"),
        ("a.jsonl", '{"text": "a"}\n{"text": ', "line 2, is not JSON"),
        ("a.jsonl", '{"text": ["a"]}', "line 1, has .* in place of a text"),
        ("a.jsonl", '{"text": "\\ud83d"}', "line 1, has half"),
        ("a.jsonl", '{"id": 1, "body": "a"}', "but 'id', 'body'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(file, name, content, message):
    with pytest.raises(BertganError, match=message):
        read_texts(file(name, content))


def test_an_endless_line_is_refused_by_number(file, monkeypatch):
    monkeypatch.setattr(texts, "LONGEST_LINE", 10)
    with pytest.raises(BertganError, match="line 2, has more than 10 characters"):
        read_texts(file("a.txt", "short\n" + "long " * 9))


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_null_and_na_stay_text(file, name):
    assert read_texts(file(name, "n\ttext\n1\tnull\n2\tNA\n3\t007")) == ["null", "NA", "007"]


def test_quotes_in_an_unquoted_tsv_are_characters(file):
    found = read_texts(file("a.tsv", 'n\ttext\n1\t"Stop\n2\t"Now" he said\n3\tthen'))
    assert found == ['"Stop', '"Now" he said', "then"]


@given(
    st.lists(st.text('ab ,;|"\n', min_size=1).filter(str.split), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([["text"], ["id", "text"], ["text", "id"]]),
)
def test_what_a_spreadsheet_writes_is_read_back(tmp_path_factory, cells, separator, header):
    content = io.StringIO()
    writer = csv.DictWriter(content, header, delimiter=separator, extrasaction="ignore")
    writer.writeheader()
    writer.writerows({"id": n, "text": cell} for n, cell in enumerate(cells))
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_text(content.getvalue(), newline="")
    assert read_texts(path) == [" ".join(cell.split()) for cell in cells]


def test_every_row_is_counted(file):
    found = texts.read(file("a.csv", f"Title\nn;text\n1;{A}\n2;\n;\nn;text\nTotal\n3;{B}\n"))
    dropped = {"above_the_header": 1, "empty": 2, "repeated_header": 1, "without_the_column": 1}
    assert found.rows == {"read": 7, "kept": 2, **dropped}


@pytest.mark.parametrize(
    "content",
    [
        "Mr. Lee left at 3.5\nknots. She stayed.\n\nIt rained",
        "Mr. Lee left at 3.5 knots.\nShe stayed. It rained",
    ],
)
def test_paragraphs_are_split_into_sentences(file, content):
    found = read_texts(file("a.txt", content), sentences=True)
    assert found == ["Mr. Lee left at 3.5 knots.", "She stayed.", "It rained"]


STRAY = 'text\n"Wait, he said\nthe second row.\nthe plank is 6"\nthe last row.\n'
SPANNING = 'n\ttext\n1\t"Top\nleft\tright."\n2\tthe last row.\n'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", STRAY, "line 2, opens a quote that closes on line 4.* csv.* tsv-unquoted"),
        ("a.tsv", SPANNING, "line 2, opens a quote that closes on line 3"),
        ("a.tsv", 'text\tlabel\n"Stop\tpos\nnow"\tneg\n', "line 2, opens a quote"),
        ("a.csv", f"review\n{B}\n{B}\nText\n{B}", "line 1 or line 4 .* argument column"),
        ("a.csv", f"review\nText\n{B}", "line 1 or line 2"),
        ("a.csv", f"kind,body\ntext,{B}\nimage,{B}", "line 1 or line 2"),
        ("a.csv", f",review,stars\n0,Text,1\n1,{B},2", "line 1 or line 2"),
        ("a.csv", f'"{A}"\n"{B}"', "no header, set the argument format to csv-no-header"),
        ("a.csv", f'1,"{A}"\n2,"{B}"', "no header, set the argument format to csv-no-header"),
        ("a.tsv", f"1\t{A}\n2\t{B}", "tsv-no-header"),
        ("a.txt", f'id,stars,review\n1,5,"{A}"\n2,1,{B}', "begins like a table.* csv"),
        ("a.txt", f"review\tlabel\n{A}\tgood\n{B}\tbad", "begins like a table"),
        ("a.txt", f"id; review\n1; {A}\n2; {B}", "begins like a table"),
        ("a.txt", '[\n  {"review": "one"}\n]', "begins like a table.* json"),
        ("a.csv", "```csv\ntext\none\n```", "code fence"),
        ("a.json", '[\n"one",\n"two",\n]', "line 4, is not JSON"),
        ("a.json", '["one"\n"two"]', "line 2, is not JSON"),
        ("a.json", '["one"]\n["two"]', "line 1, has .* in place of a text"),
        ("a.json", '{\n "text": "a"\n}\n{\n "text": "b"\n}', "line 1, only begins a record"),
        ("a.json", '["one",', "is not JSON"),
        ("a.json", '["one",\n7]', "record 2, has 7 in place of a text"),
        pytest.param("a.json", "[" * 100_000, "is not JSON", id="deep"),
        ("a.json", "[]", "no text"),
        ("a.csv", f"text,stars\n{B},2\ngood,5\nTotal,7\n\n", "line 4, is a row of totals"),
        ("a.json", json.dumps({"train": [[B, "alarm"]]}, indent=2), "in place of a text"),
        ("a.csv", f"Details;Values\ntext;stars\n{A};1\n{B};2", "line 1 or line 2"),
        ("a.csv", f"Reviews\n\nreview\n{B}", "which row .* is its header"),
        ("a.csv", f"review\n{B}\n\nText\n{B}", "line 1 or line 4"),
    ],
)
def test_no_row_is_lost_to_a_guess(file, name, content, message):
    with pytest.raises(BertganError, match=message):
        read_texts(file(name, content))


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.tsv", STRAY, {"format": "tsv-unquoted"}, STRAY.splitlines()[1:]),
        ("a.tsv", SPANNING, {"format": "csv"}, ["Top left right.", "the last row."]),
        ("a.tsv", 'n\ttext\n1\t"Top\nleft"\n', {}, ["Top left"]),
        ("a.csv", f"review\n{A}\nText\n{B}", {"column": "review"}, [A, "Text", B]),
        ("a.csv", f"text\n{A}\nText\n{B}", {}, [A, "Text", B]),
        ("a.csv", f"review\ntext\n{A}\n{B}", {"column": "text"}, [A, B]),
        ("a.csv", f"# Source: shop\n# Year: 2020\ntext\n{A}\n{B}", {}, [A, B]),
        ("a.csv", f"Shop;north\nYear;2020\n\nid;text\n1;{A}\n2;{B}", {}, [A, B]),
        ("a.csv", f'id, text\n1, "{A}"\n2, "{B}"', {}, [A, B]),
        ("a.csv", f'"{A}"\n"{B}"', {"format": "csv-no-header"}, [A, B]),
        ("a.csv", f'1,"{A}"\n2,"{B}"', {"format": "csv-no-header", "column": "2"}, [A, B]),
        ("a.csv", f"{A};1\n{A};2", {"format": "csv-no-header", "column": "1"}, [A, A]),
        ("a.tsv", f"1\t{A}\n2\t{B}", {"format": "tsv-no-header", "column": "2"}, [A, B]),
        ("a.json", json.dumps([{"n": 1, "text": A}, {"text": B}]), {}, [A, B]),
        ("a.json", json.dumps([{"body": A}, {"body": B}], indent=2), {}, [A, B]),
        ("a.json", json.dumps([A, B]), {}, [A, B]),
        ("a.json", f'{{"text": "{A}"}}\n{{"text": "{B}"}}', {}, [A, B]),
        ("a.csv", f"Details;Values\ntext;stars\n{A};1\n{B};2", {"column": "text"}, [A, B]),
        ("a.csv", "review\ngood\nbad\nso so", {}, ["good", "bad", "so so"]),
        ("a.csv", f"review\n{A}\n{A}", {}, [A, A]),
        ("a.csv", f"text\n{A}\nmy, text, here\n{B}", {}, [A, "my, text, here", B]),
        ("a.csv", f"text,label\n{B},0\ngood,1\ntotal,1", {}, [B, "good", "total"]),
        ("a.csv", f'"id", "text"\n1, "{A}"', {}, [A]),
        ("a.csv", f'# columns: id, text, "x\nid,text\n1,"{A}"', {}, [A]),
        ("a.txt", f"Text\n{A}", {}, ["Text", A]),
        ("a.txt", f"Text, please\n{B}\n{B}", {}, ["Text, please", B, B]),
        ("a.json", json.dumps({"id": 1, "text": A}, indent=2), {}, [A]),
        ("a.csv", f"id;text;note\n1;{A}\n2;{B}", {}, [A, B]),
        ("a.csv", f"sep=,\ntext\n{A}\n{B}", {}, [A, B]),
        ("a.txt", "Yes, sir\nNo, madam", {}, ["Yes, sir", "No, madam"]),
        ("a.txt", "[0/2]\tgo on\n[1/2]\tcome back", {}, ["go on", "come back"]),
        (
            "a.txt",
            "day=Monday; hour=5\nday=Friday; hour=6",
            {},
            ["day=Monday; hour=5", "day=Friday; hour=6"],
        ),
        ("a.txt", "a: x|b: y\na: z|b: w", {}, ["a: x|b: y", "a: z|b: w"]),
        ("a.txt", '"Go.\\nStop."\n"Go."\n"C:\\go"', {}, ["Go. Stop.", '"Go."', '"C:\\go"']),
        ("a.json", json.dumps({"1": {"body": A}, "2": {"body": B}}), {}, [A, B]),
        ("a.txt", "[MASK] left\n[1]", {}, ["[MASK] left", "[1]"]),
    ],
)
def test_each_has_a_way_to_be_read(file, name, content, options, expected):
    assert read_texts(file(name, content), **options) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "csv-no-header"}, "number of the column .* from 1 to 2"),
        ({"format": "csv-no-header", "column": "3"}, "from 1 to 2"),
        ({"column": "2"}, "line 1 or line 2 .* csv-no-header"),
    ],
)
def test_a_columns_number_is_only_for_a_table_with_no_header(file, options, message):
    with pytest.raises(BertganError, match=message):
        read_texts(file("a.csv", "1,one\n2,two\n3,three"), **options)


@pytest.mark.parametrize("column", ["record,sentence", "body"])
def test_a_column_that_does_not_exist_is_refused_with_those_that_do(file, column):
    with pytest.raises(BertganError, match=f"no column '{column}', but 'record', 'sentence'"):
        read_texts(file("a.csv", f'record,sentence\n1,"{A}"\n2,{B}'), column=column)


def test_a_named_column_is_not_read_as_a_line_of_text(file):
    with pytest.raises(BertganError, match="begins like a table"):
        read_texts(file("a.txt", f"review\n{B}"), column="review")


def test_an_array_may_be_longer_than_a_line_of_text(file, monkeypatch):
    monkeypatch.setattr(texts, "LONGEST_LINE", 10)
    assert read_texts(file("a.json", json.dumps([A, B]))) == [A, B]


class DataFrame:
    """Like pandas's, it iterates over the names of its columns."""

    columns = ("id", "text")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize("table", [{"text": ["a b"]}, DataFrame()])
def test_a_whole_table_is_not_a_list_of_texts(table):
    with pytest.raises(BertganError, match="Pass one column"):
        score(table)
