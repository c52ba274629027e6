import csv
import json
import os
import resource
import sys
from pathlib import Path

import pytest

from bertgan import BertganError, compare, score
from tests.processes import start

REVIEWS = Path(__file__).parents[1] / "examples/reviews.csv"
TEXTS = ["the tide came in early .", "the tide came back , so we ran .", "rené slept in malmö ."]


def lines(count, length):
    return [" ".join(f"w{n}-{k % 3}" for k in range(length)) for n in range(count)]


def test_every_kind_of_file_gives_the_plain_files_scores(bertgan, tmp_path):
    files = {
        "notepad.txt": ("\ufeff" + "\r\n\r\n  ".join(map(str.capitalize, TEXTS))).encode(),
        "excel.csv": ("\ufeffid;Text\r\n" + "".join(f'1;"{t}"\r\n;\r\n' for t in TEXTS)).encode(),
        "lines.jsonl": "\n\n".join(json.dumps({"id": 1, "text": t}) for t in TEXTS).encode(),
        "latin1.txt": "\n".join(TEXTS).encode("latin-1"),
    }
    (clean := tmp_path / "clean.txt").write_text("\n".join(TEXTS), "utf-8")
    expected = bertgan("score", clean, "--ref", clean, "--json").out
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
        done = bertgan("score", tmp_path / name, "--ref", clean, "--json")
        if name == "latin1.txt":
            assert all(part in done.err for part in (name, "line 3", "--encoding"))
            done = bertgan("score", tmp_path / name, "--ref", clean, "--json", "--encoding=latin-1")
        assert done.out == expected
    assert bertgan("score", clean, f"--ref=clean={tmp_path}/excel.csv", "--json").out == expected
    assert score(TEXTS, {"clean": clean}).scores == json.loads(expected)["scores"]


def test_standard_input_is_read_and_accounted_for():
    process = start("score", "-", "--format=csv", "--json", stdin=-1)
    out, err = process.communicate("n,text\n1,a b\n2,\n3,c d\n")
    assert json.loads(out)["count"] == 2
    assert "3 rows read, 2 kept; dropped: 1 empty" in err


def test_a_table_on_standard_input_is_not_read_as_lines():
    process = start("score", "-", stdin=-1)
    out, err = process.communicate(REVIEWS.read_text("utf-8"))
    assert (process.returncode, out) == (2, "")
    assert "Standard input begins like a table" in err


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="needs /dev/fd")
def test_references_may_come_from_a_pipe(bertgan, tmp_path):
    (tmp_path / "a.txt").write_text("a b c d e\nf g h i j\n")
    outlet, inlet = os.pipe()
    with os.fdopen(outlet):
        with os.fdopen(inlet, "w") as pipe:
            pipe.write("a b c d e\n")
        done = bertgan("score", tmp_path / "a.txt", "--ref", f"/dev/fd/{outlet}", "--json")
    assert json.loads(done.out)["scores"][f"bleu/{outlet}"] == pytest.approx(50)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_a_huge_line_is_refused_without_being_held(tmp_path):
    with (tmp_path / "huge.txt").open("w") as file:
        file.write("a" * 6_000_000)
        file.truncate(50 * 2**30)  # sparse, so it takes no disk

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))

    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory
    process = start("score", tmp_path / "huge.txt", preexec_fn=cap, env=one_thread)
    _, err = process.communicate()
    assert (process.returncode, err.count("\n")) == (2, 1)
    assert "line 1, has more than 5,000,000 characters" in err


@pytest.mark.parametrize(
    ("one", "other", "cure"),
    [((5, 10), (5, 40), {"equal_lengths": True}), ((100, 10), (1000, 10), {})],
)
def test_unlike_sets_get_a_warning_until_they_are_cut(one, other, cure):
    sets = {"one": lines(*one), "other": lines(*other)}
    assert any("not comparable" in w for w in compare(sets, equal_counts=False)["one"].warnings)
    cut = compare(sets, **cure)
    assert cut["other"] == cut["one"] == score(sets["one"])


def test_files_of_one_name_stand_side_by_side(bertgan, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder, count in ("a", 2), ("b", 3):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "s.txt").write_text("\n".join(TEXTS[:count]), "utf-8")
    done = bertgan("score", "a/s.txt", "b/s.txt", "--json")
    assert {k: v["count"] for k, v in json.loads(done.out).items()} == {"a/s.txt": 2, "b/s.txt": 2}
    assert "Scored the first 2 of each file" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a b"], "not one string"),
        ([["a"], {"mine": "a b"}], "not one string"),
        ([["a"], {"self": ["a b"]}], "a name other than"),
        ([["a", float("nan")]], r"samples\[1\] is nan"),
        ([[]], "no text"),
    ],
)
def test_a_mistake_in_python_is_named(arguments, message):
    with pytest.raises(BertganError, match=message):
        score(*arguments)


def test_a_sheet_is_blind_and_its_key_undoes_the_shuffle(bertgan, tmp_path):
    sets = {"ours.txt": [f"=1+{n}" for n in range(9)], "theirs.txt": lines(30, 2)}
    for name, texts in sets.items():
        (tmp_path / name).write_text("\n".join(texts))
    command = "sheet", *(tmp_path / name for name in sets), "--no-same-style", "--out", tmp_path
    assert bertgan(*command).status == 0
    sheet, key = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("sheet.csv", "key.csv")
    )
    assert list(sheet[0]) == ["id", "text", "rating"]
    sources = [row["source"] for row in key]
    assert sorted(sources) == ["ours.txt"] * 9 + ["theirs.txt"] * 9 != sources
    for row, origin in zip(sheet, key, strict=True):
        text = sets[origin["source"]][int(origin["sample"]) - 1]
        assert (row["id"], row["text"]) == (origin["id"], text.replace("=", "'="))
    assert "may hold ratings" in bertgan(*command).err
