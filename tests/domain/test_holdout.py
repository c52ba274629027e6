import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan import BertganError
from bertgan.domain.text.holdout import hold_out


@given(st.lists(st.sampled_from([f"{word} {n}" for word in ("go", "Go") for n in range(9)])))
def test_no_sentence_is_in_two_parts_and_only_repeats_are_lost(repeats):
    sentences = [f"go {n}" for n in range(9)] + repeats
    parts = hold_out("mine", sentences, references=3, real=2)
    held = [text.lower() for text in parts.references + parts.real]
    assert (len(parts.references), len(set(held))) == (3, 5)
    assert parts.training == [text for text in sentences if text.lower() not in held]


def test_a_corpus_that_would_leave_nothing_to_train_on_is_refused():
    with pytest.raises(BertganError, match="mine has 2 different sentences"):
        hold_out("mine", ["a", "A", "b"], references=1, real=1)
