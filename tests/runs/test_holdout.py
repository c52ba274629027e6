"""What a trial holds out of plain text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError
from bertgan.adapters.files.pairs import Pair
from bertgan.config import configure
from bertgan.services.trial.data import TrialData


def parts(sentences, references, real):
    config = configure({"data": {"references": references, "real": real}})
    data = TrialData(config, {"mine": [Pair("", text) for text in sentences]})
    return [[pair.answer for pair in each] for each in data.parts["mine"]]


@given(st.lists(st.sampled_from([f"{word} {n}" for word in ("go", "Go") for n in range(9)])))
def test_no_sentence_is_in_two_parts_and_only_repeats_are_lost(repeats):
    sentences = [f"go {n}" for n in range(9)] + repeats
    training, references, real = parts(sentences, references=3, real=2)
    held = [text.lower() for text in references + real]
    assert (len(references), len(set(held))) == (3, 5)
    assert training == [text for text in sentences if text.lower() not in held]


def test_a_corpus_that_would_leave_nothing_to_train_on_is_refused():
    with pytest.raises(BertganError, match="mine has 2 different sentences"):
        parts(["a", "A", "b"], references=1, real=1)
