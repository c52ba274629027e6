"""Words to include, to exclude and to choose among, through the public interface."""

import re

import pytest

from bertgan import BertganError, load

ODD = ["C++", "user_id", "Zoë", "C#", ".NET", "don\u2019t", "New York", "€5"]


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, device="cpu")


@pytest.fixture(scope="module")
def encoder(toy_encoder):
    return load(toy_encoder, device="cpu")


def has(word, text):
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


@pytest.mark.parametrize("word", ODD)
def test_an_included_word_is_written_as_it_was_given(tiny, word):
    fills = tiny.fill("I wrote it in [MASK:4-5] today.", 4, include=word, seed=0)
    assert all(each.text == f"I wrote it in {each.gaps[0]} today." for each in fills)
    texts = tiny.generate(3, length=8, steps=5, prefix="Élan is", include=word, seed=0)
    assert all(has(word, text) for text in [*texts, *(each.gaps[0] for each in fills)])
    assert all(text.startswith("Élan is") for text in texts)


def test_words_with_the_same_tokens_each_keep_their_spelling(tiny):
    for each in tiny.fill("apple, [MASK] and [MASK]", 3, include=["Apple", "APPLE"], seed=0):
        assert sorted(each.gaps) == ["APPLE", "Apple"]


@pytest.mark.parametrize("way", [{"candidates": 1}, {"candidates": 2}, {"sampler": "ancestral"}])
def test_a_guide_reads_included_words_as_they_were_given(tiny, way):
    seen = []

    def guide(texts):
        seen.extend(texts)
        return [0] * len(texts)

    texts = tiny.generate(2, length=7, steps=10, include="C++", guide=guide, seed=0, **way)
    assert all("C++" in text for text in [*seen, *texts])


def test_a_listed_word_is_written_as_it_was_given(tiny):
    fills = tiny.fill("She lives in [MASK].", 8, words=["Paris", "Zürich"], temperature=9, seed=0)
    assert {each.gaps[0] for each in fills} == {"Paris", "Zürich"}


def test_included_words_never_spell_an_excluded_phrase(tiny):
    wishes = {"include": ["ice", "cream"], "exclude": "ice cream", "seed": 0}
    texts = [each.text for each in tiny.fill("We ordered [MASK:2-4] for dessert.", 12, **wishes)]
    for text in texts + tiny.generate(12, length=(2, 4), steps=5, **wishes):
        assert (has("ice", text), has("cream", text)) == (True, True)
        assert not re.search(r"\bice[ -]cream\b", text)


def test_the_only_order_that_is_left_is_found(encoder):
    wishes = {"include": ["b", "c", "e"], "exclude": ["d b", "d c", "e b"], "seed": 0}
    assert {each.text for each in encoder.fill("d [MASK:3]", 8, **wishes)} == {"d e c b"}
    assert set(encoder.generate(8, prefix="d", length=3, **wishes)) == {"d e c b"}


def test_words_that_must_stand_apart_get_a_length_that_lets_them(encoder):
    wishes = {"include": ["b", "c"], "exclude": ["b c", "c b"], "seed": 0}
    texts = [each.text for each in encoder.fill("[MASK:2-3]", 8, **wishes)]
    for text in texts + encoder.generate(8, length=(2, 3), **wishes):
        assert re.fullmatch(r"b\b.+\bc|c\b.+\bb", text)
        assert text not in ("b c", "c b")
    with pytest.raises(BertganError, match="excluded phrase"):
        encoder.fill("[MASK:2]", **wishes)
    with pytest.raises(BertganError, match="excluded phrase"):
        encoder.generate(length=2, **wishes)


@pytest.mark.parametrize("mark", "'\u2019\u00b4")
def test_an_excluded_word_is_found_with_any_apostrophe(tiny, mark):
    def gaps(**wishes):
        return {each.gaps[0] for each in tiny.fill("i [MASK]'t know", 8, seed=0, **wishes)}

    assert "don" in gaps()
    assert "don" not in gaps(exclude=f"DON{mark}T")


@pytest.mark.parametrize(
    ("wishes", "message"),
    [
        ({"words": ["hot"], "include": "cold"}, "'cold' is to be included"),
        ({"words": ["hot"], "include": "hot dog"}, "'hot dog' is to be included"),
        ({"words": ["hot"], "exclude": "HOT"}, "Every word that could be drawn is excluded"),
        ({"include": "don't", "exclude": "don\u2019t"}, "both included and excluded"),
        ({"include": "ice cream", "exclude": "cream"}, "both included and excluded"),
    ],
)
def test_a_contradiction_is_refused(tiny, wishes, message):
    with pytest.raises(BertganError, match=message):
        tiny.fill("It was [MASK:3].", **wishes)


def test_an_included_phrase_may_be_made_of_listed_words(tiny):
    [fill] = tiny.fill("It was [MASK:2].", words=["Hot", "dog"], include="hot dog")
    assert fill.gaps == ("hot dog",)


def test_a_thousand_words_are_all_excluded(tiny, bert_tiny):
    tokens = (bert_tiny / "vocab.txt").read_text("utf-8").split()
    common = [word for word in tokens[1996:3200] if word.isalpha()][:1000]
    texts = tiny.generate(4, length=8, steps=10, exclude=common, seed=0)
    assert set(common).isdisjoint(re.findall(r"[^\W_]+", " ".join(texts)))
