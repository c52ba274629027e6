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
from bertgan.adapters.metrics.ngrams import NgramMetric
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.services.trial.building import task_of

HALVES, Z = 400, 1.96
NGRAMS = {
    "bleu/tbc": "BLEU, BookCorpus",
    "bleu/wiki103": "BLEU, WikiText",
    "self_bleu": "Self-BLEU",
}
#: A few hundred samples share a handful of 4-grams, so curves and gains are taken at order 2.
BIGRAMS = ["BLEU-2", "Self-BLEU-2"]
OTHERS = {"perplexity_geometric": "Perplexity", "copied8": "Copied 8-grams, %"}
COLUMNS = [*NGRAMS.values(), *BIGRAMS, *OTHERS.values()]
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
    #: ``[1 + HALVES, NGRAMS + BIGRAMS]``: the whole set's scores, and then each half's.
    draws: np.ndarray


@cache
def halves(count):
    """The same for every set, because samples with one number have one length."""
    random = np.random.default_rng(0)
    return [np.arange(count), *(random.permutation(count)[: count // 2] for _ in range(HALVES))]


def resampled(samples, references):
    """A set's draws. BLEU-2 is the mean over the two corpora."""
    metrics = NgramMetric(references), NgramMetric(references, bleu_order=2)
    for half in halves(len(samples)):
        usual, (*bleu, self_bleu) = (
            list(map(metric.measure(samples[half]).values.get, NGRAMS)) for metric in metrics
        )
        yield [*usual, np.mean(bleu), self_bleu]


def read(path):
    """A run's sets. Real text has no seed or temperature, and 0 stands for both."""
    store = RunFolder(path)
    config = Experiment.from_file(store.config).config
    text = task_of(config).text
    references = text.references()
    # The folders that we keep leave out the corpora's sentences.
    real = list(map(text.tokenizer.decode, text.real))
    after = config.training.estimator if config.training.generator.rate else UNTRAINED
    arms = {"real": REAL, "before": UNTRAINED, "after": after}
    for stage, evaluation in store.evaluations().items():
        model, _, temperature = stage.partition("@")
        where = config.seed, float(temperature or config.sampling.temperature)
        samples = np.array(real if model == "real" else store.samples(stage), object)
        draws = np.array([*resampled(samples, references)])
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
    return f"{draws[0]:{sign}.1f} ± {margin(draws):.1f}".replace("-", "−") if draws.any() else "0"


def cells(each, ngrams=None):
    perplexity, copied = ((each.scores[name], Z * each.errors[name]) for name in OTHERS)
    return [
        *map(cell, each.draws.T[:ngrams]),
        "{:.0f} ± {:.0f}".format(*perplexity),
        "{:.2f} ± {:.2f}".format(*copied) if any(copied) else "0",
    ]


def table(header, rows):
    rule = ["---", *["--:"] * (len(header) - 1)]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]


def gain(draws, curve):
    """BLEU-2 above the straight line fitted to the curve's, at the same Self-BLEU-2.

    >>> gain(np.array([[6, 2]]), np.array([[[1.0, 1]], [[5, 3]]])).round()
    array([3.])
    """
    lines = [np.polyfit(each[:, -1], each[:, -2], 1) for each in np.stack(curve, 1)]
    slopes, intercepts = np.transpose(lines)
    return draws[:, -2] - slopes * draws[:, -1] - intercepts


def arms_table(sets):
    def name(each):
        if each.arm == UNTRAINED:
            return f"{UNTRAINED}, T = {each.temperature}"
        return REAL if each.arm == REAL else f"`{each.arm}`, seed {each.seed}"

    return table(["Arm", *COLUMNS], ([name(each), *cells(each)] for each in sets))


def contrasts_table(sets):
    """Differences at a temperature of 1, as means over the seeds that both sides have."""
    curve = [each.draws for each in sets if each.arm == UNTRAINED]
    arms = {}
    for each in sets:
        if each.temperature == 1:
            scores = each.draws[:, :2].mean(1), each.draws[:, -2:], gain(each.draws, curve)
            arms.setdefault(each.arm, {})[each.seed] = np.column_stack(scores)
    # The gain is already a distance from the untrained model.
    [untrained] = (scores * [1, 1, 1, 0] for scores in arms.pop(UNTRAINED).values())
    gaps = {
        f"`{arm}` − untrained": [scores - untrained for scores in seeds.values()]
        for arm, seeds in arms.items()
    }
    for one, other in CONTRASTS:
        shared = arms[one].keys() & arms[other]
        gaps[f"`{one}` − `{other}`"] = [arms[one][seed] - arms[other][seed] for seed in shared]
    return table(
        ["Difference", "Seeds", "BLEU", *BIGRAMS, "Gain over cooling"],
        (
            [name, str(len(seeds)), *(cell(column, "+") for column in np.mean(seeds, 0).T)]
            for name, seeds in gaps.items()
        ),
    )


def chart(sets):
    figure = Figure(figsize=(8, 5))
    axes = figure.subplots()
    for arm in dict.fromkeys(each.arm for each in sets):
        own = [each for each in sets if each.arm == arm]
        points = np.array([each.draws[0] for each in own])[:, [-1, -2]]
        spreads = np.array([margin(each.draws) for each in own])[:, [-1, -2]]
        colour, marker = STYLES[arm]
        axes.errorbar(*points.T, *spreads.T[::-1], "none", ecolor=colour, alpha=0.25)
        line, size = "-" if arm == UNTRAINED else "", 13 if arm == REAL else 7
        axes.plot(*points.T, color=colour, marker=marker, ls=line, ms=size, label=arm)
        for each, point in zip(own, points, strict=True) if line else ():
            offset = {"xytext": (6, -12), "textcoords": "offset points"}
            axes.annotate(f"T = {each.temperature}", point, color=colour, **offset)
    axes.set(xlabel="Self-BLEU-2 (lower is more varied)", ylabel="BLEU-2 (higher is better)")
    axes.legend()
    return figure


def compare(studies):
    runs = [config.parent for study in studies for config in study.glob("seed-*/config.toml")]
    found = {(list(STYLES).index(s.arm), s.seed, s.temperature): s for r in runs for s in read(r)}
    sets = [found[key] for key in sorted(found)]
    publish("estimators", arms_table(sets), chart(sets))
    publish("contrasts", contrasts_table(sets))


def against_real(run):
    real, *_, after = read(run)
    shares = (100 * after.scores[name] / real.scores[name] for name in (*NGRAMS, *OTHERS))
    rows = [
        [REAL, *cells(real, len(NGRAMS))],
        ["Samples", *cells(after, len(NGRAMS))],
        ["As a share of real text's", *(f"{share:.0f}%" for share in shares)],
    ]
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
