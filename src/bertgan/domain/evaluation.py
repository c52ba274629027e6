"""All the metrics' scores for one set of samples, and how far chance moves them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bertgan.domain.text.words import token_pattern
from bertgan.errors import BertganError
from bertgan.ports import Evaluation, Floats, Metric, Scores

#: The jackknife deals the samples into this many groups, or one each if they are fewer.
GROUPS = 20
#: Why a model gives a text no figure.
UNSCORED = (
    "each is too short for the model to score, or half or more of its tokens are unknown to it"
)
_BY_COUNT = r"self_bleu|unique\d/"


def evaluate(
    samples: Sequence[str],
    metrics: Sequence[Metric],
    warnings: Sequence[str] = (),
    tokens: str = "space",
) -> Evaluation:
    """Gather what each metric finds, after the ``warnings`` already known."""
    return _gather(samples, [metric.measure(samples) for metric in metrics], warnings, tokens)


def evaluate_with_errors(
    samples: Sequence[str],
    metrics: Sequence[Metric],
    warnings: Sequence[str] = (),
    tokens: str = "space",
    more: Sequence[Scores] = (),
) -> tuple[Evaluation, dict[str, float]]:
    """The same with ``more`` scores, and the standard errors of those that have one."""
    found, errors = [metric.measure(samples) for metric in metrics], dict[str, float]()
    for metric, scores in zip(metrics, found, strict=True):
        errors |= jackknife(metric, samples) if scores.errors is None else scores.errors
    errors |= {name: error for scores in more for name, error in (scores.errors or {}).items()}
    return _gather(samples, [*found, *more], warnings, tokens), errors


def without_diversity(evaluation: Evaluation) -> Evaluation:
    """Without the scores that can be compared only between sets of as many samples."""
    kept = [name for name in evaluation.scores if not re.match(_BY_COUNT, name)]
    return replace(
        evaluation,
        scores={name: evaluation.scores[name] for name in kept},
        signatures={name: text for name, text in evaluation.signatures.items() if name in kept},
        warnings=[text for text in evaluation.warnings if not re.match(_BY_COUNT, text)],
    )


def jackknife(metric: Metric, samples: Sequence[str]) -> dict[str, float]:
    """Standard errors, from leaving out each of g groups: ``sqrt((g − 1) · variance)``.

    A bootstrap would repeat samples, which Self-BLEU and unique n-grams take for collapse.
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


def legible(ids: Sequence[int], unknown: int) -> bool:
    """Whether a model knows most of a text's tokens. It finds a run of unknown ones very likely."""
    return 2 * ids.count(unknown) < len(ids)


def perplexity_scores(logs: Floats, signature: str) -> Scores:
    """Both means of the samples' perplexities, from their logarithms; NaN is left out.

    >>> [round(mean, 6) for mean in perplexity_scores(np.log([2, 8]), "").values.values()]
    [5.0, 4.0]
    """
    scored, errors = logs[~np.isnan(logs)], dict[str, float]()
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
    names, split = (
        Counter(name for scores in found for name in scores.values),
        token_pattern(tokens),
    )
    if twice := [name for name, count in names.items() if count > 1]:
        raise BertganError(f"Two metrics give a score called {twice[0]!r}. Rename yours.")
    return Evaluation(
        count=len(samples),
        mean_length=sum(len(split.findall(sample)) for sample in samples) / len(samples),
        scores={name: value for scores in found for name, value in scores.values.items()},
        signatures={name: text for scores in found for name, text in scores.signatures.items()},
        warnings=[*warnings, *(warning for scores in found for warning in scores.warnings)],
    )
