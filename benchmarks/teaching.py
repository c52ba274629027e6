"""Whether a generator can learn what its critic prefers, and so do without it.

    python -m benchmarks.teaching RUN

RUN is a run of the preset `critic` that has its discriminator. Each lesson starts from its
generator, takes as many steps, and is kept in its folder.
"""

import shutil
import sys
from pathlib import Path

import numpy as np

from benchmarks.captions import Captions, cells, heading
from benchmarks.charts import publish
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad, unpadded
from bertgan.domain.training.fakes import mask_at_random
from bertgan.domain.training.loop import Step
from bertgan.ports import Update

#: The weights of the masked-LM loss on the critic's best candidates, and on its worst.
LESSONS = {
    "Real text alone (control)": None,
    "The best, and real text": (1, 0),
    "The best, less the worst, and real text": (1, -0.5),
}
_SHARE_OF_RATE = 0.25


def lesson(captions, weights):
    """Pairs of a row and its weight. There are as many in every lesson, and half or more real."""
    real = [(row, 1) for batch in captions.inputs.text.split.training for row in unpadded(batch)]
    real = [real[index] for index in Stream(0).permutation(len(real))]
    best, worst = (captions.best(sign * captions.logits) for sign in (1, -1))
    own = []
    if weights:
        second = (worst, weights[1]) if weights[1] else (best, weights[0])
        own = [(each.ids, w) for drawn, w in ((best, weights[0]), second) for each in drawn]
    return own + real[: 4 * len(best) - len(own)]


def teach(captions, pairs, folder):
    config, model = captions.inputs.config, captions.inputs.model
    generator, vocabulary = (
        model.backend.generator(captions.run / "generator"),
        model.tokenizer.vocabulary,
    )
    settings, stream = config.training.generator, Stream(config.seed).split("teaching")
    update = Update(**settings.model_dump() | {"rate": _SHARE_OF_RATE * settings.rate})
    pairs = sorted((pairs[n] for n in stream.permutation(len(pairs))), key=lambda p: len(p[0]))
    size = config.training.batch_size
    firsts = size * stream.split("batches").permutation(len(pairs) // size)
    for number, first in enumerate(firsts, 1):
        rows, weights = zip(*pairs[first : first + size], strict=True)
        step = Step(number, len(firsts), vocabulary, stream, True, config.training.warmup)
        whole = pad(rows, vocabulary.pad)
        inputs = mask_at_random(whole, vocabulary.mask, stream.split(f"masks/{number}"))
        masked = inputs.ids != whole.ids
        shares = np.array(weights)[:, None] * masked / masked.sum(1, keepdims=True) / size
        generator.learn(inputs, whole.ids, shares, dropout=step.dropout())
        generator.step([], step.scheduled(update))
    (folder / "generator").mkdir(parents=True, exist_ok=True)
    generator.save(folder / "generator")
    shutil.copy(captions.run / "config.toml", folder)


def taught(captions, number):
    """The figures of the generator's own samples, after one of the lessons."""
    folder = captions.run / f"lessons/{number}"
    if not (folder / "config.toml").exists():
        teach(captions, lesson(captions, list(LESSONS.values())[number]), folder)
    return captions.figures(Captions(folder).samples(captions.inputs.config.sampling.temperature))


def main(run):
    captions = Captions(run)
    cooled = captions.cooled()
    rows = (f"| {name} | {cells(taught(captions, n), cooled)} |" for n, name in enumerate(LESSONS))
    publish("teaching", [heading("Taught with"), *rows])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
