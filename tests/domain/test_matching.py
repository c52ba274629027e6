"""Texts are the same whatever their apostrophes, case and Unicode form."""

import hashlib

import pytest
from tokenizers.pre_tokenizers import ByteLevel
from transformers import RobertaTokenizer

from bertgan import score
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain.layout import framed
from bertgan.domain.steering.excluding import Excluded
from bertgan.domain.text import protected
from bertgan.domain.text.holdout import fingerprint
from bertgan.domain.text.matching import Phrases, duplicate_key
from bertgan.domain.text.words import word_spans

APOSTROPHES = "'\u2019\u2018\u00b4\u02bc\u2032\uff07`"


def found(phrases, text):
    return [text[start:stop] for start, stop in Phrases(phrases).spans(text)]


@pytest.mark.parametrize("mark", APOSTROPHES)
def test_every_apostrophe_is_the_same(mark):
    plain, typed = "it doesn't work at all", f"It doesn{mark}t work at all"
    assert found(["doesn't"], typed) == [f"doesn{mark}t"]
    assert found([f"doesn{mark}t"], plain) == ["doesn't"]
    assert list(protected.negations(typed)) == [(3, 10)]
    assert (3, 10) in word_spans(typed)
    assert fingerprint(typed) == fingerprint(plain)
    assert score([f"{typed}, no"], training=[f"{plain}, no"]).scores["copied8"] == 100


@pytest.mark.parametrize("mark", APOSTROPHES)
def test_an_apostrophe_is_read_where_a_model_has_only_its_bytes(mark, tmp_path):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    RobertaTokenizer({token: n for n, token in enumerate(tokens)}, []).save_pretrained(tmp_path)
    tokenizer = MaskedLMTokenizer(tmp_path, len(tokens))
    row = framed(tokenizer.vocabulary, *tokenizer.encode([f"I don{mark}t go"]))
    excluded = Excluded(Phrases(["don't go"]), tokenizer, tokenizer.surfaces)
    assert excluded.sites(row) == [range(3, 10 + len(mark.encode()))]


@pytest.mark.parametrize(
    ("plain", "typed"),
    [
        *(("I can't go", f"I can{mark}t go") for mark in APOSTROPHES),
        ('say "no" now', "say \u201cno\u201d now"),
        ('say "no" now', "say \u00ab\u00a0no\u00a0\u00bb now"),
        ('say "no" now', "say \u201eno\u201c now"),
        ('say "no" now', "say `` no '' now"),
        ("well... no", "well\u2026 no"),
        ("well... no", "well . . . no"),
        *(("top-up", f"top{dash}up") for dash in "\u2010\u2011\u2013\u2014\u2212\uff0d"),
        ("yes -- no", "yes\u2014no"),
        ("my card", " my\u00a0\tcard\n"),
        ("my card", "\ufeffmy\u200b ca\u00adrd"),
        ("my card", "My card?!"),
        ("STRASSE", "Stra\u00dfe"),
        ("caf\u00e9", "CAFE\u0301"),
        ("find 1", "\ufb01nd \uff11"),
        ("\u2764", "\u2764\ufe0f"),
    ],
)
def test_a_duplicate_is_found_however_it_is_typed(plain, typed):
    assert duplicate_key(plain) == duplicate_key(typed)


def test_different_texts_are_not_duplicates():
    texts = ["किताब", "कुतुब", "👍", "👎", "ok :)", "ok :(", "?", "!", "3.5", "35", "-35"]
    texts += ["we're", "were", "C#", "C", "caf\u00e9", "cafe"]
    assert len(set(map(duplicate_key, texts))) == len(texts)


def test_the_thesiss_tokens_keep_apostrophes_apart():
    scores = score(["don\u2019t go"], ["don't go"], tokens="space").scores
    assert scores["unique1/reference"] == 50


def test_accents_match_in_either_form_and_quotes_in_any():
    assert found(["Zo\u00eb"], "ZOE\u0308 met zoe") == ["ZOE\u0308"]
    assert found(["\u1112\u1161\u11ab"], "a \ud55c b") == ["\ud55c"]
    assert (
        fingerprint('"Caf\u00e9"') == fingerprint("\u201ccafe\u0301\u201d") != fingerprint('"Cafe"')
    )
    assert list(protected.negations("na\u0303o")) == [(0, 4)]


@pytest.mark.parametrize("text", ["Don't go, ``Sam''.", "Die Straße ist schön.", "今天\uff0c很冷"])
def test_a_plain_texts_fingerprint_is_the_one_that_runs_have_stored(text):
    stored = hashlib.sha256(text.lower().replace(" ", "").encode()).hexdigest()[:12]
    assert fingerprint(text) == stored


@pytest.mark.parametrize(
    ("phrase", "text", "expected"),
    [
        ("car", "scary cards, a Car", ["Car"]),
        ("ice cream", "nice cream, ice creams, ice-cream, ice  cream", ["ice-cream", "ice  cream"]),
        ("a a", "a a a", ["a a", "a a"]),
        ("user_id", "user _ id, user id", ["user _ id"]),
        ("लड़क", "लड़की लड़क", ["लड़क"]),
        ("天气", "今天天气很好", ["天气"]),
        ("-", "a-b", ["-"]),
    ],
)
def test_only_whole_words_match(phrase, text, expected):
    assert found([phrase], text) == expected
