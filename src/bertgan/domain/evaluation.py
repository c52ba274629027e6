"""Combining all metrics' scores for one set of samples, and estimating their standard errors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bertgan.domain.text.words import token_pattern
from bertgan.errors import BertganError
from bertgan.ports import Metric
from bertgan.ports.metric import Evaluation, Scores
from bertgan.ports.text import Floats

#: The jackknife splits the samples into this many groups, or into single samples if there are
#: fewer.
GROUPS = 20
#: The reason that warnings give when a model cannot score a text.
UNSCORED = (
    "each is too short for the model to score, or half or more of its tokens are unknown to it"
)
_DEPENDS_ON_COUNT = r"self_bleu|unique\d/"


def evaluate(
    samples: Sequence[str],
    metrics: Sequence[Metric],
    warnings: Sequence[str] = (),
    tokens: str = "space",
) -> Evaluation:
    """Run every metric on the samples. The result's warnings start with ``warnings``."""
    return _gather(samples, [metric.measure(samples) for metric in metrics], warnings, tokens)


def evaluate_with_errors(
    samples: Sequence[str],
    metrics: Sequence[Metric],
    warnings: Sequence[str] = (),
    tokens: str = "space",
    more: Sequence[Scores] = (),
) -> tuple[Evaluation, dict[str, float]]:
    """Run :func:`evaluate`, add the precomputed ``more`` scores, and return standard errors too."""
    found = [metric.measure(samples) for metric in metrics]
    errors: dict[str, float] = {}
    for metric, scores in zip(metrics, found, strict=True):
        errors |= jackknife(metric, samples) if scores.errors is None else scores.errors
    errors |= {name: error for scores in more for name, error in (scores.errors or {}).items()}
    return _gather(samples, [*found, *more], warnings, tokens), errors


def without_diversity(evaluation: Evaluation) -> Evaluation:
    """Drop Self-BLEU and unique n-grams, which are comparable only between sets of equal size."""
    kept = [name for name in evaluation.scores if not re.match(_DEPENDS_ON_COUNT, name)]
    return replace(
        evaluation,
        scores={name: evaluation.scores[name] for name in kept},
        signatures={name: text for name, text in evaluation.signatures.items() if name in kept},
        warnings=[text for text in evaluation.warnings if not re.match(_DEPENDS_ON_COUNT, text)],
    )


def jackknife(metric: Metric, samples: Sequence[str]) -> dict[str, float]:
    """Estimate standard errors by leaving out each of g groups: ``sqrt((g − 1) · variance)``.

    A bootstrap would repeat samples, which Self-BLEU and unique n-grams would count as mode
    collapse.
    """
    if (groups := min(GROUPS, len(samples))) < 2:
        return {}
    subsets = [
        metric.measure([s for number, s in enumerate(samples) if number % groups != group]).values
        for group in range(groups)
    ]
    columns = {name: np.array([each.get(name) for each in subsets], float) for name in subsets[0]}
    return {
        name: float(np.sqrt((groups - 1) * values.var()))
        for name, values in columns.items()
        if not np.isnan(values).any()
    }


def mostly_known(ids: Sequence[int], unknown: int) -> bool:
    """Return whether fewer than half of a text's tokens are the unknown token.

    Other texts are not scored, because a model gives a run of unknown tokens a high probability.
    """
    return 2 * ids.count(unknown) < len(ids)


def perplexity_scores(logs: Floats, signature: str) -> Scores:
    """Return the arithmetic and geometric mean perplexity from log-perplexities, ignoring NaN.

    >>> [round(mean, 6) for mean in perplexity_scores(np.log([2, 8]), "").values.values()]
    [5.0, 4.0]
    """
    scored = logs[~np.isnan(logs)]
    errors: dict[str, float] = {}
    scores = Scores(errors=errors)
    for name, mean in ("perplexity", "arithmetic"), ("perplexity_geometric", "geometric"):
        scores.values[name] = None
        scores.signatures[name] = f"mean:{mean}|{signature}"
    if len(scored):
        scores.values["perplexity"] = float(np.exp(scored).mean())
        scores.values["perplexity_geometric"] = float(np.exp(scored.mean()))
    if len(scored) > 1:
        root = np.sqrt(len(scored) - 1)
        errors["perplexity"] = float(np.exp(scored).std() / root)
        errors["perplexity_geometric"] = float(np.exp(scored.mean()) * scored.std() / root)
    if unscored := len(logs) - len(scored):
        scores.warnings.append(
            f"Perplexity leaves out {unscored} of {len(logs)} samples, since {UNSCORED}."
        )
    return scores


def _gather(
    samples: Sequence[str], found: Sequence[Scores], warnings: Sequence[str], tokens: str
) -> Evaluation:
    names = Counter(name for scores in found for name in scores.values)
    split = token_pattern(tokens)
    if duplicates := [name for name, count in names.items() if count > 1]:
        raise BertganError(f"Two metrics give a score called {duplicates[0]!r}. Rename yours.")
    return Evaluation(
        count=len(samples),
        mean_length=sum(len(split.findall(sample)) for sample in samples) / len(samples),
        scores={name: value for scores in found for name, value in scores.values.items()},
        signatures={name: text for scores in found for name, text in scores.signatures.items()},
        warnings=[*warnings, *(warning for scores in found for warning in scores.warnings)],
    )
