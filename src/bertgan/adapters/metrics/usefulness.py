"""Testing whether variants help a quick classifier more than copies of the rows do."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice, zip_longest

import numpy as np

from bertgan.domain.text.matching import normalised
from bertgan.domain.text.words import unit_pattern
from bertgan.ports.text import Bools

#: Each item is a text and its label.
Labelled = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Usefulness:
    """A classifier's accuracy on the test rows, in per cent."""

    rows: int
    with_variants: float
    with_copies: float
    #: The 95% interval of ``with_variants − with_copies``. It covers only the choice of test rows.
    interval: tuple[float, float]

    def __str__(self) -> str:
        low, high = self.interval
        verdict = "helped" if low > 0 else "did harm" if high < 0 else "made no clear difference"
        return (
            f"Accuracy on {self.rows} test rows: {self.with_variants:.1f}% with the variants, and "
            f"{self.with_copies:.1f}% with as many copies.\nThe variants {verdict}: "
            f"{self.with_variants - self.with_copies:+.1f} points (95% interval {low:+.1f} to "
            f"{high:+.1f})."
        )


def usefulness(rows: Labelled, variants: Labelled, test: Labelled) -> Usefulness:
    """Train on the rows with their variants, and on the rows with as many copies, and compare.

    The copies are spread evenly. If uneven numbers of variants do harm, the result shows it.
    """
    ours, theirs = (
        right([*rows, *added], test) for added in (variants, copies(rows, len(variants)))
    )
    # Agresti and Min's (2005) interval for paired proportions has a width even if both agree.
    count = len(test) + 2
    won, lost = ((each.sum() + 0.5) / count for each in (ours & ~theirs, theirs & ~ours))
    half = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / count)
    low, high = (100 * np.clip([won - lost - half, won - lost + half], -1, 1)).tolist()
    return Usefulness(len(test), 100 * float(ours.mean()), 100 * float(theirs.mean()), (low, high))


def copies(rows: Labelled, count: int) -> Labelled:
    """Return ``count`` copies, spread evenly over the rows. The labels share any remainder."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        groups.setdefault(row[1], []).append(row)
    mixed = [row for turn in zip_longest(*groups.values()) for row in turn if row]
    return list(islice(cycle(mixed), count))


def right(training: Labelled, test: Labelled) -> Bools:
    """Return which test rows logistic regression gets right, on TF-IDF unigrams and bigrams."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # scikit-learn is slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    (texts, labels), (asked, truth) = zip(*training, strict=True), zip(*test, strict=True)
    features = TfidfVectorizer(
        lowercase=False, tokenizer=tokens, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True
    )
    model = make_pipeline(features, LogisticRegression(C=10, max_iter=1000)).fit(texts, labels)
    return np.asarray(model.predict(asked) == np.array(truth))


def tokens(text: str) -> list[str]:
    """Return a text's words, emoji and other symbols. Punctuation counts only if it is alone.

    >>> tokens("Great, 👍!"), tokens("किताब"), tokens(":)")
    (['great', '👍'], ['किताब'], [':', ')'])
    """
    units = unit_pattern().findall(normalised(text))
    return [unit for unit in units if unicodedata.category(unit[0])[0] != "P"] or units or [text]
