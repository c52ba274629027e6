"""How much of the samples is copied from the training text."""

from collections.abc import Sequence

from bertgan.adapters.metrics.counts import CountTable, checksum, split, split_verbatim
from bertgan.ports.metric import Scores

_ORDER = 8
_NAME = f"copied{_ORDER}"


class Copying:
    """The percentage of the samples' 8-grams that are in the training text. Repeats count.

    >>> Copying(["a b c d e f g h"]).measure(["a b c d e f g h i"]).values
    {'copied8': 50.0}
    """

    def __init__(
        self, training: Sequence[str], *, cased: bool = False, tokens: str = "space"
    ) -> None:
        self._tokens, self._cased = tokens, cased
        sentences = split(training, tokens, cased)
        self._training = CountTable(sentences, _ORDER)
        digest = checksum(map(" ".join, split_verbatim(training, tokens, cased)))
        self._signature = (
            f"order:{_ORDER}|tok:{tokens}|case:{'mixed' if cased else 'lower'}"
            f"|training:{len(sentences)}|sha256:{digest}"
        )

    def measure(self, samples: Sequence[str]) -> Scores:
        """Return the score ``copied8``, from 0 to 100."""
        table = CountTable(split(samples, self._tokens, self._cased), _ORDER)
        counts = table.orders[-1].total
        found = table.max_counts_in(self._training)[-1] > 0
        scores = Scores({_NAME: None}, {_NAME: self._signature})
        if counts.any():
            scores.values[_NAME] = 100 * int(counts[found].sum()) / int(counts.sum())
        else:
            scores.warnings.append(f"{_NAME} is undefined: no sample has {_ORDER} tokens.")
        return scores
