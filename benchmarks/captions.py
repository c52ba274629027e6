"""Draws and scores a caption generator's samples, for the benchmarks of the critic."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

import bertgan
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import Drawn
from bertgan.domain.sampling.state import blank_rows
from bertgan.wiring.inputs import Inputs
from bertgan.wiring.sampling import Sampling
from bertgan.wiring.steering import Steering

_BLOCK = 2000


@dataclass
class Captions:
    """The generator of a finished run, with that run's settings and noise."""

    run: Path

    @cached_property
    def inputs(self):
        return Inputs(bertgan.Experiment.from_file(self.run / "config.toml").config)

    @cached_property
    def sampler(self):
        return self.inputs.model.backend.sampler(self.run / "generator")

    def rows(self, stage, count):
        """The blank rows of a stage's samples, and its stream."""
        stream, numbers = Stream(self.inputs.config.seed).split(stage), np.arange(count)
        lengths = self.inputs.text.lengths.of(stream, numbers)
        return blank_rows(self.inputs.model.tokenizer.vocabulary, numbers, lengths), stream

    def runner(self, temperature=None):
        settings = self.inputs.config.sampling
        sampling = Sampling(self.inputs.model, settings)
        sampling = sampling.but(temperature=temperature or settings.temperature)
        return sampling.runner(self.sampler, self.inputs.text.lengths.longest)

    def text(self, ids):
        return self.inputs.text.sample(ids[1:-1])

    def samples(self, temperature, count):
        """Those of the stage `after`, at this temperature. They are kept in the run's folder."""
        file = self.run / f"drawn/after@{temperature}-{count}.txt"
        if not file.exists():
            drawn = self.runner(temperature)(*self.rows("after", count))
            _write(file, "".join(f"{self.text(each.ids)}\n" for each in drawn))
        return file.read_text("utf-8").splitlines()

    def candidates(self, rows, stream, advance=None):
        """A drawer for the stage `selected`, which keeps what it draws in the run's folder."""
        found, copies = [], 1 + rows[-1].numbers[1]
        for first in range(0, len(rows), _BLOCK):
            block = rows[first : first + _BLOCK]
            file = self.run / f"drawn/candidates-{copies}-{first}-{len(block)}.json"
            if not file.exists():
                drawn = self.runner()(block, stream)
                _write(file, json.dumps([(each.ids, each.log_probs.tolist()) for each in drawn]))
            found += [Drawn(ids, np.array(logs)) for ids, logs in json.loads(file.read_text())]
        return found

    def likeliest(self, copies, count):
        """For each sample, the candidate whose draws the generator found likeliest."""
        rows, stream = self.rows("selected", count)
        rows = [replace(row, numbers=(*row.numbers, n)) for row in rows for n in range(copies)]
        drawn = self.candidates(rows, stream)
        sets = (drawn[first : first + copies] for first in range(0, len(drawn), copies))
        return [self.text(max(each, key=lambda one: one.log_probs.sum()).ids) for each in sets]

    def selected(self, copies, count, strength):
        """As the run's discriminator selects them. A strength of 1 gives the stage `selected`."""
        file = self.run / f"drawn/selected-{copies}-{count}-{strength:g}.txt"
        if not file.exists():
            steering = Steering(self.inputs.model, None, self.run, copies, strength)
            draw = steering.around(self.candidates, lambda ids, _: self.text(ids), chain=False)
            drawn = draw(*self.rows("selected", count))
            _write(file, "".join(f"{self.text(each.ids)}\n" for each in drawn))
        return file.read_text("utf-8").splitlines()


def _write(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, "utf-8")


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
