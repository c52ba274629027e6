"""What training for writing from left to right leaves in a model's ``config.json``."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bertgan.adapters.files.files import RESTORE
from bertgan.domain.decoding.copying import INITIAL_BONUSES
from bertgan.domain.text.reversible import BYTES, ReversibleTokenizer
from bertgan.errors import BertganError
from bertgan.ports.rows import CopyHead
from bertgan.ports.text import AnswerTokenizer, Floats, Writer

#: The record's key in ``config.json``, which transformers keeps when it loads and saves the model.
KEY = "bertgan"


@dataclass(frozen=True)
class Record:
    """How a model was trained to write."""

    #: The name of the prompts' column, or nothing if the model writes plain text.
    column: str
    #: The number of tokens in the longest text that it was trained to write.
    longest: int = 0
    #: With a copy head, the tokens of the answers that it was trained on, in rising order.
    words: list[int] = field(default_factory=list)
    #: The size of the vocabulary before any tokens were added.
    pretrained_tokens: int = 0
    #: In a discriminator, the weight of prompt recovery.
    recovery_weight: float = 0.0
    #: Whether beams are scored as transformers scores them.
    as_transformers: ClassVar[bool] = True

    @classmethod
    def parse(cls, stored: Any, path: Path) -> Self:
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"])) or KEY
            raise BertganError(
                f"{path} is damaged ({place}: {problem['msg']}). {RESTORE}"
            ) from None


@dataclass(frozen=True)
class BertRecord(Record):
    """A masked language model gains a token for each byte, and one for each feature of copying."""

    #: The output bias of each added token.
    biases: ClassVar[Floats] = np.r_[np.zeros(BYTES), INITIAL_BONUSES]
    as_transformers: ClassVar[bool] = False

    @property
    def head(self) -> CopyHead:
        added = self.pretrained_tokens + np.arange(len(self.biases))
        return CopyHead(np.array(self.words), added[-len(INITIAL_BONUSES) :])

    def tokenizer(self, pretrained: Writer) -> AnswerTokenizer:
        return ReversibleTokenizer(pretrained, self.pretrained_tokens)


class NoRecord:
    """Saving this removes the record of a model that has since been trained in another way."""

    def save(self, folder: Path) -> None:
        if KEY in json.loads((folder / "config.json").read_bytes()):
            update_json(folder / "config.json", {}, without=KEY)


def update_json(path: Path, changes: Mapping[str, Any], without: str = "") -> None:
    """Change some keys of a JSON file, and write each key on one line."""
    content = (json.loads(path.read_bytes()) if path.exists() else {}) | dict(changes)
    lines = (f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in content.items() if k != without)
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
