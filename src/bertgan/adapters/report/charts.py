"""The report's charts, as SVG."""

import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter

from bertgan.adapters.report.arms import Arm, published
from bertgan.adapters.report.kinds import diversity_score, quality_scores
from bertgan.domain.display import escape_controls

_CURVES = {
    "mlm_loss": "Masked-LM loss",
    "answer_loss": "Loss from left to right",
    "discriminator_loss": "Discriminator's loss",
    "mean_logit_real": "Discriminator's mean logit on real text",
    "mean_logit_fake": "Discriminator's mean logit on fakes",
    "fake_diversity": "Distinct tokens in fakes, relative to real text",
}
_GAN_CURVES = {
    "recovery_reward": "Reward for prompt recovery",
    "consensus_reward": "Reward for consensus",
    "discriminator_auc": "Discriminator's AUC on each step's texts",
}
_MARKERS: dict[str, dict[str, Any]] = {
    "before": {"marker": "o", "fillstyle": "none"},
    "after": {"marker": "^", "alpha": 0.7},
    "control": {"marker": "s", "fillstyle": "none"},
    "selected": {"marker": "D"},
    "baseline": {"marker": "x"},
    "real": {"marker": "*", "markersize": 12},
}
_LINES = {"before": ":", "control": "--", "after": "-"}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_BAND = "#cccccc"
#: The number of training steps that are averaged into one dot of a curve.
WINDOW = 12


def svg(chart: Callable[[Figure], None]) -> bytes:
    """Draw a chart, leaving its text for the browser to set."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        matplotlib.rcParams["svg.fonttype"] = "none"
        matplotlib.rcParams["svg.hashsalt"] = "bertgan"
        matplotlib.rcParams["text.parse_math"] = False
        matplotlib.rcParams["axes.spines.top"] = matplotlib.rcParams["axes.spines.right"] = False
        figure, file = Figure(layout="constrained"), io.BytesIO()
        chart(figure)
        figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()


def training(arms: Sequence[Arm], figure: Figure) -> None:
    """Draw a panel for each logged value: its mean over trials, per step and per window."""
    titles = _CURVES | {key: title for arm in arms for key, title in arm.curves.items()}
    bands = paper.bands() if (paper := published(arms)) else {}
    panels: list[Callable[[Axes, Sequence[Arm]], None]] = []
    if any(_is_logged(arm, "validation_before") for arm in arms):
        panels.append(_bound_by_epoch)
    for key, title in titles.items():
        if any(_is_logged(arm, key) for arm in arms):
            panels.append(partial(_by_step, key, title, bands.get(key)))
    if any(trial.critic for arm in arms for trial in arm.trials):
        panels.append(_critic_losses)
    adversarial = [
        replace(arm, trials=[replace(x, training=x.gan) for x in arm.trials]) for arm in arms
    ]
    for key, title in _GAN_CURVES.items():
        if any(_is_logged(arm, key) for arm in adversarial):
            panels.append(lambda axes, _, k=key, t=title: _by_step(k, t, None, axes, adversarial))  # type: ignore[misc]
    for panel, axes in zip(panels, _grid(figure, len(panels), 2.6), strict=True):
        axes.locator_params("x", integer=True)
        panel(axes, arms)
    band = [Patch(color=_BAND, label=f"{paper.name}, mean ± 2 SD")] if paper and bands else []
    legend(figure, [*_arm_legend(arms), *band])


def _grid(figure: Figure, count: int, height: float) -> list[Axes]:
    rows = -(-count // 2)
    figure.set_size_inches(10, 0.5 + height * rows)
    return [figure.add_subplot(rows, min(2, count), place + 1) for place in range(count)]


def _by_step(key: str, title: str, band: Any, axes: Axes, arms: Sequence[Arm]) -> None:
    axes.set(title=title, xlabel="Training step")
    if band:
        axes.fill_between(*band, color=_BAND, linewidth=0)
    for index, arm in enumerate(arms):
        # A user's objective need not log a figure at every step.
        logs = [[step.get(key, np.nan) for step in trial.training] for trial in arm.trials]
        # Trials that stop early differ in length.
        values = np.mean([log[: min(map(len, logs))] for log in logs], 0)
        curve = np.array([np.arange(1, len(values) + 1), values])[:, np.isfinite(values)]
        windows = curve[:, : curve.shape[1] // WINDOW * WINDOW].reshape(2, -1, WINDOW).mean(2)
        axes.plot(*curve, color=colour_of(index), linewidth=0.8, alpha=0.6)
        axes.plot(*windows, color=colour_of(index), marker="o", markersize=4)


def _critic_losses(axes: Axes, arms: Sequence[Arm]) -> None:
    first = {
        key for arm in arms for trial in arm.trials for step in trial.critic[:1] for key in step
    }
    title = "Discriminator's loss" + " on tokens, and then on sentences" * ("token_loss" in first)
    title += " on prompts, and then on fakes" * ("recovery_loss" in first)
    axes.set(title=title, xlabel="Its training step")
    for index, arm in enumerate(arms):
        for trial, key in product(
            arm.trials, ("token_loss", "recovery_loss", "discriminator_loss")
        ):
            points = np.reshape([(r["step"], r[key]) for r in trial.critic if key in r], (-1, 2))
            axes.plot(*points.T, color=colour_of(index), linewidth=0.8, alpha=0.6)


def _bound_by_epoch(axes: Axes, arms: Sequence[Arm]) -> None:
    """Plot the validation perplexity by epoch, with a line for each trial."""
    answers = all(arm.trials[0].prompts for arm in arms)
    exact = all("answer_loss" in step for arm in arms for step in arm.trials[0].training[:1])
    title = (
        f"Perplexity{'' if exact else ' bound'} on validation {'answers' if answers else 'text'}"
    )
    axes.set(title=title, xlabel="Epoch", yscale="log")
    axes.yaxis.set_major_formatter(LogFormatter())  # the default formatter writes TeX
    axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.5)))
    for index, arm in enumerate(arms):
        for log in (trial.training for trial in arm.trials if _is_logged(arm, "validation_before")):
            epochs = [log[0]["validation_before"]]
            epochs += [record["validation"] for record in log if "validation" in record]
            bounds = [each.get("perplexity") or each["perplexity_bound"] for each in epochs]
            first = int(exact)  # before training, BERT cannot write from left to right
            axes.plot(
                range(first, len(bounds)),
                bounds[first:],
                color=colour_of(index),
                marker="o",
                markersize=4,
            )


def quality_and_diversity(arms: Sequence[Arm], figure: Figure) -> None:
    """Plot BLEU against Self-BLEU, with a panel per corpus and a point per trial and stage."""
    scores = list(dict.fromkeys(s for arm in arms for s in quality_scores(arm.signatures)))
    for score, axes in quality_panels(scores, figure).items():
        names = diversity_score(score), score
        for index, arm in enumerate(arms):
            for stage in arm.stages if score in arm.signatures else ():
                points = np.array([arm.values(stage, name) for name in names], float)
                colour = "black" if stage == "real" else colour_of(index)
                axes.plot(*points, color=colour, linestyle="", **_MARKERS[stage])
            for model in _LINES if score in arm.signatures else ():
                _temperature_curve(axes, arm, model, score, colour_of(index))
    stages = [
        Line2D([], [], color="grey", linestyle="", label=stage, **marker)
        for stage, marker in _MARKERS.items()
        if any(stage in arm.stages for arm in arms)
    ]
    legend(figure, [*_arm_legend(arms), *stages])


def quality_panels(scores: Sequence[str], figure: Figure) -> dict[str, Axes]:
    """Return empty, labelled axes for plotting each BLEU score against its Self-BLEU."""
    panels = dict(zip(scores, _grid(figure, len(scores), 3.3), strict=True))
    for score, axes in panels.items():
        axes.set_xlabel(f"{diversity_score(score)} (lower is more varied)")
        axes.set_ylabel(f"{escape_controls(score)}\n(higher is closer)")
    return panels


def _temperature_curve(axes: Axes, arm: Arm, model: str, score: str, colour: str) -> None:
    if len(curve := arm.curve(model)) < 2:
        return
    names = diversity_score(score), score
    values = [[arm.values(stage, name) for name in names] for stage in curve.values()]
    points = np.array(values, float).mean(2)
    axes.plot(*points.T, color=colour, linestyle=_LINES[model], **_MARKERS[model])
    for temperature, (x, y) in zip(curve, points, strict=True):
        axes.annotate(
            str(temperature), (x, y), (5, -9), textcoords="offset points", color=colour, size=8
        )


def colour_of(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def _is_logged(arm: Arm, key: str) -> bool:
    return all(any(key in step for step in trial.training) for trial in arm.trials)


def _arm_legend(arms: Sequence[Arm]) -> list[Patch]:
    return [
        Patch(color=colour_of(index), label=escape_controls(arm.name))
        for index, arm in enumerate(arms)
    ]


def legend(figure: Figure, keys: Sequence[Patch | Line2D], columns: int = 5) -> None:
    labels = [str(key.get_label()) for key in keys]
    figure.legend(keys, labels, loc="outside upper center", ncols=columns, frameon=False)
