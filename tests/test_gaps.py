"""Gaps of unknown length, gaps picked at random, and gaps that cannot be filled."""

import re

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, BertTokenizer

from bertgan import BertganError, fill, load
from tests import toys

MULTILINGUAL = "google-bert/bert-base-multilingual-cased"
JAPANESE = "きのうはともだちとえいがをみました"


@pytest.fixture(scope="module")
def toy(toy_bert):
    return load(toy_bert, precision="float32")


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, precision="float32")


def sizes(fills, gap=0):
    return [len(each.gaps[gap].split()) for each in fills]


@torch.no_grad()
def test_a_length_is_drawn_by_how_well_the_gaps_neighbours_fit(toy, toy_bert):
    model = AutoModelForMaskedLM.from_pretrained(toy_bert)
    tokenizer = AutoTokenizer.from_pretrained(toy_bert)

    def log_prob(text, site, word):
        logits = model(tokenizer.encode(text, return_tensors="pt")).logits[0, site]
        return logits.log_softmax(0)[toys.BERT_TOKENS.index(word)]

    fits = [
        log_prob(f"a [MASK] {gap} c d", 2, "b") + log_prob(f"a b {gap} [MASK] d", 3 + size, "c")
        for size in (1, 2, 3)
        for gap in ["[MASK] " * size]
    ]
    expected = torch.stack(fits).softmax(0)
    drawn = sizes(toy.fill(["a b [MASK:1-3] c d"] * 1000, batch_size=1000, seed=0))
    assert [drawn.count(n) / 1000 for n in (1, 2, 3)] == pytest.approx(expected.tolist(), abs=0.05)
    assert sizes(toy.fill(["a b [MASK:1-3] c d"] * 3, top_k=1)) == [1 + expected.argmax()] * 3


def test_each_range_keeps_within_its_limits_at_any_batch_size(toy):
    text = "[MASK:2-3] a [MASK] b [MASK:1-2][MASK:2]"
    fills = toy.fill(text, 60, seed=0, temperature=5)
    assert [set(sizes(fills, gap)) for gap in range(3)] == [{2, 3}, {1}, {3, 4}]
    again = toy.fill(text, 60, seed=0, temperature=5, batch_size=7)
    assert [each.text for each in again] == [each.text for each in fills]
    assert set(sizes(toy.fill("[MASK:1-3]", 40, seed=0))) == {1, 2, 3}


@pytest.mark.parametrize(
    "gap", ["[MASK:0]", "[MASK:9999999]", "[MASK:x]", "[MASK:3-1]", "[MASK:]", "[MASK:99]"]
)
def test_a_gap_that_cannot_be_filled_is_refused_by_name(toy, gap):
    with pytest.raises(BertganError, match=re.escape(gap)):
        toy.fill(f"a {gap} b [MASK].")


def test_a_range_must_fit_the_model_at_its_longest(toy):
    assert len(toy.fill("a [MASK:1-13]")) == 1
    with pytest.raises(BertganError, match=r"15 tokens.*holds 14.*\[MASK:1-14\]"):
        toy.fill("a [MASK:1-14]")


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        (
            "Get it at https://example.org/docs/v2.html for $1,299.50 by 10:30",
            r"\w+ \w+ \w+ https://example\.org/docs/v2\.html \w+ \$1,299\.50 \w+ 10:30",
        ),
        (
            "Hello {first_name}, your order <b>ships</b> today",
            r"\w+ \{first_name\}, \w+ \w+ <b>\w+</b> \w+",
        ),
        ("great👍 thanks🙏", r"\w+👍 \w+🙏"),
    ],
)
def test_a_share_masks_only_words(tiny, text, pattern):
    fills = tiny.fill(text, 4, mask_share=1, seed=0)
    assert all(re.fullmatch(pattern, each.text) and each.text != text for each in fills)


def test_a_script_without_spaces_is_masked_by_the_token(tmp_path):
    tokens = [*toys.BERT_TOKENS[:5], "き", *(f"##{kana}" for kana in "のうはとえも")]
    toys.save_bert(tmp_path)
    (tmp_path / "vocab.txt").unlink()
    BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained(tmp_path)
    model, text = load(tmp_path), "きのうはともえのうはとも"
    for each in model.fill(text, 5, mask_share=0.25, seed=0):
        assert (len(each.gaps), len(each.text)) == (3, len(text))
    for variant in model.augment(text, 5, share=0.25, seed=0)[0]:
        assert 1 <= sum(map(str.__ne__, text, variant)) <= 3


def test_the_coldest_temperature_gives_the_likeliest_tokens(tiny):
    [cold], [greedy] = (
        tiny.fill("It was [MASK:2] today.", seed=0, **how)
        for how in ({"temperature": 1e-45}, {"top_k": 1})
    )
    assert cold.text == greedy.text


def test_a_batch_that_cannot_fit_in_memory_is_refused(bert_tiny):
    with pytest.raises(BertganError, match="Lower the batch size"):
        fill("a [MASK].", 100_000, model=bert_tiny, batch_size=100_000, device="cpu")


@pytest.mark.large
def test_multilingual_bert_on_hindi_and_japanese():
    model = load(MULTILINGUAL, precision="float32")
    assert model.fill("वह लड़कि[MASK] के साथ है।", top_k=1)[0].text == "वह लड़कियों के साथ है।"
    for each in model.fill(JAPANESE, 8, mask_share=0.15, seed=0):
        assert len(each.gaps) == 2
        assert len(each.text) - sum(map(len, each.gaps)) >= 0.6 * len(JAPANESE)
