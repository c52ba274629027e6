"""From a model's files to the tokeniser that transformers would make of them.

The usual kinds are built here with ``tokenizers`` alone, because transformers imports torch.
"""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers, pre_tokenizers
from tokenizers.processors import BertProcessing

from bertgan.adapters.huggingface.families import FAMILIES
from bertgan.adapters.huggingface.weights import needs_own_code

_OPTIONS = ("tokenizer_config.json", "special_tokens_map.json")
_FILES = (*_OPTIONS, "tokenizer.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model")
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")

#: The kind of tokeniser that takes a protein's residues one by one.
PROTEIN = "esm"
_BERTS = ("bert", "distilbert", "bertjapanese")
# The kinds, and the types of model, whose tokenizer.json needs no help from transformers.
_READABLE = (*FAMILIES, "xlmroberta", "gpt2", "openai-gpt", "pretrained", "tokenizersbackend")


def kind_of(folder: Path) -> str:
    """The tokeniser's class, such as ``bert`` for BertTokenizerFast, or else the model's type."""
    config = _json(folder / "config.json")
    name = _json(folder / _OPTIONS[0]).get("tokenizer_class") or config.get("tokenizer_class")
    name = name or config.get("model_type", "bert")
    return str(name).lower().replace("-", "").removesuffix("fast").removesuffix("tokenizer")


def named_token(folder: Path, role: str) -> str | None:
    """The token that the files name for a role, such as ``mask``."""
    names = (_json(folder / file).get(f"{role}_token") for file in _OPTIONS)
    return next(
        (name["content"] if isinstance(name, dict) else name for name in names if name), None
    )


def read(folder: Path) -> Any:
    """A ``tokenizers.Tokenizer``. Where tokenizer_config.json and tokenizer.json differ, the
    first wins.
    """
    kind, options = kind_of(folder), _json(folder / _OPTIONS[0])
    model_type = _json(folder / "config.json").get("model_type")
    whole, listed = folder / "tokenizer.json", folder / "vocab.txt"
    if kind == PROTEIN and listed.is_file():
        tokenizer = _residues(folder)
    elif whole.is_file() and (kind in (*_BERTS, *_READABLE) or model_type in _READABLE):
        tokenizer = Tokenizer.from_file(str(whole))
    elif kind in _BERTS and listed.is_file():
        tokenizer = _word_pieces(folder)
    else:
        return _by_transformers(folder)
    _configure(tokenizer, kind, options)
    _add_tokens(tokenizer, folder, options)
    return tokenizer


def copy(source: Path, folder: Path) -> None:
    for path in (path for pattern in _FILES for path in source.glob(pattern)):
        shutil.copyfile(path, folder / path.name)


def _word_pieces(folder: Path) -> Any:
    roles = ("unk", "cls", "sep", "pad", "mask")
    names = [named_token(folder, role) or f"[{role.upper()}]" for role in roles]
    model = models.WordPiece.from_file(str(folder / "vocab.txt"), unk_token=names[0])
    return _framed(Tokenizer(model), *names)


def _residues(folder: Path) -> Any:
    """Every token is found wherever it stands, and what lies between them is unknown."""
    roles = ("unk", "cls", "eos", "pad", "mask")
    names = [named_token(folder, role) or f"<{role}>" for role in roles]
    tokens = [line.strip() for line in (folder / "vocab.txt").read_text("utf-8").splitlines()]
    tokenizer = Tokenizer(models.WordLevel({token: n for n, token in enumerate(tokens)}, names[0]))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    tokenizer.add_tokens([token for token in tokens if token not in names])
    return _framed(tokenizer, *names)


def _framed(tokenizer: Any, unknown: str, start: str, end: str, *others: str) -> Any:
    ids = {name: tokenizer.token_to_id(name) for name in (unknown, start, end, *others)}
    if lacking := [name for name in (unknown, start, end) if ids[name] is None]:
        raise ValueError(f"vocab.txt has no {' or '.join(lacking)}")
    tokenizer.add_special_tokens([name for name, index in ids.items() if index is not None])
    tokenizer.post_processor = BertProcessing((end, ids[end]), (start, ids[start]))
    return tokenizer


def _configure(tokenizer: Any, kind: str, options: Mapping[str, Any]) -> None:
    """Replace the parts that transformers builds from the options, with its defaults."""
    if kind in _BERTS and isinstance(tokenizer.model, models.WordPiece):
        tokenizer.normalizer = normalizers.BertNormalizer(
            handle_chinese_chars=options.get("tokenize_chinese_chars", True),
            strip_accents=options.get("strip_accents"),
            lowercase=options.get("do_lower_case", True),
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    elif kind in ("roberta", "gpt2") and isinstance(tokenizer.decoder, decoders.ByteLevel):
        spaced = bool(options.get("add_prefix_space"))
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=spaced)
    elif kind == "xlmroberta" and isinstance(tokenizer.model, models.Unigram):
        scheme = "always" if options.get("add_prefix_space", True) else "never"
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
            [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme=scheme)]
        )


def _add_tokens(tokenizer: Any, folder: Path, options: Mapping[str, Any]) -> None:
    """Add the tokens that are listed beside the vocabulary, in the order of their ids."""
    listed = {
        index: {"content": text} for text, index in _json(folder / "added_tokens.json").items()
    }
    listed |= {int(index): each for index, each in options.get("added_tokens_decoder", {}).items()}
    known = {token.content for token in tokenizer.get_added_tokens_decoder().values()}
    tokenizer.add_tokens(
        [
            AddedToken(each["content"], **{flag: each[flag] for flag in _FLAGS if flag in each})
            for _, each in sorted(listed.items())
            if each["content"] not in known
        ]
    )


def _by_transformers(folder: Path) -> Any:
    if not any(any(folder.glob(name)) for name in ("tokenizer.json", "vocab.*", "*.model")):
        raise FileNotFoundError("it has no vocabulary file")
    from transformers import AutoTokenizer

    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except ValueError as error:
        if any("auto_map" in _json(folder / name) for name in ("config.json", _OPTIONS[0])):
            raise needs_own_code(folder) from error
        raise
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ValueError(f"{type(tokenizer).__name__} is not a kind that bertgan can read")
    return tokenizer.backend_tokenizer


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}
