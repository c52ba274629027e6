"""Whether variants make a quick classifier better than as many copies of their rows do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice, zip_longest

import numpy as np

from bertgan.domain.text.words import RUN_ON
from bertgan.ports import Bools

#: Texts with their labels.
Labelled = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Usefulness:
    """A classifier's accuracy on some test rows, in per cent."""

    rows: int
    with_variants: float
    with_copies: float
    #: Of the first less the second, at 95%. It allows for the choice of test rows, and no more.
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
    ours, theirs = (
        right([*rows, *added], test) for added in (variants, copies(rows, len(variants)))
    )
    # Agresti and Min's (2005) interval for paired shares, which is not empty where both agree.
    count = len(test) + 2
    won, lost = ((each.sum() + 0.5) / count for each in (ours & ~theirs, theirs & ~ours))
    half = 1.96 * np.sqrt((won + lost - (won - lost) ** 2) / count)
    low, high = (100 * np.clip([won - lost - half, won - lost + half], -1, 1)).tolist()
    return Usefulness(len(test), 100 * float(ours.mean()), 100 * float(theirs.mean()), (low, high))


def copies(rows: Labelled, count: int) -> Labelled:
    """So many copies, spread evenly over the rows, and any that are left over the labels."""
    groups: dict[str, list[tuple[str, str]]] = {}
    for row in rows:
        groups.setdefault(row[1], []).append(row)
    mixed = [row for turn in zip_longest(*groups.values()) for row in turn if row]
    return list(islice(cycle(mixed), count))


def right(training: Labelled, test: Labelled) -> Bools:
    """Which test rows logistic regression gets right, on TF-IDF of words and pairs of words."""
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    (texts, labels), (asked, truth) = zip(*training, strict=True), zip(*test, strict=True)
    unit = rf"[{RUN_ON}]|[^\W{RUN_ON}]+"
    features = TfidfVectorizer(token_pattern=unit, ngram_range=(1, 2), sublinear_tf=True)
    model = make_pipeline(features, LogisticRegression(C=10, max_iter=1000)).fit(texts, labels)
    return np.asarray(model.predict(asked) == np.array(truth))
