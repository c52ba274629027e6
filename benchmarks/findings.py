"""The tables and charts of the docs' findings, from finished runs.

Intervals of n-gram scores come from a half-sample bootstrap: the spread of a score over random
halves of a set estimates its standard error on the whole set. Drawing with replacement would repeat
samples, which Self-BLEU takes for collapse.
"""

import argparse
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.charts import BLUE, GREEN, GREY, ORANGE, publish
from bertgan import Experiment
from bertgan.bootstrap import Adapters
from bertgan.metrics.ngrams import NgramMetric
from bertgan.storage.run_folder import RunFolder

HALVES, Z = 400, 1.96
NGRAMS = {
    "bleu/tbc": "BLEU, BookCorpus",
    "bleu/wiki103": "BLEU, WikiText",
    "self_bleu": "Self-BLEU",
}
OTHERS = {"perplexity_geometric": "Perplexity", "copied8": "Copied 8-grams, %"}
REAL, UNTRAINED = "Real text", "Untrained"
STYLES = {
    REAL: ("black", "*"),
    UNTRAINED: (GREY, "o"),
    "thesis": (ORANGE, "s"),
    "blind": ("#e69f00", "D"),
    "mlm": (BLUE, "^"),
    "straight-through": ("#cc79a7", "P"),
    "policy-gradient": (GREEN, "v"),
}
CONTRASTS = [("blind", "thesis"), ("straight-through", "mlm"), ("policy-gradient", "mlm")]


@dataclass(frozen=True)
class Set:
    """One stage of one run."""

    arm: str
    seed: int
    temperature: float
    scores: dict[str, float]
    errors: dict[str, float]
    #: ``[1 + HALVES, NGRAMS]``: the whole set's scores, and then each half's.
    draws: np.ndarray


@cache
def halves(count):
    """The same for every set, because samples with one number have one length."""
    random = np.random.default_rng(0)
    return [np.arange(count), *(random.permutation(count)[: count // 2] for _ in range(HALVES))]


def read(path):
    """A run's sets. Real text has no seed or temperature, and 0 stands for both."""
    store = RunFolder(path)
    config = Experiment.from_file(store.config).config
    metric = NgramMetric(Adapters(config).data.references())
    after = config.training.estimator if config.training.generator.rate else UNTRAINED
    arms = {"real": REAL, "before": UNTRAINED, "after": after}
    for stage, evaluation in store.evaluations().items():
        model, _, temperature = stage.partition("@")
        where = config.seed, float(temperature or config.sampling.temperature)
        samples = np.array(store.samples(stage), object)
        found = (metric.measure(samples[half]).values for half in halves(len(samples)))
        draws = np.array([[values[name] for name in NGRAMS] for values in found])
        errors = store.errors()[stage]
        yield Set(
            arms[model], *((0, 0) if model == "real" else where), evaluation.scores, errors, draws
        )


def margin(draws):
    """Half the width of the 95% interval."""
    return Z * draws[1:].std(0, ddof=1)


def cell(draws, sign=""):
    """
    >>> cell(np.array([-2.0, 1.0, 2.0, 3.0]), "+")
    '−2.0 ± 2.0'
    """
    return f"{draws[0]:{sign}.1f} ± {margin(draws):.1f}".replace("-", "−")


def cells(each):
    perplexity, copied = ((each.scores[name], Z * each.errors[name]) for name in OTHERS)
    return [
        *map(cell, each.draws.T),
        "{:.0f} ± {:.0f}".format(*perplexity),
        "{:.2f} ± {:.2f}".format(*copied),
    ]


def table(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]


def gain(draws, curve):
    """Mean BLEU above a straight line fitted to the curve's, at the same Self-BLEU.

    >>> curve = np.array([[[1.0, 1, 1]], [[5, 5, 3]]])
    >>> gain(np.array([[5, 7, 2]]), curve).round()
    array([3.])
    """
    lines = [np.polyfit(each[:, 2], each[:, :2].mean(1), 1) for each in np.stack(curve, 1)]
    slopes, intercepts = np.transpose(lines)
    return draws[:, :2].mean(1) - slopes * draws[:, 2] - intercepts


def arms_table(sets):
    def row(each):
        where = [str(each.seed), str(each.temperature)] if each.arm != REAL else ["", ""]
        return [
            each.arm if each.arm in (REAL, UNTRAINED) else f"`{each.arm}`",
            *where,
            *cells(each),
        ]

    return table(["Arm", "Seed", "T", *NGRAMS.values(), *OTHERS.values()], map(row, sets))


def contrasts_table(sets):
    """Differences at a temperature of 1, as means over the seeds that both sides have."""
    curve = [each.draws for each in sets if each.arm == UNTRAINED]
    arms = {}
    for each in sets:
        if each.temperature == 1:
            with_gain = np.column_stack([each.draws, gain(each.draws, curve)])
            arms.setdefault(each.arm, {})[each.seed] = with_gain
    untrained = arms.pop(UNTRAINED)
    rows = []
    for arm, seeds in arms.items():
        mean = np.mean(list(seeds.values()), 0)
        gaps = mean[:, :3] - np.mean(list(untrained.values()), 0)[:, :3]
        rows.append((f"`{arm}` − untrained", len(seeds), np.column_stack([gaps, mean[:, 3]])))
    for one, other in CONTRASTS:
        gaps = [arms[one][seed] - arms[other][seed] for seed in arms[one].keys() & arms[other]]
        rows.append((f"`{one}` − `{other}`", len(gaps), np.mean(gaps, 0)))
    return table(
        ["Difference", "Seeds", *NGRAMS.values(), "Gain over cooling"],
        ([name, str(seeds), *(cell(c, "+") for c in gaps.T)] for name, seeds, gaps in rows),
    )


def chart(sets):
    figure = Figure(figsize=(8, 4.2))
    for column, axes in enumerate(figure.subplots(1, 2)):
        for arm, seed in dict.fromkeys((each.arm, each.seed) for each in sets):
            curve = [each for each in sets if (each.arm, each.seed) == (arm, seed)]
            points = np.array([each.draws[0] for each in curve])[:, [2, column]]
            spreads = np.array([margin(each.draws) for each in curve])[:, [2, column]]
            colour, marker = STYLES[arm]
            axes.errorbar(*points.T, *spreads.T[::-1], "none", ecolor=colour, alpha=0.2)
            line, size = "-" if len(curve) > 1 else "", 12 if arm == REAL else 6
            axes.plot(*points.T, color=colour, marker=marker, ls=line, ms=size, label=arm)
            for each, point in zip(curve, points, strict=True) if line else ():
                offset = {"xytext": (5, -10), "textcoords": "offset points"}
                axes.annotate(each.temperature, point, color=colour, size=8, **offset)
        axes.set(xlabel="Self-BLEU (lower is more varied)", ylabel=list(NGRAMS.values())[column])
    keys = dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=4)
    return figure


def compare(studies):
    runs = [config.parent for study in studies for config in study.glob("seed-*/config.toml")]
    found = {(list(STYLES).index(s.arm), s.seed, s.temperature): s for r in runs for s in read(r)}
    sets = [found[key] for key in sorted(found)]
    publish("estimators", arms_table(sets), chart(sets))
    publish("contrasts", contrasts_table(sets))


def against_real(run):
    real, *samples = read(run)
    rows = [[REAL, *cells(real)]]
    for each in samples:
        shares = (100 * each.scores[name] / real.scores[name] for name in (*NGRAMS, *OTHERS))
        rows.append(["Samples", *cells(each)])
        rows.append(["As a share of real text's", *(f"{share:.0f}%" for share in shares)])
    rows.append(["Target", "≥ 90%", "≥ 90%", "≤ 100%", "≤ 100%", "≤ 100%"])
    publish("recommended", table(["", *NGRAMS.values(), *OTHERS.values()], rows))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", type=Path, nargs="*", help="the arms' study folders")
    parser.add_argument("--recommended", type=Path, help="a run folder of that preset")
    arguments = parser.parse_args()
    if arguments.studies:
        compare(arguments.studies)
    if arguments.recommended:
        against_real(arguments.recommended)
