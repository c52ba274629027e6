"""Whether a generator can learn what its critic prefers, and so do without it.

    python -m benchmarks.teaching RUN [LARGER_RUN]

Each is a run of the preset `critic` that has its discriminator. Every lesson starts from its
generator, takes as many steps, and is kept in its folder. A larger run takes only the first two.
"""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.captions import Captions, cells, heading
from benchmarks.charts import publish
from bertgan.adapters.progress import silent
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad, rows_of
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Step
from bertgan.domain.training.mlm import Mlm
from bertgan.ports import Update

_ROWS_PER_SAMPLE, _SHARE_OF_RATE = 4, 0.25


@dataclass(frozen=True)
class Lesson:
    #: What is learnt from a sample's candidates: their places from the worst, with weights.
    #: Real text makes up the rest.
    picks: tuple[tuple[int, float], ...] = ()
    #: Each has its share of the samples, which it draws anew, and trains the critic on first.
    rounds: int = 1
    #: Whether the critic judges, and the generator learns, candidates with some tokens hidden.
    hidden: bool = False


_BEST, _CONTRAST = ((-1, 1.0), (-1, 1.0)), ((-1, 1.0), (0, -1.0))
LESSONS = {
    "Real text alone (control)": Lesson(),
    "The best": Lesson(_BEST),
    "The best, against the worst": Lesson(_CONTRAST),
    "The best, in four rounds": Lesson(_BEST, 4),
    "The best against the worst, partly masked, in four rounds": Lesson(_CONTRAST, 4, hidden=True),
}


@dataclass(frozen=True)
class Weighted:
    """A generator that gives each sentence's loss a weight. Below 0, it unlearns the sentence."""

    generator: object
    weights: np.ndarray

    def learn(self, batch, tokens, weights, **options):
        return self.generator.learn(batch, tokens, weights * self.weights[:, None], **options)


def partly_masked(rows, together, mask, stream):
    """Each run of ``together`` rows has the same sites hidden: from none to half of them."""

    def hide(row, group):
        chances = stream.split("sites").uniform(group, np.arange(len(row)))
        hidden = chances < stream.split("shares").uniform(group) / 2
        return [row[0], *np.where(hidden, mask, row)[1:-1].tolist(), row[-1]]

    return [hide(row, number // together) for number, row in enumerate(rows)]


def judged(captions, lesson, number, generator, critic):
    """One round's candidates, and the critic's logits."""
    config, vocabulary = captions.inputs.config, captions.inputs.model.tokenizer.vocabulary
    count = len(captions.candidates) // lesson.rounds
    part, stream = slice(number * count, (number + 1) * count), Stream(number).split("refresh")
    drawn = captions.drawn(generator.sampler(), part) if number else captions.candidates[part]
    rows, real = [each.ids for each in drawn], rows_of(captions.inputs.text.split.training)
    if lesson.hidden:
        rows = partly_masked(rows, config.critic.candidates, vocabulary.mask, stream)
        real = partly_masked(real, 1, vocabulary.mask, stream.split("real"))
    elif not number:
        return rows, captions.logits[part]
    size, update = config.training.batch_size, Update(**config.training.discriminator.model_dump())
    refresh = Critic(
        critic, None, real, rows, ([], []), 0, 1, size, update, True, vocabulary, stream
    )
    list(refresh.run(silent))
    batches = (pad(rows[n : n + size], vocabulary.pad) for n in range(0, count, size))
    return rows, np.concatenate(list(map(critic.score, batches)))


def material(captions, lesson, number, candidates, logits):
    """One round's sentences, each with its weight."""
    real, copies = rows_of(captions.inputs.text.split.training), len(candidates) // len(logits)
    order = logits.argsort(1) + copies * np.arange(len(logits))[:, None]
    picked = [(candidates[n], weight) for place, weight in lesson.picks for n in order[:, place]]
    wanted = _ROWS_PER_SAMPLE * len(logits) - len(picked)
    return picked + [
        (real[n], 1.0) for n in Stream(0).permutation(len(real))[number * wanted :][:wanted]
    ]


def teach(captions, lesson, folder):
    config, model = captions.inputs.config, captions.inputs.model
    generator = model.backend.generator(captions.run / "generator")
    critic = model.backend.discriminator(captions.run / "discriminator", None)
    settings, stream = config.training.generator, Stream(config.seed).split("teaching")
    update = Update(**settings.model_dump() | {"rate": _SHARE_OF_RATE * settings.rate})
    size, vocabulary = config.training.batch_size, model.tokenizer.vocabulary
    for number in range(lesson.rounds):
        candidates, logits = judged(captions, lesson, number, generator, critic)
        logits = logits.reshape(-1, config.critic.candidates)
        pairs = material(captions, lesson, number, candidates, logits)
        pairs = sorted((pairs[n] for n in stream.permutation(len(pairs))), key=lambda p: len(p[0]))
        firsts = size * stream.split("batches").permutation(len(pairs) // size)
        for taken, first in enumerate(firsts, 1 + number * len(firsts)):
            steps, warmup = lesson.rounds * len(firsts), config.training.warmup
            step = Step(taken, steps, vocabulary, stream, True, warmup)
            rows, weights = zip(*pairs[first : first + size], strict=True)
            Mlm().step(Weighted(generator, np.array(weights)), pad(rows, vocabulary.pad), step)
            generator.step([], step.scheduled(update))
    (folder / "generator").mkdir(parents=True, exist_ok=True)
    generator.save(folder / "generator")
    shutil.copy(captions.run / "config.toml", folder)


def taught(captions, number):
    """The figures of the generator's own samples, after one of the lessons."""
    folder = captions.run / f"lessons/{number}"
    if not (folder / "config.toml").exists():
        teach(captions, list(LESSONS.values())[number], folder)
    return captions.figures(Captions(folder).samples(captions.inputs.config.sampling.temperature))


def lines(runs):
    yield heading("Generator", "Taught with")
    for run, names in zip(runs, (list(LESSONS), list(LESSONS)[:2]), strict=False):
        cooled = (captions := Captions(run)).cooled()
        for n, name in enumerate(names):
            yield f"| {'' if n else run.name} | {name} | {cells(taught(captions, n), cooled)} |"


if __name__ == "__main__":
    publish("teaching", list(lines(map(Path, sys.argv[1:]))))
