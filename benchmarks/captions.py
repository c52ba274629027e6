"""Draws and scores a caption generator's samples, for several benchmarks.

What is drawn and scored is kept in the run's folder, so a benchmark goes on after a stop.
"""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import bertgan
from bertgan.adapters.models.classifier import load_discriminator
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import SampledRow
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.steering.resampling import Resampling
from bertgan.domain.text.batching import rows_of
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.trial.building import task_of

JUDGE, EMBEDDER = "openai-community/gpt2", "sentence-transformers/all-MiniLM-L6-v2"
COLUMNS = ("Self-BLEU-4", "BLEU-4", "Perplexity", "MAUVE")
_COOLER, _COUNT, _BLOCK = (0.88, 0.76), 2000, 2000


@dataclass
class Captions:
    """The models of a run of the preset `critic`, with that run's settings and noise."""

    run: Path

    @cached_property
    def inputs(self):
        return task_of(bertgan.Experiment.from_file(self.run / "config.toml").config)

    def samples(self, temperature):
        """Those of the stage `after`, at this temperature."""

        def texts():
            runner = self._runner(self._sampler, temperature=temperature)
            return self.texts(runner(*self._rows("after")))

        return self._kept(f"after@{temperature}", texts)

    def hurried(self, sampler, passes):
        """Samples with the lengths and the temperature of the run's, by another sampler."""

        def texts():
            runner = self._runner(self._sampler, sampler=sampler, steps=passes)
            return self.texts(runner(*self._rows("selected")))

        return self._kept(f"{sampler}-{passes}", texts)

    @cached_property
    def candidates(self):
        """Those of the stage `selected`. A sample's are next to each other."""

        def block(first):
            drawn = self.drawn(self._sampler, slice(first, first + _BLOCK))
            return [(each.ids, each.log_probs.tolist()) for each in drawn]

        firsts = range(0, _COUNT * self.inputs.config.critic.candidates, _BLOCK)
        blocks = (self._kept(f"candidates-{first}", block, first) for first in firsts)
        return [SampledRow(ids, np.array(logs)) for each in blocks for ids, logs in each]

    def drawn(self, sampler, part):
        """A slice of the candidates, as some generator draws them."""
        (rows, stream), copies = self._rows("selected"), self.inputs.config.critic.candidates
        rows = [replace(row, numbers=(*row.numbers, n)) for row in rows for n in range(copies)]
        return self._runner(sampler)(rows[part], stream)

    @cached_property
    def logits(self):
        """The critic's, for each candidate."""

        def judged():
            odds = load_discriminator(self.run, self.inputs.model.labeller).scorer()
            return odds(self.texts(self.candidates)).tolist()

        return np.array(self._kept("logits", judged))

    def resampled(self):
        """For each sample, the candidate that a strength of 1 keeps."""
        copies = self.inputs.config.critic.candidates
        draw = Resampling(lambda *_: self.candidates, lambda *_: self.logits, copies)
        return draw(*self._rows("selected"))

    def best(self, scores):
        """For each sample, the first of its candidates that has the highest score."""
        scores = np.reshape(scores, (-1, copies := self.inputs.config.critic.candidates))
        return [self.candidates[copies * n + copy] for n, copy in enumerate(scores.argmax(1))]

    def texts(self, drawn):
        return [self.inputs.text.sample(each.ids[1:-1]) for each in drawn]

    def figures(self, texts):
        """The `COLUMNS`, with the logarithm of the perplexity."""

        def scored():
            found = bertgan.score(texts, "coco-test", tokens="treebank", judge=JUDGE).scores
            held = self.inputs.text.references()["coco"]
            whole = bertgan.score(texts[: len(held)], {"held": held}, embedder=EMBEDDER).scores
            counted = found["self_bleu_texygen"], found["bleu_texygen/coco-test"]
            return [*counted, np.log(found["perplexity_geometric"]), whole["mauve/held"]]

        return np.array(self._kept(hashlib.sha256(repr(texts).encode()).hexdigest(), scored))

    def real(self):
        """As many of the training captions, chosen at random."""
        rows = rows_of(self.inputs.text.split.training)
        chosen = Stream(0).permutation(len(rows))[:_COUNT]
        return [self.inputs.text.sample(rows[n][1:-1]) for n in chosen]

    def cooled(self):
        """The generator's figures by temperature, the run's own first."""
        # The first candidates are unselected samples, with the lengths of the selected ones.
        first = self.texts(self.best(np.zeros(len(self.candidates))))
        sets = {self.inputs.config.sampling.temperature: first}
        sets |= {temperature: self.samples(temperature) for temperature in _COOLER}
        return {temperature: self.figures(texts) for temperature, texts in sets.items()}

    @cached_property
    def _sampler(self):
        return self.inputs.model.backend.sampler(self.run / "generator")

    def _rows(self, stage):
        config, vocabulary = self.inputs.config, self.inputs.model.tokenizer.vocabulary
        stream, numbers = Stream(config.seed).split(stage), np.arange(_COUNT)
        return blank_rows(vocabulary, numbers, self.inputs.text.lengths.of(stream, numbers)), stream

    def _runner(self, sampler, /, **changes):
        sampling = Sampling.of(self.inputs.model, self.inputs.config.sampling).with_options(
            **changes
        )
        return sampling.runner(sampler, self.inputs.text.lengths.longest)

    def _kept(self, name, make, *arguments):
        if not (file := self.run / f"drawn/{name}.json").exists():
            file.parent.mkdir(exist_ok=True)
            file.write_text(json.dumps(make(*arguments)))
        return json.loads(file.read_text())


def on_curve(curve, self_bleu):
    """The figures of a cooled generator at some Self-BLEU, which is each point's first figure.

    The curve is straight between its points, and beyond its ends.

    >>> on_curve([[30, 10], [40, 14], [60, 16]], 70).tolist()
    [70.0, 17.0]
    """
    points = np.array(sorted(map(list, curve)), float)
    place = np.clip(np.searchsorted(points[:, 0], self_bleu), 1, len(points) - 1)
    low, high = points[place - 1 : place + 1]
    return low + (high - low) * (self_bleu - low[0]) / (high[0] - low[0])


def heading(*first):
    names = [*first, *COLUMNS, *(f"{name} against cooling" for name in COLUMNS[1:])]
    return f"| {' | '.join(names)} |\n" + "|---" * len(first) + "|--:" * 7 + "|"


def cells(figures, cooled=None):
    """A table's figures for one set, and how they differ from those of the cooled generator."""
    own = f"{figures[0]:.1f} | {figures[1]:.1f} | {np.exp(figures[2]):.0f} | {figures[3]:.2f}"
    if not cooled:
        return f"{own} | | |"
    gain = figures - on_curve(cooled.values(), figures[0])
    return f"{own} | {gain[1]:+z.1f} | {np.expm1(gain[2]):+z.0%} | {gain[3]:+z.2f}"
