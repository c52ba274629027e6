"""What a model that was trained on prompts and answers needs besides its weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bertgan.adapters.files.files import RESTORE
from bertgan.adapters.huggingface.resizing import with_new_tokens
from bertgan.domain.decoding.copying import INITIAL_BONUSES
from bertgan.domain.decoding.search import Search
from bertgan.domain.text.reversible import BYTES, ReversibleTokenizer
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.rows import CopyHead
from bertgan.ports.text import AnswerTokenizer, Writer

#: The key in ``config.json``, which transformers keeps when it loads and saves the model.
KEY = "bertgan_answering"


@dataclass(frozen=True)
class Answering:
    """How a model reads prompts and writes answers."""

    #: The tokens of the answers that it was trained on, in rising order.
    words: list[int]
    #: The number of tokens in the longest of those answers.
    longest: int
    #: The name of the prompts' column.
    column: str
    #: The size of the pretrained vocabulary. The tokens for bytes follow it, and then one for each
    #: feature of copying.
    pretrained_tokens: int

    @classmethod
    def parse(cls, stored: Any, path: Path) -> "Answering":
        try:
            return TypeAdapter(cls).validate_python(stored)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"])) or KEY
            raise BertganError(
                f"{path} is damaged ({place}: {problem['msg']}). {RESTORE}"
            ) from None

    @property
    def head(self) -> CopyHead:
        first = self.pretrained_tokens + BYTES
        return CopyHead(np.array(self.words), first + np.arange(len(INITIAL_BONUSES)))

    def tokenizer(self, pretrained: Writer) -> AnswerTokenizer:
        return ReversibleTokenizer(pretrained, self.pretrained_tokens)

    def search(self, sampler: Sampler, *arguments: Any) -> Search:
        return Search(sampler, self.head, *arguments)

    @contextmanager
    def weights(self, folder: Path) -> Iterator[Path]:
        """Yield a folder with the weights of ``folder``, and with the added tokens."""
        if KEY in json.loads((folder / "config.json").read_bytes()):
            yield folder
            return
        with with_new_tokens(folder, np.r_[np.zeros(BYTES), INITIAL_BONUSES], BYTES) as resized:
            yield resized

    def save(self, folder: Path) -> None:
        """Add this to a saved model. Its tokeniser loses the name of its mask token, so that
        transformers' ``fill-mask`` refuses a model that can no longer fill masks."""
        changes: dict[str, Any] = {
            "config": {KEY: asdict(self)},
            "tokenizer_config": {"mask_token": None},
        }
        for name, changed in changes.items():
            path = folder / f"{name}.json"
            content = json.loads(path.read_bytes()) if path.exists() else {}
            lines = (f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in (content | changed).items())
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
