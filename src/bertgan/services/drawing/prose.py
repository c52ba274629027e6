"""Setting up the prose constraints of ``domain/sampling/prose.py`` for a model's vocabulary."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.domain.asking import Reader
from bertgan.domain.sampling import prose
from bertgan.domain.sampling.opening import common_words
from bertgan.domain.sampling.run import RowSampler, Runner
from bertgan.domain.sampling.state import DrawOptions
from bertgan.ports.text import Bools


@dataclass(frozen=True)
class ProseRules:
    """The sets of tokens that the prose constraints need."""

    tokenizer: MaskedLMTokenizer
    #: ``[tokens]``: which tokens are Latin letters, digits or common punctuation.
    plain: Bools
    #: ``[tokens]``: which tokens are the most common words.
    common: Bools

    @classmethod
    def of(cls, tokenizer: MaskedLMTokenizer) -> "ProseRules | None":
        """Return the rules, or ``None`` for a multilingual, non-Latin or protein vocabulary."""
        if (common := common_words(tokenizer.vocabulary, tokenizer.surfaces)) is None:
            return None
        return cls(tokenizer, prose.plain_tokens(tokenizer.surfaces), common)

    def restrict(self, draws: DrawOptions, longest: int) -> DrawOptions:
        """Allow only plain tokens, and start from a draft of common words.

        A very short text gets no punctuation at all, since sampling it often gets stuck on
        punctuation.
        """
        allowed = self.plain & (
            self.tokenizer.spelling.lettered | (longest >= prose.MIN_SENTENCE_TOKENS)
        )
        return replace(draws, allowed=draws.allowed & allowed, opening=self.common)

    def wrap(self, runner: Runner) -> RowSampler:
        tokenizer = self.tokenizer
        allowed = runner.draws.allowed
        function_words = np.flatnonzero(self.common)[: prose.FUNCTION_WORDS]
        # Each mark is encoded after a word, since it may be another token at the start of a text.
        stops = [ids[-1] for ids in tokenizer.encode([f"it{stop}" for stop in prose.END_MARKS])]
        return prose.Prose(
            runner,
            Reader(runner.models.masked, runner.batches),
            tokenizer.write,
            frozenset(tokenizer.surfaces[token].strip().lower() for token in function_words),
            [stop for stop in stops if allowed[stop]],
            tokenizer.vocabulary.mask,
        )
