"""One sentence on what training changed."""

import re

import numpy as np

from bertgan.adapters.report.arms import Arm
from bertgan.adapters.report.contest import contest_verdict
from bertgan.adapters.report.kinds import quality_scores
from bertgan.adapters.report.statistics import change
from bertgan.domain.training.trouble import LEAST_AUC


def verdict(arm: Arm) -> str:
    """Summarise what training changed, in one sentence.

    A score is said to have risen or fallen only if the 95% interval of its change excludes 0.
    """
    if all(trial.comparison for trial in arm.trials):
        return contest_verdict(arm)
    return " ".join([_change(arm), *_useless_discriminator(arm)])


def _useless_discriminator(arm: Arm) -> list[str]:
    logs = [trial.critic or trial.training for trial in arm.trials]
    aucs = [log[-1].get("validation", {}).get("auc") for log in logs if log]
    if not aucs or None in aucs or (auc := float(np.mean(aucs))) >= LEAST_AUC:
        return []
    return [f"The discriminator could hardly tell real from generated text (AUC {auc:.2f})."]


def _change(arm: Arm) -> str:
    logs = [trial.training for trial in arm.trials]
    if all(log and log[-1].get("validation", {}).get("best_epoch") == 0 for log in logs):
        return "No epoch predicted held-out text better, so the model is kept as it began."
    if not any(logs):
        return "The generator was not trained."
    if arm.trials[0].prompts:
        return _answers_verdict(arm)
    if "before" not in arm.stages:
        return "The model was not sampled before training, so no change was measured."
    clauses = filter(None, (_bound_clause(arm), _samples_clause(arm)))
    caveats = [_seeds(arm)]
    if any("discriminator_loss" in record for record in logs[0]):
        caveats.append("with no control to show what the discriminator added")
    sentence = f"{'; '.join(clauses)} ({', '.join(caveats)})."
    return sentence[0].upper() + sentence[1:]


def _seeds(arm: Arm) -> str:
    return "one seed" if len(arm.trials) == 1 else f"{len(arm.trials)} seeds"


def _answers_verdict(arm: Arm) -> str:
    score = next(each for each in arm.signatures if each.startswith("sacrebleu/"))
    name = "BLEU"
    if "|eff:yes|" in arm.signatures[score]:  # the references are too short for 4-grams
        score, name = f"chrf/{score.partition('/')[2]}", "chrF"
    means = {stage: np.mean(np.array(arm.values(stage, score), float)) for stage in arm.stages}
    chosen = (
        f", and {means['selected']:.1f} if the discriminator chooses them"
        if "selected" in means
        else ""
    )
    copying = ""
    if (copied := means.get("copy")) is not None:
        lost = copied >= means["after"]
        copying = f"{'The model does not beat copying' if lost else 'Copying'} the prompt"
        copying = f" {copying}{', which' * bool(lost)} scores {copied:.1f}."
    return (
        f"Answers to held-out prompts have a {name} of {means['after']:.1f}{chosen} "
        f"({_seeds(arm)}).{copying}"
    )


def _bound_clause(arm: Arm) -> str:
    scores = [score for score in arm.signatures if score.startswith("perplexity_bound/")]
    if not scores:
        return ""
    old, new = (np.mean(np.array(arm.values(s, scores[-1]), float)) for s in ("before", "after"))
    return f"training took the perplexity bound on held-out text from {old:,.1f} to {new:,.1f}"


def _samples_clause(arm: Arm) -> str:
    quality = quality_scores(arm.signatures)
    names = {s: "BLEU" if len(quality) == 1 else f"the score {s}" for s in quality[-2:]}
    names |= {s: "Self-BLEU" for s in arm.signatures if re.fullmatch("self_bleu4?", s)}
    names |= {s: "perplexity" for s in arm.signatures if s == "perplexity_geometric"}
    moved: dict[str, list[str]] = {"rose": [], "fell": [], "did not clearly change": []}
    for score, name in names.items():
        difference = change(arm, score)
        direction = (
            "rose" if (difference.low or 0) > 0 else "fell" if (difference.high or 0) < 0 else None
        )
        moved[direction or "did not clearly change"].append(name)
    parts = [f"{' and '.join(each)} {direction}" for direction, each in moved.items() if each]
    *first, last = parts
    return f"in the samples, {''.join(f'{part}, ' for part in first)}{'and ' * bool(first)}{last}"
