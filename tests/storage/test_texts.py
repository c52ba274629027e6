import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError, read_texts
from bertgan.storage import texts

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
        ("a.csv", "text,text\na,b", "2 columns 'text'"),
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
    found = read_texts(file("a.tsv", 'n\ttext\n1\t"Stop\n2\tnow"\n3\tthen'))
    assert found == ['"Stop', 'now"', "then"]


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
