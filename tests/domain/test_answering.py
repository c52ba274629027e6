"""Spelling answers, and the pairs that a generator and a discriminator learn from."""

from collections import Counter

import numpy as np
import pytest
from bertgan.domain.answering.writing import Orthography, ids_of, split

from bertgan.adapters.huggingface.tokenizers import MaskedTokens
from bertgan.domain.answering.pairs import Example
from bertgan.domain.answering.swapping import Swapper
from bertgan.domain.answering.training import split_pairs
from bertgan.domain.noise import Stream

CORPUS = [
    ("Where is The Mill?", "The Mill is by the river, and I like it."),
    (
        "name[The Swan], area[river]",
        "By the river is The Swan. See example.org/R&D for Italian food.",
    ),
    ("Is the rose red?", "Yes, the rose is red, and you can see where it is."),
]


@pytest.fixture(scope="module")
def tokenizer(bert_tiny):
    return MaskedTokens(bert_tiny, 30522)


def written(tokenizer, corpus, prompt, answer):
    orthography = Orthography.of([split(tokenizer, pair) for pair in corpus])
    words, answered = split(tokenizer, [prompt, answer])
    return orthography.write(tokenizer, words, ids_of(answered))


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        ("Is Zoë McAllister in São Paulo?", "Yes, Zoë McAllister is in São Paulo."),
        ("name[The Eagle], price[£20-25]", "By the river is The Eagle, for £20-25."),
        ("Is my iPhone ready?", "iPhone repairs are ready. I like it."),
        ("Where is my user_id?", "You can see where your user_id is."),
        ("Did Rose call about O\u2019Neil?", "Yes, Rose called about O\u2019Neil."),
        ("Where is my 🎸?", "Your 🎸 is by the river."),
        ("Any food?", "See example.org/R&D for Italian food."),
        ("What is [SEP] or [MASK]?", "It is [SEP], and [MASK]."),
    ],
)
def test_an_uncased_models_answer_is_spelt_as_its_prompt_and_corpus_are(tokenizer, prompt, answer):
    assert written(tokenizer, CORPUS, prompt, answer) == answer


def test_a_corpus_without_capitals_gets_none(tokenizer):
    corpus = [("greeting", "hello there. how are you?")]
    assert written(tokenizer, corpus, "greeting", "How are you? Hello.") == "how are you? hello."


@pytest.fixture(scope="module")
def examples(tokenizer):
    names = ["anna", "paris", "oxford", "maria", "london", "peter", "berlin"]
    encode = tokenizer.encode
    return [
        Example(encode([f"tell me of {name}"])[0], encode([f"{name} is {n}" for n in range(count)]))
        for count, name in enumerate(names, 1)
    ]


def test_only_copied_words_are_swapped_and_alike_on_both_sides(tokenizer, examples):
    swapper, rng = Swapper.of(examples, tokenizer, 512), np.random.default_rng(0)
    [original], swapped = examples[2:3], [swapper(examples[2:3], rng)[0] for _ in range(40)]
    assert 5 < sum(each != original for each in swapped) < 35
    for prompt, answers in swapped:
        assert prompt[:3] == original.prompt[:3]
        assert answers == [[*prompt[3:], *answer[1:]] for answer in original.answers]


def test_a_swap_never_outgrows_the_models_positions(tokenizer, examples):
    swapper, rng = Swapper.of(examples, tokenizer, 10), np.random.default_rng(0)
    assert {swapper(examples[:1], rng)[0].width for _ in range(40)} == {10}


def test_each_epoch_has_every_answer_once_with_the_loss_on_answers_alone(tokenizer, examples):
    words = np.unique([102, *(t for each in examples for answer in each.answers for t in answer)])
    swapper = Swapper.of(examples, tokenizer, positions=0)  # which leaves no room to swap
    data = split_pairs(examples, [], 16, words, swapper, Stream(0))
    expected = Counter((*p, *answer, 102) for p, answers in examples for answer in answers)
    for epoch in range(3):
        found, batches = Counter(), data.dealt(epoch)
        for pairs, row in ((each, row) for each in batches for row in range(len(each.ids))):
            parts, prompt = pairs.parts[row], pairs.ids[row][pairs.copyable[row]]
            assert (pairs.weights[row] == (parts > 0)).all()
            found.update((*prompt, *pairs.targets[row][parts == n]) for n in set(parts[parts > 0]))
        assert (found, len(batches)) == (expected, len(data.training))
