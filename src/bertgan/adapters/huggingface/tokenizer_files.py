"""Loading a model's tokeniser from ``tokenizer.json``, or else through ``AutoTokenizer``.

transformers takes seconds to import, so it is skipped where it would give the same token ids.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import BertWordPieceTokenizer, Tokenizer, decoders, models, pre_tokenizers
from tokenizers.processors import BertProcessing

_OPTIONS = ("special_tokens_map.json", "tokenizer_config.json", "added_tokens.json")
_VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")
_ROLES = tuple(f"{role}_token" for role in ("bos", "cls", "eos", "mask", "pad", "sep", "unk"))
# These options change no token id, or else are checked by _matches_transformers.
_UNDERSTOOD = {
    *_ROLES, "add_prefix_space", "added_tokens_decoder", "backend", "clean_up_tokenization_spaces",
    "do_basic_tokenize", "do_lower_case", "errors", "is_local", "max_len", "model_max_length",
    "name_or_path", "strip_accents", "tokenize_chinese_chars", "tokenizer_class", "trim_offsets",
}  # fmt: skip


class LoadedTokenizer(NamedTuple):
    #: A ``tokenizers.Tokenizer``.
    tokenizer: Any
    #: The special tokens that the files name, under keys such as ``mask_token``.
    names: Mapping[str, str]
    #: Whether this is a protein tokeniser, with one token per residue.
    protein: bool = False


def read(folder: Path) -> LoadedTokenizer:
    if not any(any(folder.glob(name)) for name in _VOCABULARIES):
        raise FileNotFoundError("it has no vocabulary file")
    return _load_directly(folder) or _load_with_transformers(folder)


def copy(source: Path, folder: Path) -> None:
    for pattern in (*_OPTIONS, *_VOCABULARIES, "merges.txt"):
        for path in source.glob(pattern):
            shutil.copyfile(path, folder / path.name)


def _load_directly(folder: Path) -> LoadedTokenizer | None:
    """Load the tokeniser without transformers, or return ``None`` if the result could differ."""
    config = _json(folder / "config.json")
    tokenizer_json = folder / "tokenizer.json"
    options = {key: value for name in _OPTIONS for key, value in _json(folder / name).items()}
    if config.get("tokenizer_class"):
        options.setdefault("tokenizer_class", config["tokenizer_class"])
    kind = (options.get("tokenizer_class") or config.get("model_type", "")).lower()
    kind = kind.removesuffix("fast").removesuffix("tokenizer").replace("-", "")
    if tokenizer_json.is_file() and not any(options[key] for key in options.keys() - _UNDERSTOOD):
        tokenizer = Tokenizer.from_file(str(tokenizer_json))
    elif kind == "bert" and not options and (folder / "vocab.txt").is_file():
        tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(folder / "vocab.txt")).to_str())
    else:
        return None
    names = {role: _text(options[role]) for role in _ROLES if options.get(role)}
    listed = {*names.values(), *map(_text, options.get("added_tokens_decoder", {}).values())}
    added = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    adds_special_tokens = tokenizer.num_special_tokens_to_add(False) == (0 if "gpt" in kind else 2)
    if (
        adds_special_tokens
        and listed <= added
        and (not options or _matches_transformers(tokenizer, kind, options))
    ):
        return LoadedTokenizer(tokenizer, names)
    return None


def _matches_transformers(tokenizer: Any, kind: str, options: Mapping[str, Any]) -> bool:
    """Return whether the tokeniser splits text as transformers would with these options."""
    normalizer, pre_tokenizer = tokenizer.normalizer, tokenizer.pre_tokenizer
    if kind in ("bert", "distilbert", "openaigpt"):
        return isinstance(pre_tokenizer, pre_tokenizers.BertPreTokenizer) and all(
            getattr(normalizer, ours, "") == options.get(theirs, default)
            for ours, theirs, default in (
                ("lowercase", "do_lower_case", True),
                ("strip_accents", "strip_accents", None),
                ("handle_chinese_chars", "tokenize_chinese_chars", True),
            )
        )
    if kind in ("roberta", "gpt2") and normalizer is None:
        return getattr(pre_tokenizer, "add_prefix_space", None) == bool(
            options.get("add_prefix_space")
        )
    if kind == "xlmroberta" and isinstance(pre_tokenizer, pre_tokenizers.Sequence):
        return bool(options.get("add_prefix_space", True))
    return False


def _load_with_transformers(folder: Path) -> LoadedTokenizer:
    from transformers import AutoTokenizer, EsmTokenizer

    pretrained: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if isinstance(pretrained, EsmTokenizer):
        return LoadedTokenizer(
            _esm_tokenizer(pretrained), pretrained.special_tokens_map, protein=True
        )
    if not hasattr(pretrained, "backend_tokenizer") or any(
        pretrained("").get("token_type_ids", ())
    ):
        raise ValueError(f"{type(pretrained).__name__} is not a kind that bertgan can use")
    return LoadedTokenizer(pretrained.backend_tokenizer, pretrained.special_tokens_map)


def _esm_tokenizer(pretrained: Any) -> Any:
    """Rebuild ESM's Python tokeniser with the ``tokenizers`` library.

    It matches each vocabulary token anywhere in the text, and maps the rest to the unknown token.
    """
    tokenizer = Tokenizer(models.WordLevel(pretrained.get_vocab(), pretrained.unk_token))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    tokenizer.add_tokens(list(pretrained.get_vocab()))
    tokenizer.add_special_tokens(pretrained.all_special_tokens)
    tokenizer.post_processor = BertProcessing(
        (pretrained.eos_token, pretrained.eos_token_id),
        (pretrained.cls_token, pretrained.cls_token_id),
    )
    return tokenizer


def _text(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}
