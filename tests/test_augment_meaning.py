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


def test_a_word_is_added_but_never_after_a_negation_or_inside_what_is_kept(tiny):
    assert "it is very good" in variants(tiny, "it is good")
    assert all("is good" in each for each in variants(tiny, "it is good", keep="is good"))
    found = variants(tiny, "it is not good")
    assert found
    assert not any(re.search(r"not \w+ (good|great)", each) for each in found)


def test_a_and_an_stay_right(tiny):
    found = variants(tiny, "it is an old story and a good idea", share=0.3)
    assert len(found) > 8
    assert not any(re.search(r"\ba [aeiou]|\ban [^aeiouh]", each) for each in found)


@pytest.mark.parametrize(
    ("text", "closed"),
    [
        ("Who was Hypatia?", "Who was Hypatia, exactly?"),
        ("who is she ?\n", "who is she , then ?\n"),
        ("IT IS HERE", "IT IS HERE, ACTUALLY"),
    ],
)
def test_a_closing_phrase_makes_up_the_number(tiny, text, closed):
    assert closed in variants(tiny, text)
    assert len(variants(tiny, text, 7)) == 7


@pytest.mark.parametrize(
    "text",
    ["it is at https://example.org/a", "it is in the U.S.", "Thank you!", "Das ist in Ordnung."],
)
def test_no_phrase_closes_a_link_an_abbreviation_a_scrap_or_another_language(tiny, text):
    assert not any("," in each for each in variants(tiny, text))


def test_the_command_counts_closing_phrases_and_what_it_withheld(bertgan, bert_tiny, tmp_path):
    (file := tmp_path / "a.txt").write_text("Who was Hypatia?\n42\n")
    done = bertgan("augment", file, "-n", 5, "--model", bert_tiny)
    assert f"no other change fitted: {done.out.count('Hypatia,')}." in done.err
    assert "5 of the 10 variants asked for were withheld" in done.err
