"""From prompts to their best answers, as text."""

import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bertgan.domain.answering.consensus import CONSENSUS, agreement
from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.decoding.search import Found, Search
from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import Phrases
from bertgan.ports.text import AnswerTokenizer, Floats

#: The default number of beams.
BEAMS = 5
#: This ends an answer that was stopped at the length limit.
CUT = " [...]"
#: A prompt's drawn answers share its keys and values, up to this many at a time.
DRAWN_TOGETHER = 16
# How often answers are drawn, while too few of them differ.
_ROUNDS = 5
# The stream, number, top k and temperature of the draws that show what is typical, and the weight
# that an answer's own score keeps beside that.
_FOR_CONSENSUS, _LIKELIHOOD = (Stream(0, "consensus"), 16, 20, 0.8), 0.1


class Prompt(NamedTuple):
    text: str
    ids: Sequence[int]
    #: How often the prompt was asked before, so that it is not given the same random answers again.
    repeat: int = 0


@dataclass(frozen=True)
class Chooser:
    search: Search
    tokenizer: AnswerTokenizer
    batches: AdaptiveBatchSize
    #: How many answers each prompt gets, and how many they are chosen from.
    count: int
    candidates: int
    #: ``None`` searches for the likeliest answers.
    temperature: float | None
    top_k: int
    excluded: Phrases
    #: The guide scores answers, and the discriminator scores them beside their prompts.
    guide: Callable[[list[str]], Floats] | None = None
    discriminator: Callable[[list[str], list[str]], Floats] | None = None
    strength: float = 1.0

    def __call__(self, prompts: Sequence[Prompt], stream: Stream) -> list[list[str]]:
        """Return different answers to each prompt, best first. A prompt may have too few."""
        pools: list[dict[str, Found]] = [{} for _ in prompts]
        for attempt in range(_ROUNDS if self.temperature else 1):
            lacking = [n for n, pool in enumerate(pools) if len(pool) < self.count]
            found = self._found([prompts[n] for n in lacking], stream.split(str(attempt)))
            for number, answers in zip(lacking, found, strict=True):
                pool = pools[number]
                for answer in answers:
                    text = self.tokenizer.decode(answer.ids, prompts[number].text).strip()
                    if len(pool) < self.candidates and text and not self.excluded.spans(text):
                        pool.setdefault(text, answer)
        added, chosen = iter(self.strength * self._judged(prompts, pools)), []
        for pool in pools:
            ranks = {text: each.score + next(added) for text, each in pool.items()}
            wanted = (text for text in pool if ranks[text] > -np.inf)
            best = sorted(wanted, key=ranks.__getitem__, reverse=True)[: self.count]
            chosen.append([text if pool[text].ended else text + CUT for text in best])
        return chosen

    def _judged(self, prompts: Sequence[Prompt], pools: Sequence[Collection[str]]) -> Floats:
        """Return what to add to the score of each answer, one pool after another."""
        texts = [text for pool in pools for text in pool]
        added = self.guide(texts) if self.guide and texts else np.zeros(len(texts))
        if not (self.discriminator and texts):
            return added
        asked = [prompt.text for prompt, pool in zip(prompts, pools, strict=True) for _ in pool]
        return np.asarray(added + self.discriminator(asked, texts) / CONSENSUS)

    def _found(self, prompts: Sequence[Prompt], stream: Stream) -> list[list[Found]]:
        def ask(batch: list[Prompt]) -> list[list[Found]]:
            if self.temperature:
                return self._drawn(batch, stream, self.candidates, self.top_k, self.temperature)
            best = self.search.best([prompt.ids for prompt in batch], self.candidates)
            best = [sorted(each, key=lambda found: -found.score) for each in best]
            if not self.discriminator:
                return best
            # A discriminator favours odd answers that say everything, and consensus offsets that.
            drawn = self._drawn(batch, *_FOR_CONSENSUS)
            return list(map(_by_consensus, best, drawn))

        return by_length(self.batches, ask, prompts, lambda prompt: len(prompt.ids))

    def _drawn(
        self, prompts: Sequence[Prompt], stream: Stream, count: int, top_k: int, temperature: float
    ) -> list[list[Found]]:
        ids = [prompt.ids for prompt in prompts]
        names = np.array([[zlib.crc32(p.text.encode()), p.repeat] for p in prompts])[..., None]
        keys = stream.keys(names[:, 0], names[:, 1], np.arange(count))
        parts = [
            self.search.drawn(ids, part, top_k, temperature)
            for part in np.array_split(keys, -(-count // DRAWN_TOGETHER), 1)
        ]
        return [[found for part in each for found in part] for each in zip(*parts, strict=True)]


def _by_consensus(answers: Sequence[Found], drawn: Sequence[Found]) -> list[Found]:
    shares = agreement([each.ids for each in answers], [each.ids for each in drawn])
    return [
        each._replace(score=share + _LIKELIHOOD * each.score)
        for each, share in zip(answers, shares, strict=True)
    ]
