import shutil

import pytest
from transformers import AutoTokenizer, BertTokenizer

from bertgan import BertganError
from bertgan.adapters.huggingface.tokenizers import (
    CausalTokenizer,
    MaskedLMTokenizer,
    WindowTokenizer,
)
from bertgan.adapters.huggingface.weights import read_config
from tests.toys import BERT_TOKENS, with_json


@pytest.fixture(scope="module")
def pieces(bert_tiny):
    return MaskedLMTokenizer(bert_tiny, 30522)


def test_pieces_are_glued_and_punctuation_stays_spaced(pieces):
    [ids] = pieces.encode(["Don't unhook the kettles."])
    assert len(ids) > 7
    assert pieces.decode(ids) == "don ' t unhook the kettles ."


def test_a_word_of_several_pieces_is_unknown_as_a_whole_word(pieces):
    assert pieces.encode_whole_words(["The kettles [UNK] ."]) == [[1996, 100, 100, 1012]]


def test_special_and_unused_tokens_are_not_ordinary(pieces):
    # BERT's first 999 ids are its five special tokens and [unused0] to [unused993].
    assert pieces.vocabulary.ordinary.tolist() == [False] * 999 + [True] * (30522 - 999)


@pytest.mark.parametrize(("spaced", "text"), [(True, "a b c a"), (False, "ab c a")])
def test_the_first_gpts_pieces_are_glued_unless_spaced_and_its_newlines_go(toy_gpt, spaced, text):
    tokens = CausalTokenizer(toy_gpt, read_config(toy_gpt), spaced)
    assert tokens.start is None
    assert tokens.decode([*tokens.encode(["ab c"])[0], tokens.last, 3]) == text


def test_gpt2_text_stays_on_one_line_and_documents_do_not_run_together(toy_gpt2):
    tokens = CausalTokenizer(toy_gpt2, read_config(toy_gpt2))
    assert tokens.decode([*tokens.encode(["ab\nc"])[0], tokens.start, 0]) == "ab c a"


def test_a_folder_without_a_tokeniser_is_refused(toy_bert, tmp_path):
    (tmp_path / "config.json").write_bytes((toy_bert / "config.json").read_bytes())
    with pytest.raises(BertganError, match="tokeniser"):
        MaskedLMTokenizer(tmp_path, 12)


def test_a_tokenisers_settings_that_are_cut_short_are_refused(toy_bert, tmp_path):
    for name in "config.json", "vocab.txt":
        (tmp_path / name).write_bytes((toy_bert / name).read_bytes())
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower')
    with pytest.raises(BertganError, match=r"tokeniser .* does not load"):
        MaskedLMTokenizer(tmp_path, 12)


TEXTS = ["Zoë lives in Paris", " a b  c. ", "ab <extra> 東京 [MASK] <mask>", "A\tB\nc"]


def assert_as_transformers(folder):
    expected = AutoTokenizer.from_pretrained(folder)(TEXTS).input_ids
    assert WindowTokenizer(folder, None, 512).windows(TEXTS) == [[ids] for ids in expected]


def test_a_bare_vocabulary_is_read_as_transformers_reads_it(bert_tiny):
    assert_as_transformers(bert_tiny)


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("tokenizer_config.json", {}),
        ("tokenizer_config.json", {"do_lower_case": False}),
        ("tokenizer_config.json", {"tokenize_chinese_chars": False}),
        ("tokenizer_config.json", {"add_prefix_space": True}),
        ("tokenizer_config.json", {"add_prefix_space": False}),
        ("tokenizer_config.json", {"split_special_tokens": True}),
        ("tokenizer_config.json", {"additional_special_tokens": ["<extra>"]}),
        ("tokenizer_config.json", {"mask_token": "<extra>"}),
        ("special_tokens_map.json", {"additional_special_tokens": ["<extra>"]}),
        ("added_tokens.json", {"<extra>": 99}),
        ("tokenizer.json", {"post_processor": None}),
    ],
)
def test_the_options_beside_it_give_transformers_ids(toy_encoder, tmp_path, file, options):
    with_json(shutil.copytree(toy_encoder, tmp_path / "model") / file, **options)
    assert_as_transformers(tmp_path / "model")


def test_a_cased_tokenizer_json_with_no_options_stays_cased(tmp_path):
    tokens = [*BERT_TOKENS[:5], "Zoë", "zoe"]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(tmp_path)
    (tmp_path / "tokenizer_config.json").unlink()
    with_json(tmp_path / "config.json", model_type="bert")
    assert MaskedLMTokenizer(tmp_path, 7).encode(["Zoë"]) == [[5]]


@pytest.mark.parametrize("file", ["config.json", "tokenizer_config.json"])
def test_a_tokeniser_that_is_python_code_is_refused(toy_bert, tmp_path, file):
    folder = shutil.copytree(toy_bert, tmp_path / "model")
    with_json(folder / file, tokenizer_class="BertJapaneseTokenizer")
    with pytest.raises(BertganError, match="BertJapaneseTokenizer is not a kind"):
        MaskedLMTokenizer(folder, 12)
