"""Augmenting with labels, and the test of whether it helped."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from bertgan import BertganError, augment_file, load
from bertgan.adapters.metrics.usefulness import copies, usefulness

ROWS = [
    ("Where is my parcel?", "late_delivery"),
    ("It has not come yet", "late_delivery"),
    ("I want my money back", "Refund"),
    ("Please pay me what I paid", "refund "),
]
#: Only the labels' names tell these apart.
TEST = [("late delivery", "late_delivery"), ("a refund", "REFUND")] * 20


def saved(name, rows, header=("text", "intent"), **dialect):
    with Path(name).open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header, *rows])
    return name


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, precision="float32")


@pytest.fixture
def augment(bertgan, bert_tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved("rows.csv", ROWS)
    saved("test.tsv", TEST, delimiter="\t")
    options = "-n", 4, "--change", "meaning", "--model", bert_tiny
    return lambda *given: bertgan("augment", "rows.csv", *options, *given)


def test_three_variants_in_four_begin_with_their_labels_name(augment):
    plain, named = (augment(*given) for given in ((), ("--label-column", "Intent")))
    plain, named = (list(csv.reader(io.StringIO(done.out)))[1:] for done in (plain, named))
    tags = ["Late delivery: "] * 2 + ["Refund: "] * 2
    expected = [[tags[n // 4] * (n % 4 < 3) + text, label] for n, (text, label) in enumerate(plain)]
    assert (len(named), named) == (16, expected)


@pytest.mark.parametrize("labels", [(0, 1), ("LABEL_0", "LABEL_1"), (True, False), ("a1", "b2")])
def test_numbers_and_codes_change_nothing_and_a_warning_says_so(augment, labels):
    saved("rows.csv", [(text, labels[n // 2]) for n, (text, _) in enumerate(ROWS)])
    done = augment("--label-column", "intent")
    assert (done.status, done.out) == (0, augment().out)
    assert "2 of the 2 labels are numbers or codes" in done.err
    assert "give their labels away" not in done.err


def test_a_row_with_no_synonym_gets_its_labels_name_once(tiny):
    labels = ["can\u2019t_pay", "किताब", "7", None]
    frame = pd.DataFrame({"text": ["who is she?"] * 4, "label": labels})
    found = tiny.augment(frame, 8, label_column="label")["text"]
    assert found.to_dict() == {0: "can't pay: who is she?", 1: "किताब: who is she?"}
    assert len(found) == 2


def test_an_excluded_name_is_not_written(tiny):
    frame = pd.DataFrame(ROWS, columns=["text", "label"])
    found = " ".join(tiny.augment(frame, 4, label_column="label", exclude="refund")["text"])
    assert "Late delivery:" in found
    assert "refund" not in found.lower()


def test_the_test_reports_a_gain_only_where_there_is_one(augment):
    named = augment("--label-column", "intent", "--test", "test.tsv", "--out", "a.csv")
    assert "40 test rows: 100.0% with the variants, and 50.0% with as many copies" in named.out
    assert "The variants helped: +50.0 points" in named.out
    assert "never validate or test on them" in named.err
    plain = augment("--test", "test.tsv")
    assert "made no clear difference" in plain.err
    assert plain.out == augment().out


def test_rows_that_were_trained_on_or_have_a_new_label_are_not_tested_on(augment):
    saved("mixed.csv", [*TEST, ("WHERE is my parcel?", "refund"), ("hello", "greeting")])
    done = augment("--test", "mixed.csv")
    assert "Some test rows (2)" in done.err
    assert "on 40 test rows" in done.err


@pytest.mark.parametrize("typed", ["I can\u2019t find my card\u2026", "i CAN ' T find my  card"])
def test_a_training_row_that_is_typed_differently_is_not_tested_on(augment, bert_tiny, typed):
    saved("rows.csv", [*ROWS, ("I can't find my card...", "can't find")])
    saved("mixed.csv", [*TEST, (typed, "can't find"), ("my card is lost", "Can\u2019t find")])
    done = augment("--test", "mixed.csv")
    assert "Some test rows (1)" in done.err
    assert "on 41 test rows" in done.err
    options = {"test": "mixed.csv", "label_column": "intent", "model": bert_tiny}
    assert augment_file("rows.csv", "out.csv", **options).test.rows == 41


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("किताब", "कुतुब"),
        ("படம்", "பாடம்"),
        ("ป่า", "ป้า"),
        ("عَلِمَ", "عُلِمَ"),
        ("👍", "👎"),
        ("good 😀", "good 😡"),
        ("\u2764\ufe0f", "\u2639\ufe0f"),
        ("🇫🇷", "🇩🇪"),
        (":)", ":("),
        ("$", "€"),
    ],
)
def test_the_classifier_tells_words_of_any_script_and_emoji_apart(augment, first, second):
    saved("rows.csv", [(first, "happy"), (second, "angry")])
    saved("twice.csv", [(f"{first} {first}", "happy"), (f"{second} {second}", "angry")])
    done = augment("--label-column", "intent", "--test", "twice.csv")
    assert "2 test rows: 100.0% with the variants, and 100.0% with as many copies" in done.err


def test_rows_of_emoji_that_get_no_variant_are_refused_in_words(augment):
    saved("rows.csv", [("👍", 1), ("👎", 0)])
    done = augment("--test", saved("twice.csv", [("👍👍", 1), ("👎👎", 0)]))
    assert done.status == 2
    assert "No text has a variant" in done.err


def test_numbers_are_the_same_labels_in_json_and_csv(augment, bert_tiny):
    rows = [{"text": text, "label": n // 2 * 1.0} for n, (text, _) in enumerate(ROWS)]
    Path("rows.json").write_text(json.dumps(rows))
    test = saved("t.csv", [("my parcel", 0), ("my money", 1)], ("text", "label"))
    written = augment_file("rows.json", "out.json", 2, test=test, model=bert_tiny, change="meaning")
    assert (written.test.rows, written.test.with_copies) == (2, 100)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (("--label-column", "kind"), "it has 'intent'. Name one with --label-column"),
        (("--label-column", "text"), "no column of labels called 'text'"),
        (("--test", "rows.csv"), "Test on other rows"),
        (("--test", "./new/../copy.csv"), "Cannot read"),
        (("--test", "copy.csv"), "All the rows of copy.csv are in the file to augment"),
        (("--test", "lines.txt"), "a column of texts and one of labels"),
        (("--test", "out.csv"), "is the test file"),
    ],
)
def test_a_mistake_is_refused_and_loses_nothing(augment, given, message):
    saved("copy.csv", ROWS)
    Path("lines.txt").write_text("a refund\n")
    before = Path(saved("out.csv", TEST)).read_text()
    done = augment(*given, "--out", "out.csv")
    assert (done.status, Path("out.csv").read_text()) == (2, before)
    assert message in done.err


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (pd.DataFrame({"text": ["a b", "c d"], "label": ["x", "X"]}), "fewer than two"),
        (
            pd.DataFrame({"text": ["a b"], "label": [["x", "y"]]}),
            "row 0, has .* in place of a label",
        ),
        (["a b"], "Leave out column and label_column"),
    ],
)
def test_labels_that_cannot_be_used_are_refused(tiny, texts, message):
    with pytest.raises(BertganError, match=message):
        tiny.augment(texts, label_column="label")


def test_copies_are_spread_over_the_labels():
    rows = [("a", "x"), ("b", "x"), ("c", "y"), ("d", "y")]
    assert sorted(text for text, _ in copies(rows, 6)) == list("aabccd")


def test_the_interval_is_agresti_and_mins():
    rows, variants = [("a", "x"), ("b", "y")], [("c", "x"), ("d", "y")]
    found = usefulness(rows, variants, [("a", "x")] * 80 + [("c", "x"), ("d", "y")] * 9)
    # 9 rows won and none lost: 9/100 ± 1.96 × sqrt((10/100 − 0.09²) / 100)
    assert found.interval == pytest.approx((3.058, 14.942), abs=1e-3)
