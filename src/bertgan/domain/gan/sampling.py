"""The generator's own answers, which the discriminator and the generator both learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.decoding.search import Found, Search
from bertgan.domain.noise import Stream
from bertgan.domain.template import Ids
from bertgan.ports.text import AnswerTokenizer

#: The top k and the temperature of answers, and those of plain text.
FOR_ANSWERS, FOR_TEXTS = (20, 0.9), (100, 1.0)


@dataclass(frozen=True)
class Rollouts:
    """Draws several answers to each prompt, from the generator's current weights."""

    search: Search
    tokenizer: AnswerTokenizer
    batches: AdaptiveBatchSize

    def __call__(self, prompts: Sequence[Ids], count: int, stream: Stream) -> list[list[Found]]:
        def ask(numbers: list[int]) -> list[list[Found]]:
            keys = stream.keys(np.array(numbers)[:, None], np.arange(count))
            how = FOR_ANSWERS if any(prompts) else FOR_TEXTS
            return self.search.drawn([prompts[number] for number in numbers], keys, *how)

        return by_length(self.batches, ask, range(len(prompts)), lambda n: len(prompts[n]))

    def text(self, ids: Ids, prompt: str = "") -> str:
        return self.tokenizer.decode(ids, prompt).strip()
