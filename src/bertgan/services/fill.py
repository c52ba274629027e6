"""From the arguments of ``fill`` to fills."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product, starmap
from typing import Any

import numpy as np

from bertgan.adapters.files.texts import from_list
from bertgan.adapters.progress import warn
from bertgan.config.settings import SamplingSettings
from bertgan.domain import filling
from bertgan.domain.asking import Reader
from bertgan.domain.filling import Fill
from bertgan.domain.gap_lengths import LengthChooser
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import infill
from bertgan.domain.sampling.run import Drawn, Runner
from bertgan.domain.sampling.state import Models
from bertgan.domain.text import gaps
from bertgan.domain.text.gaps import Gapped
from bertgan.errors import BertganError
from bertgan.ports import Bools, Progress
from bertgan.services.drawing import budget
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def fill_blocks(
    steering: Steering,
    progress: Progress,
    texts: Sequence[str],
    *,
    mask_share: float | None,
    words: Iterable[str] | None,
    min_log_prob: float | None,
    **options: Any,
) -> Iterator[list[Fill]]:
    """The fills, some at a time. Every text is checked before the first."""
    _check(texts, mask_share, min_log_prob)
    config, model = configured(**options), steering.model
    tokenizer, placing = model.tokenizer, steering.placing
    stream, copies = Stream(config.seed).split("fill"), config.sampling.count
    total, inner = len(texts) * copies, infill.ANY if words is None else infill.WORD

    def gapped(source: int, copy: int) -> Gapped:
        text, picks = texts[source], stream.split(f"gaps/{source}/{copy}")
        return gaps.picked(tokenizer, text, mask_share, picks) if mask_share else gaps.marked(text)

    def roomy(text: Gapped, numbers: tuple[int, int]) -> filling.Template:
        """With each gap at its greatest size, if the words to include need that."""
        made = filling.template(tokenizer, text, numbers, inner)
        if not (placing.words and made.row.free) or placing.fits(made.row):
            return made
        greatest = replace(text, sizes=[sizes[-1:] for sizes in gapped(*numbers).sizes])
        if placing.fits((made := filling.template(tokenizer, greatest, numbers, inner)).row):
            return made
        raise BertganError(
            f"The words to include take {sum(map(len, placing.words))} tokens, and do not fit in "
            f"the gaps of text {numbers[0] + 1}. Make a gap longer, as in [MASK:5]."
        )

    def text_of(ids: Sequence[int], numbers: Sequence[int]) -> str:
        return block[tuple(numbers[:2])].filled(tokenizer, Drawn(list(ids), np.zeros(1))).text

    extents = (_extent(model, gapped(source, 0), source) for source in range(len(texts)))
    longest, most = map(max, zip(*extents, strict=True))
    for each in product(
        range(len(texts) if placing.words else 0), range(copies if mask_share else 1)
    ):
        roomy(gapped(*each), each)
    _ = steering.judges  # refuses a wrong label before the weights load
    allowed, sampling = _allowed(model, words, lettered=bool(mask_share)), config.sampling
    runner = infill_runner(model, sampling, allowed, total, longest, most)
    draw, block = (
        steering.around(runner, text_of, chain=False),
        dict[tuple[int, ...], filling.Template](),
    )
    reader = Reader(model.sampler, runner.batches)
    choose = LengthChooser(reader, tokenizer, sampling.top_k, sampling.temperature)
    size, dropped = budget.block(model.backend, runner.batches.size, len(texts) > 1), 0
    for done in range(0, total, size):
        progress("filling", done, total)
        numbers = [divmod(n, copies) for n in range(done, min(done + size, total))]
        streams = [stream.split(f"lengths/{source}/{copy}") for source, copy in numbers]
        settled = zip(choose(list(starmap(gapped, numbers)), streams), numbers, strict=True)
        block = {each: roomy(text, each) for text, each in settled}
        drawn = zip(
            block.values(), draw([each.row for each in block.values()], stream), strict=True
        )
        fills = [each.filled(tokenizer, row) for each, row in drawn]
        kept = [each for each in fills if min_log_prob is None or each.log_prob >= min_log_prob]
        dropped += len(fills) - len(kept)
        yield kept
    progress("filling", total, total)
    if dropped:
        warn(f"{dropped} of {total} fills are left out: their log-probability is too low.")


def infill_runner(
    model: LoadedModel,
    settings: SamplingSettings,
    allowed: Bools,
    rows: int,
    longest: int,
    free: int,
) -> Runner:
    """Fills so many rows, of at most ``longest`` ids and ``free`` free sites."""
    work = budget.Work(rows, longest, max(1, -(-free // infill.STRIDE)), infill.STRIDE)
    batches = budget.batches(model, settings, work)
    draws = replace(Sampling(model, settings).draws, allowed=allowed, steps=infill.SWEEPS)
    return Runner(infill.Infill(model.tokenizer.spelling), draws, Models(model.sampler), batches)


def _extent(model: LoadedModel, text: Gapped, source: int) -> tuple[int, int]:
    """The most ids and the most free sites that a text can have. They must fit the model."""
    free = sum(sizes[-1] for sizes in text.sizes)
    least = replace(text, sizes=[range(1, 2)] * len(text.sizes))
    fixed = len(filling.template(model.tokenizer, least, ()).row.ids) - len(text.sizes)
    if (length := fixed + free - FRAME) > model.room:
        advice = "Split it into sentences"
        if fixed - FRAME + len(text.sizes) <= model.room:
            advice = f"Shorten its gap {gaps.mark(max(text.sizes, key=lambda sizes: sizes[-1]))}"
        raise BertganError(
            f"Text {source + 1} has {length} tokens, and {model.checkpoint.name} holds "
            f"{model.room}. {advice}."
        )
    return fixed + free, free


def _allowed(model: LoadedModel, words: Iterable[str] | None, lettered: bool) -> Bools:
    tokenizer = model.tokenizer
    if words is None:
        return tokenizer.vocabulary.ordinary & (tokenizer.spelling.lettered | (not lettered))
    allowed, unusable = filling.listed_tokens(tokenizer, from_list(words, "words").texts)
    problem = f"are not one token for this model, such as {', '.join(unusable[:5]):.200}"
    if not allowed.any():
        raise BertganError(f"The words of the list {problem}. Give one common word to a line.")
    if unusable:
        warn(f"{len(unusable)} words of the list cannot be drawn. They {problem}.")
    return allowed


def check_share(share: float) -> None:
    if not 0 < share <= 1:
        raise BertganError(f"The share of words is {share}. It must be above 0 and at most 1.")


def _check(texts: Sequence[str], mask_share: float | None, min_log_prob: float | None) -> None:
    if mask_share is not None:
        check_share(mask_share)
    if min_log_prob is not None and not min_log_prob <= 0:
        raise BertganError(f"No log-probability reaches {min_log_prob}. Use a negative number.")
    marks = any(gaps.marked(text).sizes for text in texts)
    if marks and mask_share:
        raise BertganError("The text has gaps of its own. Take them out, or give no share to mask.")
    if not (marks or (mask_share and texts)):
        raise BertganError(
            "There is no gap to fill. Write [MASK] for each, on any model, or give a share of the "
            "words to mask."
        )
