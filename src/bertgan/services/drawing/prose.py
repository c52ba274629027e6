"""From a model's vocabulary to sampling that keeps to prose."""

from dataclasses import dataclass, replace

import numpy as np

from bertgan.adapters.huggingface.tokenizers import MaskedTokens
from bertgan.domain.asking import Reader
from bertgan.domain.sampling import prose
from bertgan.domain.sampling.opening import common_words
from bertgan.domain.sampling.run import Drawer, Runner
from bertgan.domain.sampling.state import Draws
from bertgan.ports import Bools


@dataclass(frozen=True)
class ProseRules:
    """What keeping to prose needs to know of a vocabulary."""

    tokenizer: MaskedTokens
    plain: Bools
    common: Bools

    @classmethod
    def of(cls, tokenizer: MaskedTokens) -> "ProseRules | None":
        """``None`` for a model of another script, of many languages, or of proteins."""
        if (common := common_words(tokenizer.vocabulary, tokenizer.surfaces)) is None:
            return None
        return cls(tokenizer, prose.plain_tokens(tokenizer.surfaces), common)

    def draws(self, draws: Draws, longest: int) -> Draws:
        """A phrase has no marks at all, since so short a row often locks into them."""
        allowed = self.plain & (self.tokenizer.spelling.lettered | (longest >= prose.SHORTEST))
        return replace(draws, allowed=draws.allowed & allowed, opening=self.common)

    def around(self, runner: Runner) -> Drawer:
        tokenizer, allowed = self.tokenizer, runner.draws.allowed
        first = np.flatnonzero(self.common)[: prose.FUNCTION_WORDS]
        # Encoded after a word, since a mark may be another token at the start of a text.
        stops = [ids[-1] for ids in tokenizer.encode([f"it{stop}" for stop in prose.STOPS])]
        return prose.Prose(
            runner,
            Reader(runner.models.masked, runner.batches),
            tokenizer.write,
            frozenset(tokenizer.surfaces[token].strip().lower() for token in first),
            [stop for stop in stops if allowed[stop]],
            tokenizer.vocabulary.mask,
        )
