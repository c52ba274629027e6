"""How a causal or encoder-decoder model writes. It is saved as an ordinary checkpoint."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.huggingface.stock_tokenizer import DOCUMENT, StockTokenizer
from bertgan.adapters.huggingface.writing import Writing
from bertgan.domain.answering.choosing import BEAMS
from bertgan.domain.template import Template
from bertgan.errors import BertganError

# These types take any attention mask, and know a token's position only from that or from its id.
_ANY_MASK = ("gpt2", "gpt_neox", "llama", "t5")


@dataclass(frozen=True)
class StockWriting(Writing):
    @cached_property
    def tokenizer(self) -> StockTokenizer:
        config = self.checkpoint.config
        size = config.get("text_config", config)["vocab_size"]
        return StockTokenizer(self.checkpoint.folder, size, bool(self.record.pretrained_tokens))

    @cached_property
    def template(self) -> Template:
        tokenizer, config = self.tokenizer, self.checkpoint.config
        (before, after), end = tokenizer.frame, tokenizer.token("eos")
        if self._has_encoder:
            opening = config.get("decoder_start_token_id")
        elif self._chats:
            before, between, (end, *_) = tokenizer.chat_frame
            *after, opening = between
        elif self.record.column:  # the end token also separates a prompt from its answer
            after, opening = [], end
        else:
            before, after, end = [], [], tokenizer.token(DOCUMENT, "eos")
            opening = tokenizer.token(DOCUMENT, "bos", "eos")
        if opening is None or end is None:
            raise BertganError(
                f"{self.checkpoint.name} has no token with which to begin or end a text. Use a "
                "model such as distilbert/distilgpt2."
            )
        return Template(
            before,
            after,
            opening,
            end,
            self.checkpoint.positions,
            "encoder" if self._has_encoder else "causal",
            allowed=np.ones(tokenizer.size, bool),
            shares_prompt=config["model_type"] in _ANY_MASK,
        )

    def save(self, folder: Path) -> None:
        """Write the files with which transformers' ``generate`` gives the same answers."""
        super().save(folder)
        template = self.template
        frame = template.before, [*template.after, template.opening]
        separated = self.record.column and not (self._has_encoder or self._chats)
        side = "right" if self._has_encoder else "left"
        self.tokenizer.save(folder, frame if separated else None, side)
        settings: dict[str, Any] = {
            "decoder_start_token_id" if self._has_encoder else "bos_token_id": template.opening,
            "eos_token_id": template.end,
            "pad_token_id": self.tokenizer.token("pad", "eos"),
            "min_new_tokens": 1,
            "max_new_tokens": min(self.limit, template.room(())),
            **({"num_beams": BEAMS} if self.record.column else {"do_sample": True}),
        }
        (folder / "generation_config.json").write_text(json.dumps(settings, indent=2), "utf-8")

    @property
    def _has_encoder(self) -> bool:
        return bool(self.checkpoint.config.get("is_encoder_decoder"))

    @property
    def _chats(self) -> bool:
        return bool(self.record.column and self.tokenizer.chat_template and not self._has_encoder)

    def _new_biases(self) -> Any:
        return np.zeros(
            self.tokenizer.size - self.checkpoint.config.get("vocab_size", self.tokenizer.size)
        )
