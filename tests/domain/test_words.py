import pytest
from hypothesis import given
from hypothesis import strategies as st

from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain.noise import Stream
from bertgan.domain.text import gaps, words


@pytest.mark.parametrize(
    "text",
    [
        "i don't know, and they'll never say.",
        'he said, "it\'s over." then: "why?"',
        "the boys' well-known 'club' (est. 1999) costs $1,200.50!",
        "at 10:30 in the u.s. army, 45% of them left...",
        "今天早上下雨了。",
    ],
)
def test_spaced_text_is_written_as_it_was(text):
    assert words.written(words.spaced(text)) == text


@given(st.text("ast1 '\",.()-"))
def test_writing_changes_only_spaces(text):
    assert words.written(words.spaced(text)).replace(" ", "") == text.replace(" ", "")


@pytest.mark.parametrize(("share", "count"), [(0.01, 1), (0.5, 3), (1, 6)])
def test_a_share_of_the_words_is_picked_and_no_punctuation(share, count, bert_tiny):
    tokenizer = MaskedLMTokenizer(bert_tiny, 30522)
    gapped = gaps.picked(tokenizer, "Zoë, who can't swim,  left early.", share, Stream(0))
    assert gapped.sizes == [range(1, 2)] * count
    assert len(list(words.word_spans("".join(gapped.parts)))) == 6 - count
    assert "".join(c for c in "".join(gapped.parts) if c in ",. ") == ",   ,   ."
