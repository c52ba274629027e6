"""A text's fills are all different, and there are as many as were asked for if that many exist."""

import re
from collections import Counter
from itertools import permutations, product

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer, pipeline

from bertgan import load

FRANCE = "The capital of France is [MASK]."
#: At this temperature every independent draw gives the same fill.
COLD = {"temperature": 1e-9, "seed": 0}


@pytest.fixture(scope="module")
def toy(toy_bert):
    return load(toy_bert, precision="float32")


@pytest.fixture(scope="module")
def tiny(bert_tiny):
    return load(bert_tiny, precision="float32")


def gaps(fills):
    return ["|".join(each.gaps) for each in fills]


def test_the_command_gives_five_different_fills(bertgan, bert_tiny):
    done = bertgan("fill", FRANCE, "-n", 5, "--model", bert_tiny)
    assert len(set(done.out.splitlines())) == len(done.out.splitlines()) == 5
    assert "Warning" not in done.err


def test_the_coldest_fills_are_the_pipelines_likeliest_even_beyond_the_default_top_k(
    tiny, bert_tiny
):
    expected = pipeline("fill-mask", str(bert_tiny))(FRANCE, top_k=30)
    fills = tiny.fill(FRANCE, 30, **COLD)
    assert gaps(fills) == [each["token_str"] for each in expected]
    log_probs = np.log([each["score"] for each in expected])
    assert [each.log_prob for each in fills] == pytest.approx(log_probs, abs=1e-3)


@torch.no_grad()
def test_one_gap_is_sampled_without_replacement(toy, toy_bert):
    ids = AutoTokenizer.from_pretrained(toy_bert).encode("a [MASK] b", return_tensors="pt")
    p = AutoModelForMaskedLM.from_pretrained(toy_bert)(ids).logits[0, 2, 5:].softmax(0).tolist()
    seconds = Counter(gaps(toy.fill(["a [MASK] b"] * 1500, 2, batch_size=1000, seed=0))[1::2])
    for second, word in enumerate("abcdefg"):
        share = sum(p[first] * p[second] / (1 - p[first]) for first in set(range(7)) - {second})
        assert seconds[word] / 1500 == pytest.approx(share, abs=0.04)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("It was [MASK] and [MASK].", {}),
        ("It was [MASK:3].", {}),
        ("It was [MASK:1-3].", {}),
        ("She was walk[MASK] home.", {}),
        ("It was cold.", {"mask_share": 0.3}),
        ("It was [MASK:2].", {"include": "cold"}),
    ],
)
def test_any_kind_of_gap_gets_different_fills_in_any_batch(tiny, text, options, caplog):
    one, many = (
        [each.text for each in tiny.fill([text, text], 12, batch_size=n, **options, **COLD)]
        for n in (5, 64)
    )
    assert one == many
    assert (len(one), len(set(one[:12])), len(set(one[12:]))) == (24, 12, 12)
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a [MASK]", {}, "abcdefg"),
        ("a [MASK]", {"exclude": ["c", "a d"]}, "abefg"),
        ("[MASK] a [MASK] a [MASK]", {"words": ["b", "c"]}, map("|".join, product("bc", repeat=3))),
        ("a [MASK:1-2]", {"words": ["b", "c"]}, ["b", "c", "b b", "b c", "c b", "c c"]),
        ("a [MASK:3]", {"include": ["b", "c", "d"]}, map(" ".join, permutations("bcd"))),
    ],
)
def test_every_fill_is_found_if_there_are_too_few(toy, text, options, expected, caplog):
    expected = sorted(expected)
    assert sorted(gaps(toy.fill(text, 10, **options, **COLD))) == expected
    assert f"fewer than 10 different fills: text 1 has {len(expected)}." in caplog.text


def test_a_top_k_that_was_given_is_kept_to(bertgan, bert_tiny):
    done = bertgan("fill", FRANCE, "-n", 5, "--top-k", 3, "--model", bert_tiny)
    assert (done.status, len(set(done.out.splitlines())), done.out.count("\n")) == (0, 3, 3)
    assert "text 1 has 3. For more, give a higher --top-k" in done.err


def test_a_guide_chooses_among_the_new_fills_and_can_forbid_them(toy):
    def guide(texts):
        return [{"f": 200, "g": 100}.get(text[-1], 0) for text in texts]

    def strict(texts):
        return [0 if text[-1] in "fg" else -np.inf for text in texts]

    options = {"temperature": 9, "candidates": 100, "seed": 0}
    assert gaps(toy.fill("a [MASK]", 2, guide=guide, **options)) == ["f", "g"]
    assert sorted(gaps(toy.fill("a [MASK]", 5, guide=strict, **options))) == ["f", "g"]


def test_new_fills_keep_included_words_whole(tiny):
    fills = tiny.fill("I wrote it in [MASK:4].", 60, include="C++", **COLD)
    assert len(set(gaps(fills))) == 60
    assert all(re.search(r"(?<!\w)C\+\+(?!\w)", each.text) for each in fills)


def test_a_text_with_no_gap_is_kept_every_time(toy, caplog):
    fills = toy.fill(["b c", "a [MASK]"], 2, seed=0)
    assert [each.source for each in fills] == [0, 0, 1, 1]
    assert not caplog.text
