"""Variants, from a loaded model and from the command."""

import csv
import io
import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, pipeline

from bertgan import BertganError, augment_file, load
from bertgan.config import configure
from bertgan.requests import Augment
from bertgan.services.augment import variant_lists
from bertgan.services.loaded import LoadedModel
from tests import toys

with (Path(__file__).parents[1] / "benchmarks/augmenting/opinions-tuning.csv").open(
    encoding="utf-8"
) as file:
    OPINIONS = list(csv.DictReader(file))


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, precision="float32")


@pytest.fixture(scope="module")
def toy(toy_bert):
    return load(toy_bert, precision="float32")


@pytest.mark.parametrize(("change", "least"), [((), 0.5), ("meaning", 2.5)])
def test_variants_are_all_different_and_keep_what_is_protected(tiny, change, least):
    rows = [row for row in OPINIONS if row["protected"]]
    lists = tiny.augment([row["text"] for row in rows], 3, share=0.6, change=change, seed=0)
    assert sum(map(len, lists)) > least * len(rows)
    for row, variants in zip(rows, lists, strict=True):
        assert len({text.lower() for text in [row["text"], *variants]}) == 1 + len(variants)
        assert all(span in text for span in row["protected"].split("|") for text in variants)


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (
            "get it at https://example.org/docs/v2.html for $1,299.50 by 10:30",
            r"\w+ \w+ \w+ https://example\.org/docs/v2\.html \w+ \$1,299\.50 by 10:30",
        ),
        (
            "hello {first_name}, your order <b>ships</b> today",
            r"\w+ \{first_name\}, \w+ \w+ <b>\w+</b> \w+",
        ),
        ("great👍 thanks🙏", r"\w+👍 \w+🙏"),
        ("  the\tsoup,  was\ncold! ", r"  \w+\t\w+,  \w+\n\w+! "),
        ("THE SOUP WAS COLD", r"[A-Z]+ [A-Z]+ [A-Z]+ [A-Z]+"),
        ("the [MASK] and [SEP] were cold", r"\w+ \[MASK\] \w+ \[SEP\] \w+ \w+"),
    ],
)
def test_only_words_change(tiny, text, pattern):
    [variants] = tiny.augment(text, 3, share=1, change="meaning", seed=0)
    assert len(variants) == 3
    assert all(re.fullmatch(pattern, variant) for variant in variants), variants


def test_names_numbers_and_negations_change_only_if_allowed(tiny):
    def firsts(text, change="meaning", **options):
        [variants] = tiny.augment(text, 8, share=1, change=change, top_k=50, seed=0, **options)
        return {each.split()[0] for each in variants}

    for word, kind in ("John", "names"), ("three", "numbers"), ("never", "negations"):
        text = f"{word} went to the house"
        assert firsts(text) == {word}
        assert (others := firsts(text, change=kind) - {word})
        assert {each.istitle() for each in others} == {word.istitle()}
    assert firsts("people went to the house") != {"people"}
    assert firsts("people went to the house", keep="People") == {"people"}


@torch.no_grad()
def test_a_new_word_follows_the_models_distribution_given_the_source(toy, toy_bert):
    ids = AutoTokenizer.from_pretrained(toy_bert).encode(
        "b c d [SEP] b [MASK] d", return_tensors="pt"
    )
    logits = AutoModelForMaskedLM.from_pretrained(toy_bert)(ids).logits[0, 6]
    others = "bdefg"  # "a" is a function word, which does not replace another kind
    expected = logits[[toys.BERT_TOKENS.index(word) for word in others]].softmax(0)
    lists = toy.augment(["b c d"] * 1000, keep=["b", "d"], batch_size=500, seed=0)
    found = [variant for [variant] in lists]
    shares = [found.count(f"b {word} d") / 1000 for word in others]
    assert shares == pytest.approx(expected.tolist(), abs=0.05)


def test_a_word_is_not_copied_from_elsewhere_in_the_text(tiny):
    [variants] = tiny.augment(
        "black and white", 10, keep=["black", "and"], change="meaning", top_k=50, seed=0
    )
    [likeliest] = tiny.fill("black and [MASK]", words=["black", "green", "yellow"], top_k=1)
    assert likeliest.gaps == ("black",)
    assert len(variants) > 3
    assert "black and black" not in variants


def test_the_share_is_of_the_texts_words(toy):
    text = "b c d e f g b c d e"
    for share, changed in (0.01, 1), (0.3, 3):
        [variants] = toy.augment(text, 5, share=share, seed=0)
        assert {sum(map(str.__ne__, text, variant)) for variant in variants} == {changed}


def test_a_lone_variant_has_its_share_though_the_words_are_too_near_for_one_pass(tiny):
    text = "the painting was lost for more than a hundred years"
    lists = tiny.augment([text] * 10, share=0.2, change="meaning", seed=0)
    for [variant] in lists:
        pairs = zip(text.split(), variant.split(), strict=True)
        assert [old for old, new in pairs if old != new] == ["painting", "lost"]


def test_a_word_of_several_pieces_is_replaced_whole(tiny, bert_tiny):
    tokenizer = AutoTokenizer.from_pretrained(bert_tiny)
    [variants] = tiny.augment("the kayaks were red", 3, keep=["the", "were red"], change="meaning")
    assert len(tokenizer.tokenize("kayaks")) > 1
    assert {len(tokenizer.tokenize(variant)) for variant in variants} == {4}


def test_a_text_longer_than_the_model_reads_is_changed_all_along(toy):
    text = " ".join("bcdefg" * 10)
    [[variant]] = toy.augment(text, share=0.4, seed=0)
    assert len(variant) == len(text)
    assert all(variant[n : n + 30] != text[n : n + 30] for n in range(0, len(text), 30))


def test_variants_depend_on_the_seed_and_not_on_the_batch(toy):
    texts = toys.sentences(30)
    first = toy.augment(texts, 2, seed=1, batch_size=1)
    assert toy.augment(texts, 2, seed=1, batch_size=64) == first
    assert toy.augment(texts, 2, seed=2) != first
    assert toy.augment(texts, 2) != toy.augment(texts, 2)


def test_texts_with_too_few_variants_are_named(toy, caplog):
    lists = toy.augment(["b c d e", "42 {x}", ""], 2, seed=0)
    assert list(map(len, lists)) == [2, 0, 0]
    assert "Only 2 of the 6 variants asked for were found" in caplog.text
    assert "texts[1] has 0, texts[2] has 0" in caplog.text


def test_a_check_keeps_only_variants_with_their_sources_label(toy, toy_classifier):
    judge, texts = pipeline("text-classification", str(toy_classifier)), toys.sentences(60)

    def lead(text):
        logits = {e["label"]: e["score"] for e in judge(text, top_k=None, function_to_apply="none")}
        return logits["LABEL_1"] - logits["LABEL_0"]

    def pairs(**options):
        lists = zip(texts, toy.augment(texts, 3, seed=0, **options), strict=True)
        return [(text, each) for text, found in lists for each in found]

    assert any(lead(each) / lead(text) < 0 for text, each in pairs())
    checked = pairs(check=toy_classifier)
    assert len(checked) > 30
    for text, each in checked:
        shared = " ".join(a for a, b in zip(text.split(), each.split(), strict=True) if a == b)
        assert min(lead(each) / lead(text), lead(shared) / lead(text)) >= 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"share": 0}, "greater than 0"),
        ({"share": float("nan")}, "a finite number"),
        ({"change": "verbs"}, "'names', 'numbers', 'negations', 'questions' or 'meaning'"),
        ({"count": 0}, "count"),
    ],
)
def test_a_wrong_argument_is_refused(toy, options, message):
    with pytest.raises(BertganError, match=message):
        toy.augment("b c d", **options)


def test_a_model_that_labels_nothing_is_refused_as_a_check(toy, toy_bert):
    with pytest.raises(BertganError, match="does not label whole texts"):
        toy.augment("b c d", check=toy_bert)


def test_memory_does_not_grow_with_the_number_of_texts(toy_bert):
    model = LoadedModel(configure({"model": toy_bert, "device": "cpu"}))
    request = Augment(share=0.2, batch_size=8)

    def peak(count):
        texts = ["b c d e f"] * count
        tracemalloc.start()
        try:
            assert sum(map(len, variant_lists(model, texts, request))) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(8)
    assert peak(1024) < 1.5 * peak(128)


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.csv", ";"), ("a.tsv", "\t")])
def test_a_table_comes_out_with_every_column(bertgan, bert_tiny, tmp_path, name, separator):
    rows = [
        ["id", "review", "note"],
        ["007", 'the soup was "cold", and late', "=1+1"],
        ["008", "42", ""],
        ["009", "+ we liked the small room", "NA"],
    ]
    with (tmp_path / name).open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    options = "--column", "review", "-n", 2, "--model", bert_tiny, "--change", "meaning"
    done = bertgan("augment", tmp_path / name, *options)
    header, *found = csv.reader(io.StringIO(done.out), delimiter=separator)
    assert header == rows[0]
    assert [row[::2] for row in found] == [["007", "'=1+1"]] * 2 + [["009", "NA"]] * 2
    assert all(re.fullmatch(r'\w+ \w+ \w+ "\w+", \w+ \w+', row[1]) for row in found[:2])
    assert all(row[1].startswith("+ ") for row in found[2:])
    assert "so as not to run as formulas: 2." in done.err
    assert "line 3 has 0" in done.err


def test_the_command_gives_what_the_loaded_model_does(bertgan, bert_tiny, tiny, tmp_path):
    row = {"id": 1, "text": "it was a very great day", "tags": [None, 1.5]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    options = "--model", bert_tiny, "-n", 3, "--seed", 4, "--precision", "float32"
    done = bertgan("augment", tmp_path / "a.jsonl", "--out", tmp_path / "b.jsonl", *options)
    assert "Wrote 3 variants" in done.err
    found = list(map(json.loads, (tmp_path / "b.jsonl").read_text().splitlines()))
    assert found == [row | {"text": text} for text in tiny.augment(row["text"], 3, seed=4)[0]]


def test_a_refusal_leaves_an_earlier_output_whole(bertgan, toy_bert, tmp_path):
    (tmp_path / "a.txt").write_text("b c d")
    (tmp_path / "b.txt").write_text("earlier")
    options = "--out", tmp_path / "b.txt", "--model", toy_bert, "--check", toy_bert
    assert bertgan("augment", tmp_path / "a.txt", *options).status != 0
    assert (tmp_path / "b.txt").read_text() == "earlier"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "b.txt"]


@pytest.mark.parametrize(
    ("text", "keep", "stays"),
    [
        ("the chef\u2019s special was lovely", "chef's special", "chef\u2019s special"),
        ("the cafe\u0301 menu was very good", "Caf\u00e9 menu", "cafe\u0301 menu"),
        ("it doesn\u00b4t look very good", (), "doesn\u00b4t"),
        ("it doesn\u02bct look very good", (), "doesn\u02bct"),
        ("Who was in the movie?", (), "Who "),
        ("tell me how far it is to the movie", (), "how far"),
        ("Is the movie good?", (), "Is "),
    ],
)
@pytest.mark.parametrize("change", [(), "meaning"])
def test_what_must_stay_does_however_it_is_typed(tiny, text, keep, stays, change):
    [variants] = tiny.augment(text, 8, share=1, keep=keep, change=change, seed=0)
    assert variants
    assert all(stays in variant for variant in variants)


def test_keep_matches_whole_words(tiny):
    assert tiny.augment("scary cards", 3, keep="car", seed=0) == tiny.augment(
        "scary cards", 3, seed=0
    )


@pytest.mark.parametrize(
    "answer",
    [
        lambda n: f"{n} of them",
        int,
        float,
        lambda n: np.eye(9)[n],
        lambda n: np.eye(9, dtype=int)[n],
    ],
)
def test_a_function_is_a_check(toy, answer):
    texts = toys.sentences(20)

    def counts(**check):
        lists = zip(texts, toy.augment(texts, 3, seed=0, **check), strict=True)
        return {each.count("b") - text.count("b") for text, found in lists for each in found}

    assert counts() > {0}
    assert counts(check=lambda texts: [answer(text.count("b")) for text in texts]) == {0}


@pytest.mark.parametrize(
    "check", [lambda texts: "b", lambda texts: [{"label": 1}] * len(texts), dict.fromkeys, len]
)
def test_a_function_that_gives_no_label_for_each_text_is_refused(toy, check):
    with pytest.raises(BertganError, match="a label for each"):
        toy.augment("b c d", check=check)


def test_what_only_some_rows_quote_of_their_texts_stays(bert_tiny, tmp_path):
    text = "please book a quiet table near the window"
    rows = [{"text": text, "answers": [each]} for each in ("Quiet table", "yes", text)]
    (file := tmp_path / "in.json").write_text(json.dumps(rows))
    augment_file(file, out := tmp_path / "out.json", 4, model=bert_tiny, share=1, change="meaning")
    kept = ["quiet table" in row["text"] for row in json.loads(out.read_text())]
    assert len(kept) == 12
    assert (all(kept[:4]), all(kept[4:8]), all(kept[8:])) == (True, False, False)


def test_an_excluded_word_or_phrase_is_never_written(toy):
    def found(text, **options):
        return set(toy.augment(text, 20, keep=["b", "d"], temperature=9, seed=0, **options)[0])

    assert found("b c d") == {"b e d", "b f d", "b g d", "b b d", "b d d"}
    assert found("b c d", exclude=["\u00c9", "b f", "g d"]) == {"b b d", "b d d"}
    # The text's own words stay, as they do around a gap of fill.
    assert found("b c d", exclude=["b", "d"]) == {"b e d", "b f d", "b g d"}
