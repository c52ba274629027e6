"""Decoding a text's ids gives the text back, with any tokeniser."""

import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.huggingface.weights import read_config
from bertgan.domain.text.reversible import BYTES, ReversibleTokenizer
from tests import toys

# Letters whose case or accents are irregular, white space, and spellings of special tokens.
AWKWARD = [*"aAbB \n\t\r'\".,-([/=01éÉßẞİ\u0131Σσςǅ\u0301\u00a0\u2028\ufffd\x00▁Ġ我们がก한✅"]
AWKWARD += ["[MASK]", "<s>", "##a", " the", "NASA", "iPhone", "  "]
TEXTS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8")).map("".join)


def reversible(folder):
    size = read_config(folder)["vocab_size"]
    return ReversibleTokenizer(MaskedLMTokenizer(folder, size), size)


@pytest.fixture(scope="module", params=["bert_tiny", "toy_bert", "cased", "roberta", "xlm-roberta"])
def tokenizer(request, tmp_path_factory):
    if request.param.endswith("roberta"):
        return reversible(toys.save_encoder(tmp_path_factory.mktemp("toy"), request.param))
    if request.param == "cased":
        folder = toys.save_encoder(tmp_path_factory.mktemp("toy"), "distilbert")
        toys.with_json(folder / "tokenizer_config.json", do_lower_case=False)
        return reversible(folder)
    return reversible(request.getfixturevalue(request.param))


@given(TEXTS)
@example("tell us your US address à Paris, 5 Mb or 5 MB: x = a - b ?")
@example("1. Unplug it.\n2. Wait.\n\n    find . -size +500k\t# “Plus”")
@example("我们不可以退款 Say สวัสดี to greet. Stock: ✅")
def test_any_text_comes_back(tokenizer, text):
    [ids] = tokenizer.encode([text])
    assert tokenizer.decode(ids) == unicodedata.normalize("NFC", text)


@given(st.data())
def test_any_ids_give_valid_text(tokenizer, data):
    last = tokenizer.first_byte + BYTES - 1
    ids = data.draw(st.lists(st.integers(0, last) | st.integers(last - 16, last)))
    assert tokenizer.decode(ids).encode().decode() == tokenizer.decode(ids)


@pytest.mark.parametrize("word", ["Zoë", "K771", "ሰላም", "NASA"])
def test_a_word_has_the_same_ids_wherever_it_stands(tokenizer, word):
    alone, *places = tokenizer.encode([word, f"a {word}.", f'x="{word}"', f"a\n{word}"])
    for ids in places:
        assert any(ids[at : at + len(alone)] == alone for at in range(len(ids)))


def test_plain_text_keeps_the_pretrained_tokens(bert_tiny):
    text = "the kettle's well-known whistle, (again)!"
    assert reversible(bert_tiny).encode([text]) == MaskedLMTokenizer(bert_tiny, 30522).encode(
        [text]
    )
