"""The tokeniser of a causal or encoder-decoder generator."""

import json
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, normalizers, pre_tokenizers, processors

from bertgan.adapters.huggingface.tokenizers import Pretrained
from bertgan.domain.template import Ids

# SentencePiece writes a space as the first character. The second, which Unicode reserves for a
# program's own use, stands for the first where a text really has it.
_SPACE, _ESCAPED = "\u2581", "\ufdd0"
#: Byte-level vocabularies put this token between documents, whatever a chat model calls its end.
DOCUMENT = "<|endoftext|>"
# These stand for the prompt and the answer, while a chat template is rendered.
_PROMPT, _ANSWER = "PROMPT0", "ANSWER0"


class StockTokenizer(Pretrained):
    """With ``lossless``, a tokeniser like T5's gains a token for each byte, and changes no text."""

    def __init__(self, folder: Path, size: int, lossless: bool) -> None:
        super().__init__(folder, size)
        if not self._names.get("eos_token") and self._tokenizer.token_to_id(DOCUMENT) is not None:
            self._names = {**self._names, "eos_token": DOCUMENT}  # as transformers' GPT-2 does
        if lossless:
            self._tokenizer = _with_byte_fallback(self._tokenizer)
        self._tokenizer.encode_special_tokens = True  # a user's "</s>" is text
        #: The number of embeddings that the model needs.
        self.size = self._size = max(size, self._tokenizer.get_vocab_size() * lossless)

    def decode(self, ids: Sequence[int], prompt: str = "") -> str:
        return unicodedata.normalize("NFC", self._tokenizer.decode(list(ids)))

    def token(self, *names: str) -> int | None:
        """Return the id of the first special token that it has, by a role or by its text."""
        found = (self._tokenizer.token_to_id(self._names.get(f"{n}_token", n)) for n in names)
        return next((each for each in found if each is not None), None)

    @cached_property
    def frame(self) -> tuple[list[int], list[int]]:
        """The special tokens that it puts before and after a text."""
        found = self._tokenizer.encode("a")
        first, last = (found.sequence_ids[::step].index(0) for step in (1, -1))
        return found.ids[:first], found.ids[len(found.ids) - last :]

    @cached_property
    def chat_template(self) -> Any:
        if (path := self._folder / "chat_template.jinja").is_file():
            return path.read_text("utf-8")
        path = self._folder / "tokenizer_config.json"
        return json.loads(path.read_bytes()).get("chat_template") if path.is_file() else None

    @cached_property
    def chat_frame(self) -> tuple[list[int], list[int], list[int]]:
        """The chat template's tokens before a prompt, between it and the answer, and after that."""
        from transformers import AutoTokenizer  # slow to import

        pretrained: Any = AutoTokenizer.from_pretrained(self._folder, trust_remote_code=False)
        turns = [{"role": "user", "content": _PROMPT}, {"role": "assistant", "content": _ANSWER}]
        asking = pretrained.apply_chat_template(
            turns[:1], tokenize=False, add_generation_prompt=True
        )
        answered = pretrained.apply_chat_template(turns, tokenize=False)
        parts = *asking.split(_PROMPT, 1), answered.partition(_ANSWER)[2]
        before, between, after = (pretrained.encode(x, add_special_tokens=False) for x in parts)
        return before, between, after

    def save(self, folder: Path, frame: tuple[Ids, Ids] | None, padding_side: str) -> None:
        """Write it for transformers to load as it is, and to put a ``frame`` around each text."""
        tokenizer = Tokenizer.from_str(self._tokenizer.to_str())
        if frame:
            special = {token: tokenizer.id_to_token(token) for part in frame for token in part}
            before, after = ([special[token] for token in part] for part in frame)
            named = [(text, token) for token, text in special.items()]
            tokenizer.post_processor = processors.TemplateProcessing(
                [*before, "$A", *after], special_tokens=named
            )
        tokenizer.save(str(folder / "tokenizer.json"))
        names = {role: text for role, text in self._names.items() if isinstance(text, str)}
        options = {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "clean_up_tokenization_spaces": False,
            "model_input_names": ["input_ids", "attention_mask"],
            "padding_side": padding_side,
            "pad_token": names.get("eos_token"),
            **names,
            **({"chat_template": self.chat_template} if self.chat_template else {}),
        }
        (folder / "tokenizer_config.json").write_text(json.dumps(options, indent=2), "utf-8")


def _with_byte_fallback(tokenizer: Any) -> Any:
    """Return a unigram tokeniser that keeps all white space, and spells what it lacks in bytes."""
    stored = json.loads(tokenizer.to_str())
    if (model := stored["model"])["type"] != "Unigram" or model.get("byte_fallback"):
        return tokenizer
    model["vocab"] += [[f"<0x{byte:02X}>", -100.0] for byte in range(256)]
    model["byte_fallback"] = True
    tokenizer = Tokenizer.from_str(json.dumps(stored))
    replace = normalizers.Replace
    tokenizer.normalizer = normalizers.Sequence(
        [
            normalizers.NFC(),
            replace(_SPACE, _ESCAPED),
            normalizers.Prepend(" "),
            replace(" ", _SPACE),
        ]
    )
    # A "<" stands alone, so that no text is read as a special token or as a byte's token.
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(_SPACE, "merged_with_next"), pre_tokenizers.Split("<", "isolated")]
    )
    restore = decoders.Replace(_SPACE, " "), decoders.ByteFallback(), decoders.Fuse()
    tokenizer.decoder = decoders.Sequence(
        [*restore, decoders.Replace(_ESCAPED, _SPACE), decoders.Strip(" ", 1)]
    )
    return tokenizer
