"""Whether a generator can learn what its critic prefers, and so do without it.

    python -m benchmarks.teaching RUN

RUN is a run of the preset `critic` that has its discriminator. Each lesson starts from its
generator, takes as many steps, and is kept in its folder.
"""

import shutil
import sys
from pathlib import Path

from benchmarks.captions import Captions, cells, heading
from benchmarks.charts import publish
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import pad, rows_of
from bertgan.domain.training.loop import Step
from bertgan.domain.training.mlm import Mlm
from bertgan.ports import Update

#: How many times each lesson has the critic's best candidates. Real text makes up the rest.
LESSONS = {"Real text alone (control)": 0, "The critic's best, and real text": 2}
_ROWS_PER_SAMPLE, _SHARE_OF_RATE = 4, 0.25


def lesson(captions, repeats):
    real = rows_of(captions.inputs.text.split.training)
    best = [each.ids for each in captions.best(captions.logits)]
    chosen = Stream(0).permutation(len(real))[: (_ROWS_PER_SAMPLE - repeats) * len(best)]
    return repeats * best + [real[index] for index in chosen]


def teach(captions, rows, folder):
    config, model = captions.inputs.config, captions.inputs.model
    generator = model.backend.generator(captions.run / "generator")
    settings, stream = config.training.generator, Stream(config.seed).split("teaching")
    update = Update(**settings.model_dump() | {"rate": _SHARE_OF_RATE * settings.rate})
    rows = sorted((rows[index] for index in stream.permutation(len(rows))), key=len)
    size, vocabulary = config.training.batch_size, model.tokenizer.vocabulary
    firsts = size * stream.split("batches").permutation(len(rows) // size)
    for number, first in enumerate(firsts, 1):
        step = Step(number, len(firsts), vocabulary, stream, True, config.training.warmup)
        _, gradients = Mlm().step(generator, pad(rows[first : first + size], vocabulary.pad), step)
        generator.step(gradients, step.scheduled(update))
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
