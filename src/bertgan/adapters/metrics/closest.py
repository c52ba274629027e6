"""Finding the reference that chrF scores an answer against, among very many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

# These are sacreBLEU's defaults: the longest character n-gram, and the F-score's weight of recall.
_ORDER, _BETA = 6, 2


def closest_by_chrf(answers: Sequence[str], references: Sequence[str], cased: bool) -> list[str]:
    """Return each answer's first reference with the highest chrF, as sacreBLEU would choose.

    An inverted index from n-grams to references counts the matches with all references at once.

    >>> closest_by_chrf(["a cat", "a dog"], ["the dog", "the cat"], cased=True)
    ['the cat', 'the dog']
    """
    if len(references) == 1:
        return list(references) * len(answers)
    answer_chars, reference_chars = (
        [_characters(text, cased) for text in each] for each in (answers, references)
    )
    wanted = {key for text in answer_chars for key in _ngrams(text)}
    found = defaultdict(list)
    for number, text in enumerate(reference_chars):
        for key in wanted.intersection(_ngrams(text)):
            found[key].append(number * _ORDER + len(key[0]) - 1)
    index = {key: np.array(places) for key, places in found.items()}
    orders = np.arange(_ORDER)
    lengths = np.array(list(map(len, reference_chars)))
    reference_counts = np.maximum(lengths[:, None] - orders, 0)  # [references, orders]
    closest = []
    for text in answer_chars:
        places = [np.zeros(0, int), *(index[key] for key in _ngrams(text) if key in index)]
        matches = np.bincount(np.concatenate(places), minlength=reference_counts.size).reshape(
            reference_counts.shape
        )
        answer_counts = np.maximum(len(text) - orders, 0)
        # The means are over the orders that both texts are long enough to have.
        shared_orders = np.maximum(((answer_counts > 0) & (reference_counts > 0)).sum(1), 1)
        precision, recall = (
            (matches / np.maximum(n, 1)).sum(1) / shared_orders
            for n in (answer_counts, reference_counts)
        )
        f = (1 + _BETA**2) * precision * recall / np.maximum(_BETA**2 * precision + recall, 1e-300)
        closest.append(references[int((100 * f).argmax())])
    return closest


def _characters(text: str, cased: bool) -> str:
    return "".join((text if cased else text.lower()).split())


def _ngrams(text: str) -> Iterator[tuple[str, int]]:
    """Yield (n-gram, k) for its k-th occurrence, so that set intersection gives clipped counts."""
    seen = defaultdict[str, int](int)
    for size in range(1, _ORDER + 1):
        for start in range(len(text) - size + 1):
            seen[ngram := text[start : start + size]] += 1
            yield ngram, seen[ngram]
