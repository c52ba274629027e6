"""Finding the reference that chrF scores an answer against, among very many."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

# sacreBLEU's defaults: the longest character n-gram, and how much more recall counts.
_ORDER, _BETA = 6, 2


def closest_by_chrf(answers: Sequence[str], references: Sequence[str], cased: bool) -> list[str]:
    """For each answer, the first reference with the highest chrF, which is sacreBLEU's choice.

    An index from each n-gram to its references gives an answer's matches with all of them at once.

    >>> closest_by_chrf(["a cat", "a dog"], ["the dog", "the cat"], cased=True)
    ['the cat', 'the dog']
    """
    if len(references) == 1:
        return list(references) * len(answers)
    asked, known = ([_characters(text, cased) for text in each] for each in (answers, references))
    wanted, found = {key for text in asked for key in _ngrams(text)}, defaultdict(list)
    for number, text in enumerate(known):
        for key in wanted.intersection(_ngrams(text)):
            found[key].append(number * _ORDER + len(key[0]) - 1)
    index = {key: np.array(places) for key, places in found.items()}
    orders, closest = np.arange(_ORDER), []
    theirs = np.maximum(
        np.array(list(map(len, known)))[:, None] - orders, 0
    )  # [references, orders]
    for text in asked:
        places = [np.zeros(0, int), *(index[key] for key in _ngrams(text) if key in index)]
        matches = np.bincount(np.concatenate(places), minlength=theirs.size).reshape(theirs.shape)
        ours = np.maximum(len(text) - orders, 0)
        # The means are over the orders that both texts are long enough to have.
        both = np.maximum(((ours > 0) & (theirs > 0)).sum(1), 1)
        precision, recall = ((matches / np.maximum(n, 1)).sum(1) / both for n in (ours, theirs))
        f = (1 + _BETA**2) * precision * recall / np.maximum(_BETA**2 * precision + recall, 1e-300)
        closest.append(references[int((100 * f).argmax())])
    return closest


def _characters(text: str, cased: bool) -> str:
    return "".join((text if cased else text.lower()).split())


def _ngrams(text: str) -> Iterator[tuple[str, int]]:
    """Each n-gram with the number of its occurrence, so that two sets share the clipped count."""
    seen = defaultdict[str, int](int)
    for size in range(1, _ORDER + 1):
        for start in range(len(text) - size + 1):
            seen[ngram := text[start : start + size]] += 1
            yield ngram, seen[ngram]
