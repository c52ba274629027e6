"""Sampling plain text from left to right."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bertgan.adapters.huggingface.writing import Writing
from bertgan.adapters.progress import warn
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.decoding.search import Search
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.run import ProgressCallback, RowSampler, SampledRow
from bertgan.domain.sampling.sources import Lengths, Source
from bertgan.domain.sampling.state import Row
from bertgan.domain.steering.excluding import barring
from bertgan.domain.steering.resampling import RejectionSampling, Resampling
from bertgan.errors import BertganError
from bertgan.ports import Sampler
from bertgan.ports.text import Floats, Ints
from bertgan.requests import Generate
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import Steering, excluded_phrases
from bertgan.services.loaded import LoadedModel

#: Only sampling with masks has these options of ``generate``.
MASKED_OPTIONS = ("sampler", "steps", "burn_in_share", "lengths_from", "include", "spaced", "prose")


def written_source(
    model: LoadedModel, writing: Writing, sampler: Sampler, request: Generate
) -> Source:
    """Return a source of texts that end where the model ends them, within any ``length``."""
    tokenizer, steering = writing.tokenizer, Steering(model, request)
    search = _search(writing, sampler, request)
    batches = AdaptiveBatchSize(
        budget.prompt_batch_size(model, request, 1, search.longest), warn=warn
    )

    def text(row: SampledRow) -> str:
        return tokenizer.decode(row.ids).strip()

    def score(rows: Sequence[SampledRow]) -> Floats:
        total: Floats = np.sum([judge(list(map(text, rows))) for judge in steering.judges], 0)
        return steering.strength(stepwise=False) * total

    draw: RowSampler = partial(_drawn, search, batches, request)
    if (copies := steering.copies(chain=False)) > 1:
        draw = Resampling(draw, score, copies)
    if callable(request.guide):
        draw = RejectionSampling(draw, score)

    def texts(stream: Stream, samples: Ints, advance: ProgressCallback) -> list[str]:
        found = draw([Row((), {0: 0}, (number,)) for number in samples.tolist()], stream)
        advance(1.0)
        return list(map(text, found))

    return Source(texts, max(1, batches.size // copies))


def _search(writing: Writing, sampler: Sampler, request: Generate) -> Search:
    [prefix], room = writing.tokenizer.encode([request.prefix.strip()]), writing.template.room(())
    if (left := room - len(prefix)) < 1:
        raise BertganError(
            f"The prefix's {len(prefix)} tokens leave the model no room. Shorten it."
        )
    lengths = Lengths.between(request.length or (1, min(left, writing.limit)))
    budget.check_fits("The length", lengths.longest, left, writing.checkpoint)
    phrases = excluded_phrases(writing.tokenizer, request.exclude)
    search = writing.search(sampler, len(prefix) + lengths.longest, prefix=prefix)
    barred = barring(phrases, writing.tokenizer.decode, len(prefix)) if phrases else None
    return replace(search, shortest=len(prefix) + lengths.choices[0], barred=barred)


def _drawn(
    search: Search,
    batches: AdaptiveBatchSize,
    request: Generate,
    rows: Sequence[Row],
    stream: Stream,
    advance: ProgressCallback | None = None,
) -> list[SampledRow]:
    keys = stream.split("tokens").keys(*np.array([row.numbers for row in rows]).T)[:, None]
    how = request.top_k, request.temperature, request.top_p
    found = batches.map(
        lambda part: search.drawn([()] * len(keys[part]), keys[part], *how), len(keys)
    )
    return [
        SampledRow(each.ids, np.zeros(0), row.numbers)
        for row, [each] in zip(rows, found, strict=True)
    ]
