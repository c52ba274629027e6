"""The verdict of the preset ``gan``: the discriminator's model minus the control."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.statistics import Estimate, over_seeds, with_interval
from bertgan.adapters.runs.result import Result
from bertgan.domain.evaluation import GROUPS
from bertgan.domain.gan.comparison import (
    LOWER_IS_BETTER,
    VALIDATION,
    curve_of,
    differences,
    main_references,
)
from bertgan.domain.training.trouble import LEAST_AUC

MODELS = {"before": "the fine-tuned model", "control": "the control"}
_KEPT = MODELS | {"after": "the discriminator's model"}


def gains(arm: Arm, other: str) -> dict[str, Estimate]:
    """Return ``after`` minus another stage, with intervals over seeds or else over the samples."""
    found = [trial.comparison["after_minus"][other] for trial in arm.trials]
    if len(found) > 1:
        return _over_seeds([{name: x["value"] for name, x in each.items()} for each in found])
    return {name: with_interval(x["value"], x["error"], GROUPS - 1) for name, x in found[0].items()}


def contest_verdict(arm: Arm) -> str:
    """Return one sentence on the comparison, and then what was kept and any caveat."""
    seeds = "one seed" if len(arm.trials) == 1 else f"{len(arm.trials)} seeds"
    auc = float(np.mean([trial.critic[-1]["validation"]["auc"] for trial in arm.trials]))
    place = "on held-out prompts" if arm.trials[0].prompts else "at equal diversity"
    first = _compared(_KEPT["after"], MODELS["control"], gains(arm, "control"), place)
    second = _compared("It", MODELS["before"], gains(arm, "before"))
    kept = Counter(_KEPT[trial.comparison["kept"]] for trial in arm.trials)
    counts = [name if len(arm.trials) == 1 else f"{name} in {n}" for name, n in kept.most_common()]
    sentences = [
        f"{first[0].upper()}{first[1:]} ({seeds}; the discriminator's AUC is {auc:.2f}).",
        f"{second}.",
        f"Validation kept {', and '.join(counts)}{f' of {seeds}' * (len(arm.trials) > 1)}.",
    ]
    if auc < LEAST_AUC:
        sentences.append(
            "After its warm-up, the discriminator could hardly tell real from generated text, so "
            + (
                "any gain is probably from the other rewards."
                if arm.trials[0].prompts
                else "it had little to teach."
            )
        )
    return " ".join(sentences)


def comparisons(arms: Sequence[Arm]) -> list[str]:
    """Return a sentence on the first study against each other one that it can be paired with."""
    return list(filter(None, (_between(arms[0], other) for other in arms[1:])))


def _between(first: Arm, second: Arm) -> str:
    """Return a sentence on the first study's trained models minus the second's, paired by seed.

    There is none unless both have the same seeds, and were scored in the same way.
    """
    theirs = {trial.seed: trial for trial in second.trials}
    references = main_references(first.trials[0].stages["after"])
    names = [name for name in first.signatures if name.endswith(f"/{references}")]
    alike = all(first.signatures[x] == second.signatures.get(x, first.signatures[x]) for x in names)
    if len(theirs) < 2 or theirs.keys() != {trial.seed for trial in first.trials} or not alike:
        return ""
    if not _same_task(first.trials[0], second.trials[0], references):
        return ""
    curves = [
        [curve_of("after", each.stages, each.errors) for each in (trial, theirs[trial.seed])]
        for trial in first.trials
    ]
    found = [differences(ours, other, references) for ours, other in curves]
    estimates = _over_seeds([{name: x.value for name, x in each.items()} for each in found])
    place = "on held-out prompts" if first.trials[0].prompts else "at equal diversity"
    return f"{_compared(first.name, second.name, estimates, place)} ({len(found)} seeds, paired)."


def differing(trial: Result, count: int) -> list[int]:
    """Return the first prompts to which the control and the discriminator's model differ."""
    answers = zip(trial.samples.get("control", ()), trial.samples["after"], strict=False)
    return [number for number, (one, two) in enumerate(answers) if one != two][:count]


def _same_task(first: Result, second: Result, references: str) -> bool:
    """Whether both trials have scores against these references, for the same prompts if any."""
    shared = min(len(first.prompts), len(second.prompts))
    ours, theirs = (list(trial.prompts.items())[:shared] for trial in (first, second))
    scored = any(name.endswith(f"/{references}") for name in second.stages["after"].scores)
    return (
        scored
        and references != VALIDATION
        and ours == theirs
        and bool(first.prompts) == bool(second.prompts)
    )


def _over_seeds(found: Sequence[Mapping[str, float]]) -> dict[str, Estimate]:
    names = [name for name in found[0] if all(name in each for each in found)]
    return {name: over_seeds([each[name] for each in found]) for name in names}


def _compared(subject: str, other: str, found: Mapping[str, Estimate], place: str = "") -> str:
    """A model wins only if some score's 95% interval favours it, and none favours the other."""
    if not found:
        return (
            f"{subject} could not be compared with {other}, since no sampling.temperatures gave "
            "them equal diversity"
        )
    signs = {
        (((each.low or 0) > 0) - ((each.high or 0) < 0)) * (-1 if name in LOWER_IS_BETTER else 1)
        for name, each in found.items()
    } - {0}
    outcomes = {(): "did not clearly differ from", (1,): "beat", (-1,): "lost to"}
    outcome = outcomes.get(tuple(signs), "had mixed results against")
    figures = " and ".join(f"{name} {each}" for name, each in found.items())
    return f"{subject} {outcome} {other}{f' {place}' * bool(place)}: {figures}"
