"""Quality against passes: bert-base's samples in each order, beside the author's Gibbs samples.

Samples and their perplexities are kept in a folder, so a stopped run goes on.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.charts import BLUE, GREEN, GREY, ORANGE, publish
from bertgan import Experiment, read_texts
from bertgan.adapters.progress import progress_context, silent
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.sources import Lengths
from bertgan.services import metrics
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.loaded import LoadedModel
from bertgan.services.trial.building import task_of

SEED, MANY, FEW = 2026, 1000, 96
# A sampler that was tuned is judged on a seed that it has not seen.
UNSEEN = {"sweep": 2028, "short-sweep": 2033}
AUTHOR = "the author's Gibbs", 500
OTHERS = [
    *(("sweep", passes) for passes in (10, 20, 30)),
    ("gibbs", 200),
    ("left-to-right", 40),
    ("all-at-once", 10),
]
COLOURS = {"sweep": BLUE, "gibbs": GREY, "left-to-right": ORANGE, "all-at-once": GREEN}


@dataclass(frozen=True)
class Arm:
    samples: list[str]
    log_perplexities: np.ndarray

    def figures(self, ngrams, count):
        """Means, with their standard errors where each sample has a value of its own.

        The n-gram scores depend on the count, so they are averaged over sets of that many.
        """
        ends = range(count, len(self.samples) + 1, count)
        sets = [ngrams.measure(self.samples[end - count : end]).values for end in ends]
        names = {"BLEU, BookCorpus": "bleu/tbc", "BLEU, WikiText": "bleu/wiki103"}
        names["Self-unique bigrams"] = "unique2/self"
        return {
            "Log-perplexity": mean_and_error(self.log_perplexities),
            **{label: (np.mean([s[name] for s in sets]), None) for label, name in names.items()},
            "Repeated words, %": mean_and_error([repeated(text, 1) for text in self.samples]),
            "Repeated bigrams, %": mean_and_error([repeated(text, 2) for text in self.samples]),
        }


def mean_and_error(values):
    return np.mean(values), np.std(values, ddof=1) / np.sqrt(len(values))


def repeated(text, order):
    """The percentage of a sample's n-grams that it has already used.

    >>> repeated("a b a b c", 1), repeated("a b a b c", 2)
    (40.0, 25.0)
    """
    words = text.split()
    grams = list(zip(*(words[n:] for n in range(order)), strict=False))
    return 100 * (len(grams) - len(set(grams))) / len(grams)


def draw(work, precision, sampler, passes, count):
    sampling = {"sampler": sampler, "steps": passes}
    seed = UNSEEN.get(sampler, SEED)
    config = Experiment.from_preset("thesis", precision=precision, sampling=sampling).config
    store, name = RunFolder(work), f"{sampler}-{passes}"
    if missing := range(len(store.samples(name)), count):
        model, lengths = LoadedModel(config), Lengths.between(config.sampling.length)
        source = Sampling.of(model, config.sampling).source(model.sampler, lengths)
        with progress_context(True) as progress:
            for batch in source.blocks(Stream(seed).split("before"), missing, name, progress):
                store.add_samples(name, batch)
    return store.samples(name)


def judged(path, samples, perplexity):
    if not path.exists():
        np.save(path, perplexity.log_perplexities(samples))
    return Arm(samples, np.load(path))


def cell(mean, error):
    return f"{mean:.2f}" if error is None else f"{mean:.2f} ± {error:.2f}"


def table(rows):
    names = list(rows[AUTHOR])
    yield f"| Order | Passes | {' | '.join(names)} |\n|---|{'--:|' * (1 + len(names))}"
    for (order, passes), figures in rows.items():
        yield f"| {order} | {passes} | {' | '.join(cell(*figures[name]) for name in names)} |"


def chart(rows):
    figure = Figure(figsize=(8, 3.4))
    panels = {"Log-perplexity": "lower is better", "Self-unique bigrams": "higher is more varied"}
    for axes, (name, hint) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        axes.axhline(rows[AUTHOR][name][0], color="black", linewidth=0.6, linestyle=":")
        for order in dict.fromkeys(order for order, _ in rows):
            points = [(passes, *row[name]) for (o, passes), row in rows.items() if o == order]
            passes, means, errors = zip(*points, strict=True)
            errors, colour = [error or 0 for error in errors], COLOURS.get(order, "black")
            axes.errorbar(passes, means, errors, marker="o", color=colour, label=order)
        axes.set(xscale="log", xlabel="Passes of the model", ylabel=f"{name}\n({hint})")
        axes.set_xticks(ticks := [10, 20, 50, 100, 200, 500], map(str, ticks))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure


def measured(work, authors, precision, counts):
    """The author's arm and those that ``counts`` asks for, and what scores their n-grams."""
    (work / precision / "samples").mkdir(parents=True, exist_ok=True)
    inputs = task_of(config := Experiment.from_preset("thesis").config)
    [ngrams] = metrics.counted(config.scoring, inputs.text.references())
    [perplexity] = metrics.judged(inputs.judge, lambda: inputs.model.backend, False, silent)
    theirs = [text for path in authors for text in read_texts(path)]
    arms = {AUTHOR: judged(work / "author.npy", theirs, perplexity)}
    for arm, count in counts.items():
        samples = draw(work / precision, precision, *arm, count)
        arms[arm] = judged(work / precision / "{}-{}.npy".format(*arm), samples, perplexity)
    return arms, ngrams


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("work", type=Path, help="the folder")
    parser.add_argument("authors", type=Path, nargs="+", help="files of the author's samples")
    parser.add_argument("--precision", choices=["float32", "bfloat16", "int8"], default="float32")
    return parser


def main(**where):
    arms, ngrams = measured(**where, counts={("sweep", 50): MANY, **dict.fromkeys(OTHERS, FEW)})
    rows = {arm: arms[arm].figures(ngrams, FEW) for arm in sorted(arms)}
    publish("passes", list(table(rows)), chart(rows))


if __name__ == "__main__":
    main(**vars(arguments(__doc__).parse_args()))
