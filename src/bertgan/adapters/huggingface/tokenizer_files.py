"""A model's tokeniser: its ``tokenizer.json``, or else transformers' own.

transformers takes seconds to import, so it is left out where it would change nothing.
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
# Options that change no id, or that ``_agrees`` checks.
_UNDERSTOOD = {
    *_ROLES, "add_prefix_space", "added_tokens_decoder", "backend", "clean_up_tokenization_spaces",
    "do_basic_tokenize", "do_lower_case", "errors", "is_local", "max_len", "model_max_length",
    "name_or_path", "strip_accents", "tokenize_chinese_chars", "tokenizer_class", "trim_offsets",
}  # fmt: skip


class Found(NamedTuple):
    #: A ``tokenizers.Tokenizer``.
    tokenizer: Any
    #: The special tokens that the files name, under keys such as ``mask_token``.
    names: Mapping[str, str]
    #: Whether it takes a protein's residues one by one.
    protein: bool = False


def read(folder: Path) -> Found:
    if not any(any(folder.glob(name)) for name in _VOCABULARIES):
        raise FileNotFoundError("it has no vocabulary file")
    return _as_stored(folder) or _by_transformers(folder)


def copy(source: Path, folder: Path) -> None:
    for pattern in (*_OPTIONS, *_VOCABULARIES, "merges.txt"):
        for path in source.glob(pattern):
            shutil.copyfile(path, folder / path.name)


def _as_stored(folder: Path) -> Found | None:
    """``None`` if the options beside the vocabulary may ask for anything that it does not do."""
    config, whole = _json(folder / "config.json"), folder / "tokenizer.json"
    options = {key: value for name in _OPTIONS for key, value in _json(folder / name).items()}
    if config.get("tokenizer_class"):
        options.setdefault("tokenizer_class", config["tokenizer_class"])
    kind = (options.get("tokenizer_class") or config.get("model_type", "")).lower()
    kind = kind.removesuffix("fast").removesuffix("tokenizer").replace("-", "")
    if whole.is_file() and not any(options[key] for key in options.keys() - _UNDERSTOOD):
        tokenizer = Tokenizer.from_file(str(whole))
    elif kind == "bert" and not options and (folder / "vocab.txt").is_file():
        tokenizer = Tokenizer.from_str(BertWordPieceTokenizer(str(folder / "vocab.txt")).to_str())
    else:
        return None
    names = {role: _text(options[role]) for role in _ROLES if options.get(role)}
    listed = {*names.values(), *map(_text, options.get("added_tokens_decoder", {}).values())}
    added = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    framed = tokenizer.num_special_tokens_to_add(False) == (0 if "gpt" in kind else 2)
    if framed and listed <= added and (not options or _agrees(tokenizer, kind, options)):
        return Found(tokenizer, names)
    return None


def _agrees(tokenizer: Any, kind: str, options: Mapping[str, Any]) -> bool:
    """Whether it splits text as transformers' class of this kind does with these options."""
    normal, splitter = tokenizer.normalizer, tokenizer.pre_tokenizer
    if kind in ("bert", "distilbert", "openaigpt"):
        return isinstance(splitter, pre_tokenizers.BertPreTokenizer) and all(
            getattr(normal, ours, "") == options.get(theirs, default)
            for ours, theirs, default in (
                ("lowercase", "do_lower_case", True),
                ("strip_accents", "strip_accents", None),
                ("handle_chinese_chars", "tokenize_chinese_chars", True),
            )
        )
    if kind in ("roberta", "gpt2") and normal is None:
        return getattr(splitter, "add_prefix_space", None) == bool(options.get("add_prefix_space"))
    if kind == "xlmroberta" and isinstance(splitter, pre_tokenizers.Sequence):
        return bool(options.get("add_prefix_space", True))
    return False


def _by_transformers(folder: Path) -> Found:
    from transformers import AutoTokenizer, EsmTokenizer

    stock: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if isinstance(stock, EsmTokenizer):
        return Found(_residues(stock), stock.special_tokens_map, protein=True)
    if not hasattr(stock, "backend_tokenizer") or any(stock("").get("token_type_ids", ())):
        raise ValueError(f"{type(stock).__name__} is not a kind that bertgan can use")
    return Found(stock.backend_tokenizer, stock.special_tokens_map)


def _residues(stock: Any) -> Any:
    """ESM's is Python code. It finds each token wherever it stands, and the rest is unknown."""
    tokenizer = Tokenizer(models.WordLevel(stock.get_vocab(), stock.unk_token))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    tokenizer.add_tokens(list(stock.get_vocab()))
    tokenizer.add_special_tokens(stock.all_special_tokens)
    tokenizer.post_processor = BertProcessing(
        (stock.eos_token, stock.eos_token_id), (stock.cls_token, stock.cls_token_id)
    )
    return tokenizer


def _text(token: Any) -> str:
    return str(token["content"] if isinstance(token, dict) else token)


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}
