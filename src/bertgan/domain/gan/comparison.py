"""How much better one model is than another, by scores that training never saw."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bertgan.ports.metric import Evaluation

#: The name of the validation texts among a trial's references.
VALIDATION = "(validation)"
#: The scores on which a lower value is better.
LOWER_IS_BETTER = ("perplexity",)
# This is how much a point of each score counts when a model is chosen.
_WORTH = {"chrF": 2, "coverage": 1, "BLEU": 1}


class Measured(NamedTuple):
    """A value with its standard error."""

    value: float
    error: float


#: A model's scores and their standard errors at each temperature, with the usual one first.
Curve = Sequence[tuple[Evaluation, Mapping[str, float]]]


def curve_of(
    model: str, stages: Mapping[str, Evaluation], errors: Mapping[str, Mapping[str, float]]
) -> Curve:
    names = sorted(stage for stage in stages if stage.partition("@")[0] == model)
    return [(stages[name], errors.get(name, {})) for name in names]


def main_references(evaluation: Evaluation) -> str:
    """Return the name of the references that a verdict goes by: a test set, if there is one."""
    found = (re.fullmatch(r"(?:chrf|bleu\d?)/(.*)", score) for score in evaluation.scores)
    names = [each[1] for each in found if each]
    return "test" if "test" in names else names[0]


def differences(first: Curve, second: Curve, references: str) -> dict[str, Measured]:
    """Return the first model's scores minus the second's, against these references.

    Answers are compared by chrF and coverage. Plain texts are compared by BLEU and perplexity at
    equal Self-BLEU, and there is no result if no temperatures bring the two models to that.
    """
    scores = first[0][0].scores
    if f"chrf/{references}" in scores:
        names = {"coverage": f"coverage/{references}", "chrF": f"chrf/{references}"}
        points = {
            name: [_at(c[0], score) for c in (first, second)] for name, score in names.items()
        }
        return {name: _minus(*both) for name, both in points.items() if not np.isnan(both).any()}
    bleu = [name for name in scores if re.fullmatch(rf"bleu\d?/{re.escape(references)}", name)][-1]
    diversity = f"self_{bleu.partition('/')[0]}"
    ranges = [[_at(point, diversity).value for point in curve] for curve in (first, second)]
    low, high = max(map(min, ranges)), min(map(max, ranges))
    if np.isnan(np.concatenate(ranges)).any() or low > high:
        return {}
    target, found = float(np.clip(ranges[0][0], low, high)), {}
    for name, score in ("BLEU", bleu), ("perplexity", "perplexity_geometric"):
        both = [_interpolated(curve, diversity, score, target) for curve in (first, second)]
        if not np.isnan(both).any():
            found[name] = _minus(*both)
    return found


def best_on_validation(curves: Mapping[str, Curve]) -> str:
    """Return the model that gains most over the first, which wins any tie.

    Copying the whole prompt has full coverage, so a point of chrF counts as two of coverage.
    """
    start = next(iter(curves.values()))
    found = {name: differences(curve, start, VALIDATION) for name, curve in curves.items()}
    gains = {
        name: sum(_WORTH.get(score, 0) * x.value for score, x in each.items())
        for name, each in found.items()
        if each
    }
    return max(gains or curves, key=lambda name: gains.get(name, 0))


def _at(point: tuple[Evaluation, Mapping[str, float]], score: str) -> Measured:
    value = point[0].scores.get(score)
    return Measured(np.nan if value is None else value, point[1].get(score, 0.0))


def _minus(first: Measured, second: Measured) -> Measured:
    return Measured(first.value - second.value, float(np.hypot(first.error, second.error)))


def _interpolated(curve: Curve, diversity: str, score: str, target: float) -> Measured:
    """Return a score at some Self-BLEU, with an error that allows for Self-BLEU's own."""
    points = sorted((*_at(point, diversity), *_at(point, score)) for point in curve)
    x, x_errors, y, y_errors = np.transpose(points)
    slope = (y[-1] - y[0]) / (x[-1] - x[0]) if x[-1] > x[0] else 0
    errors = np.hypot(y_errors, slope * x_errors)
    return Measured(float(np.interp(target, x, y)), float(np.interp(target, x, errors)))
