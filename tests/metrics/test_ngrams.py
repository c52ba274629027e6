import unicodedata
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu, sentence_bleu
from nltk.util import ngrams

from bertgan.adapters.metrics.copying import Copying
from bertgan.adapters.metrics.ngrams import NgramMetric


def measure(samples, references=None, **options):
    return NgramMetric({"ref": references} if references else {}, **options).measure(samples)


def corpora(alphabet, least):
    return st.lists(st.lists(st.sampled_from(alphabet), max_size=9), min_size=least, max_size=7)


def joined(sentences):
    return [" ".join(words) for words in sentences]


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(corpora("abc", 2), corpora("abd", 1), st.integers(1, 5))
def test_bleu_and_self_bleu_agree_with_nltk(samples, references, order):
    values = measure(joined(samples), joined(references), bleu_order=order).values
    others = [samples[:i] + samples[i + 1 :] for i in range(len(samples))]
    for name, against in ("bleu/ref", [references] * len(samples)), ("self_bleu", others):
        expected = 100 * corpus_bleu(against, samples, [1 / order] * order)
        assert values[name] == pytest.approx(expected, abs=1e-9)


@given(corpora("abc", 2), st.integers(1, 5))
def test_texygens_self_bleu_is_the_mean_of_nltks_smoothed_sentence_scores(samples, order):
    weights, smooth = [1 / order] * order, SmoothingFunction().method1
    each = [
        sentence_bleu(samples[:i] + samples[i + 1 :], sample, weights, smooth)
        for i, sample in enumerate(samples)
    ]
    values = measure(joined(samples), bleu_order=order).values
    assert values["self_bleu_texygen"] == pytest.approx(100 * sum(each) / len(each), abs=1e-9)


@given(corpora("abc", 1), corpora("abd", 1), st.integers(1, 5))
def test_texygens_bleu_is_the_mean_of_nltks_smoothed_sentence_scores(samples, references, order):
    weights, smooth = [1 / order] * order, SmoothingFunction().method1
    each = [sentence_bleu(references, sample, weights, smooth) for sample in samples]
    values = measure(joined(samples), joined(references), bleu_order=order).values
    assert values["bleu_texygen/ref"] == pytest.approx(100 * sum(each) / len(each), abs=1e-9)


@given(corpora("abc", 1), corpora("abd", 1), st.integers(1, 4))
def test_unique_ngrams_agree_with_counting_nltks_ngrams(samples, references, n):
    values = measure(joined(samples), joined(references)).values
    counts = Counter(gram for words in samples for gram in ngrams(words, n))
    known = {gram for words in references for gram in ngrams(words, n)}
    unique = {"ref": len(counts.keys() - known), "self": [*counts.values()].count(1)}
    for name, count in unique.items():
        expected = pytest.approx(100 * count / counts.total()) if counts else None
        assert values[f"unique{n}/{name}"] == expected


def test_self_bleu_is_pooled_and_nothing_is_left_from_the_last_call():
    metric = NgramMetric({})
    first = metric.measure(["a b c d e", "a b c d f", "g h i j"])
    assert first.values["self_bleu"] == pytest.approx(46.52, abs=0.005)
    assert first.values["self_bleu_texygen"] == pytest.approx(44.58, abs=0.005)
    assert metric.measure(["p q r s t"] * 2).values["self_bleu"] == pytest.approx(100)


def test_one_match_in_two_samples_is_bleu_50():
    scores = measure(["red fox runs home", "old owl sits still"], ["red fox runs home"])
    assert scores.values["bleu/ref"] == pytest.approx(50)


@pytest.mark.parametrize("count", [1, 5, 6000])
def test_every_reference_is_used_and_counted(count):
    scores = measure(["p q r s"], [f"w{n} x y z" for n in range(count - 1)] + ["p q r s"])
    assert scores.values["bleu/ref"] == pytest.approx(100)
    assert f"|refs:{count}|" in scores.signatures["bleu/ref"]


def test_a_text_shorter_than_the_order():
    scores = measure(["cold tea"], ["cold tea"])
    assert scores.values["bleu/ref"] == 0
    assert any("bleu/ref is 0 because no 3-gram" in warning for warning in scores.warnings)
    assert scores.values["unique4/ref"] is scores.values["unique4/self"] is None
    assert measure(["cold tea"], ["cold tea"], bleu_order=2).values["bleu/ref"] == pytest.approx(
        100
    )


def test_one_sample_has_no_self_bleu():
    scores = measure(["a b c d e"])
    assert scores.values["self_bleu"] is None
    assert scores.warnings == ["self_bleu is undefined: it needs at least two samples."]


def test_copies_of_one_line_are_a_collapse():
    scores = measure(["we all say the same"] * 20)
    assert scores.values["self_bleu"] == pytest.approx(100)
    assert [scores.values[f"unique{n}/self"] for n in range(1, 5)] == [0] * 4
    assert any("collapsed" in warning for warning in scores.warnings)


def test_text_without_spaces_gets_a_warning_and_not_a_bare_zero():
    scores = measure(["今天早上下雨了"], ["今天早上下雪了"])
    assert scores.values["bleu/ref"] == 0
    assert any("no spaces" in warning for warning in scores.warnings)


def test_text_without_spaces_is_scored_by_characters():
    scores = measure(["今天早上下雨了"], ["今天早上下雪了"], tokens="characters")
    assert scores.values["bleu/ref"] == pytest.approx(64.35, abs=0.005)
    assert "tok:characters" in scores.signatures["bleu/ref"]


def test_unlike_spacing_gets_a_warning_and_a_cure():
    texts = ["No, I don't know."] * 2, ["no , i don ' t know ."]
    assert any('tokens="punctuation"' in warning for warning in measure(*texts).warnings)
    cured = measure(*texts, tokens="punctuation")
    assert cured.values["bleu/ref"] == pytest.approx(100)
    assert not any("tokens=" in warning for warning in cured.warnings)


def test_case_is_ignored_unless_asked_for():
    assert measure(["A B C D"], ["a b c d"]).values["bleu/ref"] == pytest.approx(100)
    assert measure(["A B C D"], ["a b c d"], cased=True).values["bleu/ref"] == 0


def test_every_score_has_a_signature_that_changes_with_what_it_depends_on():
    variants = [
        measure(["a b"], ["a b"]),
        measure(["a b"], ["a c"]),
        measure(["a b"] * 2, ["a b"]),
        measure(["a b"], ["a b"], cased=True),
        measure(["a b"], ["a b"], bleu_order=2),
    ]
    assert all(scores.signatures.keys() == scores.values.keys() for scores in variants)
    assert len({scores.signatures["bleu/ref"] for scores in variants}) == len(variants)


@pytest.mark.parametrize("tokens", ["space", "punctuation", "characters"])
def test_an_accent_counts_the_same_as_one_character_or_two(tokens):
    composed = "où est passé le vieux théâtre de la rue"
    apart = unicodedata.normalize("NFD", composed)
    assert measure([apart], [composed], tokens=tokens).values["bleu/ref"] == pytest.approx(100)
    assert Copying([apart], tokens=tokens).measure([composed]).values == {"copied8": 100}


@pytest.mark.parametrize(
    ("text", "warned"),
    [
        ("あしたはあねとこうえんへいきます。", True),
        ("あしたはあめだから、いえでほんをよみます。", True),
        ("พรุ่งนี้ฉันจะไปตลาด แล้วกลับบ้านตอนเย็น", True),
        ("あした は あね と こうえん へ いきます 。", False),
        ("明天我和姐姐去公园。", False),
        ("Unbelievable!", False),
    ],
)
def test_phrases_that_punctuation_does_not_split_get_the_advice_of_characters(text, warned):
    warnings = measure([text], [text], tokens="punctuation").warnings
    assert any('tokens="characters"' in warning for warning in warnings) == warned


@pytest.mark.parametrize(("reference", "warned"), [("we can't", True), ("we can", False)])
def test_unlike_apostrophes_get_a_warning(reference, warned):
    warnings = measure(["we can\u2019t"], [reference]).warnings
    assert any("apostrophes" in warning for warning in warnings) == warned
