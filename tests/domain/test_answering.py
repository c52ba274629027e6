"""The pairs that a generator learns from."""

from collections import Counter

import numpy as np
import pytest

from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.answering.training import split_pairs
from bertgan.domain.decoding.search import Search
from bertgan.domain.noise import Stream
from bertgan.domain.rows import Example, answer_numbers
from bertgan.domain.template import Template
from bertgan.domain.text.reversible import ReversibleTokenizer
from bertgan.ports.rows import CopyHead


@pytest.fixture(scope="module")
def tokenizer(bert_tiny):
    return MaskedLMTokenizer(bert_tiny, 30522)


def swapper_of(examples, tokenizer, positions):
    template = Template.of_bert(tokenizer.vocabulary, positions, head=None)
    return Swapper.of(examples, tokenizer, ReversibleTokenizer(tokenizer, 30522), template)


def test_a_token_that_ends_a_trigram_for_the_third_time_earns_no_length():
    ids, counts = np.array([0, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 4]), Search(*[None] * 3).counts
    assert [bool(counts(ids[:stop])) for stop in range(2, 13)] == [True] * 8 + [False] * 2 + [True]


@pytest.fixture(scope="module")
def examples(tokenizer):
    names = ["anna", "paris", "oxford", "maria", "london", "peter", "berlin"]
    encode = tokenizer.encode
    return [
        Example(encode([f"tell me of {name}"])[0], encode([f"{name} is {n}" for n in range(count)]))
        for count, name in enumerate(names, 1)
    ]


def test_only_copied_words_are_swapped_and_alike_on_both_sides(tokenizer, examples):
    swapper, rng = swapper_of(examples, tokenizer, 512), np.random.default_rng(0)
    [original], swapped = examples[2:3], [swapper(examples[2], rng) for _ in range(40)]
    assert 5 < sum(each != original for each in swapped) < 35
    for prompt, answers in swapped:
        assert prompt[:3] == original.prompt[:3]
        assert answers == [[*prompt[3:], *answer[1:]] for answer in original.answers]


def test_a_swap_never_outgrows_the_models_positions(tokenizer, examples):
    swapper, rng = swapper_of(examples, tokenizer, 10), np.random.default_rng(0)
    assert {swapper(examples[0], rng).width for _ in range(40)} == {10}


def test_each_epoch_has_every_answer_once_with_the_loss_on_answers_alone(tokenizer, examples):
    words = np.unique([102, *(t for each in examples for answer in each.answers for t in answer)])
    template = Template.of_bert(tokenizer.vocabulary, 512, head=CopyHead(words, np.arange(9)))
    data = split_pairs(examples, [], 16, template, None, Stream(0))
    expected = Counter((*p, *answer, 102) for p, answers in examples for answer in answers)
    for epoch in range(3):
        found, batches = Counter(), data.dealt(epoch)
        for rows in batches:
            assert (rows.sites == np.flatnonzero(rows.parts > 0)).all() and rows.weights.all()
            for number in set(numbers := answer_numbers(rows)):
                prompt = rows.copying.sources[numbers == number][0]
                found[*prompt[prompt >= 0], *rows.targets[numbers == number, 0]] += 1
        assert (found, len(batches)) == (expected, len(data.training))


def test_short_plain_texts_share_their_batches_with_long_ones(tokenizer):
    """Batches of short texts alone would give their end tokens too much weight."""
    template = Template.of_bert(tokenizer.vocabulary, 512, head=None)
    texts = [Example([], [[2000] * length]) for length in [2, 20] * 64]
    for rows in split_pairs(texts, [], 32, template, None, Stream(0)).training:
        assert set(Counter(answer_numbers(rows)).values()) == {3, 21}
