"""With no options, a variant of an English text means what its source does."""

import re
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

import bertgan as package
from bertgan import load
from bertgan.domain.augmenting.lexicon import Lexicon

LINES = (Path(package.__file__).parent / "data/synonyms.txt").read_text("utf-8").splitlines()
OPPOSITES = "good:bad hot:cold love:hate cheap:expensive fast:slow buy:sell easy:hard open:closed"


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, precision="float32")


def variants(model, text, count=100, **options):
    return model.augment(text, count, seed=0, **options)[0]


def test_only_a_synonym_replaces_a_word_unless_the_meaning_may_change(tiny):
    def last_words(**options):
        found = variants(tiny, "I watched the movie", keep="I watched the", **options)
        return {each.split()[-1] for each in found if len(each.split()) == 4}

    assert last_words() == {"film"}
    assert last_words(change="meaning") - {"film"}


def test_the_list_has_regular_forms_and_no_opposites():
    lexicon = Lexicon.read(LINES)
    for word, synonym in ("companies", "firms"), ("tried", "attempted"), ("buying", "purchasing"):
        assert synonym in lexicon.synonyms(word)
    for word, opposite in (pair.split(":") for pair in OPPOSITES.split()):
        assert opposite not in lexicon.synonyms(word)
    assert all(re.fullmatch(r"\[\w+\]|[a-z]+( [a-z]+)+|", line) for line in LINES)


@torch.no_grad()
def test_a_synonym_is_written_only_where_the_model_finds_it_likely(tiny, bert_tiny):
    tokenizer = AutoTokenizer.from_pretrained(bert_tiny)
    inputs = tokenizer("it was a very [MASK] day", return_tensors="pt")
    log_p = AutoModelForMaskedLM.from_pretrained(bert_tiny)(**inputs).logits[0, 5].log_softmax(0)
    of = {word: log_p[number] for word, number in tokenizer.vocab.items()}
    offered = {word for word in Lexicon.read(LINES).synonyms("great") if word in of}
    fitting = {word for word in offered if of[word] - of["great"] / 2 >= -5}
    found = variants(tiny, "it was a very great day", keep=["it was a very", "day"])
    assert set() < fitting < offered
    assert {each.split()[4] for each in found if len(each.split()) == 6} - {"great"} == fitting


def test_a_word_that_the_other_texts_use_is_not_taken_for_a_synonym(tiny):
    text = "I watched the movie"
    assert "I watched the film" in variants(tiny, text)
    assert not any("film" in each for each in variants(tiny, [text, "a film of oil"]))


def test_a_and_an_stay_right(tiny):
    found = variants(tiny, "it is an old story and a great idea", share=0.3)
    assert "excellent" in Lexicon.read(LINES).synonyms("great")
    assert any("great" not in each for each in found)
    assert not any(re.search(r"\ba [aeiou]|\ban [^aeiouh]", each) for each in found)


@pytest.mark.parametrize("text", ["Who was Hypatia?", "who is she ?\n", "IT IS HERE"])
def test_a_text_with_no_synonym_gets_no_variant(tiny, text, caplog):
    assert variants(tiny, text, 7) == []
    assert "Only 0 of the 7 variants asked for were found" in caplog.text
    assert 'change="meaning"' in caplog.text


@pytest.mark.parametrize("change", [(), "meaning"])
def test_every_variant_replaces_a_word_and_adds_none(tiny, change):
    texts = (Path(__file__).parents[1] / "examples/reviews.csv").read_text("utf-8").splitlines()
    lists = tiny.augment(texts, 8, change=change, seed=0)
    pairs = [(text, each) for text, found in zip(texts, lists, strict=True) for each in found]
    assert len(pairs) > 20
    for text, variant in pairs:
        assert variant.lower() != text.lower()
        assert re.sub(r"[\w']+", "w", variant) == re.sub(r"[\w']+", "w", text)


def test_the_command_says_how_few_variants_it_found(bertgan, bert_tiny, tmp_path):
    (file := tmp_path / "a.txt").write_text("I watched the movie\nWho was Hypatia?\n")
    done = bertgan("augment", file, "-n", 5, "--keep", "watched", "--model", bert_tiny)
    assert (done.status, done.out) == (0, "I watched the film\n")
    assert "Only 1 of the 10 variants asked for were found" in done.err
    assert "line 1 has 1, line 2 has 0. Texts with more variants will count for more" in done.err
    assert "--change meaning" in done.err
