"""Filling the gaps in texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path

import numpy as np

from bertgan import requests
from bertgan.adapters.files.texts import from_list
from bertgan.adapters.progress import chosen, warn
from bertgan.domain import filling
from bertgan.domain.asking import Reader
from bertgan.domain.filling import Fill
from bertgan.domain.gap_lengths import LengthChooser
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import infill
from bertgan.domain.sampling.run import Drawn, Runner
from bertgan.domain.sampling.state import Draws, Models
from bertgan.domain.text import gaps
from bertgan.domain.text.gaps import Gapped
from bertgan.errors import BertganError
from bertgan.ports import Cut
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel


def fills(model: LoadedModel, texts: Sequence[str], request: requests.Fill) -> Iterator[Fill]:
    """Every text is checked before the first is filled."""
    mask_share, words, least = request.mask_share, request.words, request.min_log_prob
    _require_gaps(texts, mask_share)
    steering = Steering(model, request)
    tokenizer, placing = model.tokenizer, steering.placing
    stream, copies = Stream(request.seed).split("fill"), request.count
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
        raise placing.refusal(
            f"the gaps of text {numbers[0] + 1}", "Lengthen a gap, as in [MASK:5]"
        )

    def text_of(row: Drawn) -> str:
        return block[row.numbers[:2]].filled(tokenizer, row, listed).text

    extents = (_extent(model, gapped(source, 0), source) for source in range(len(texts)))
    longest, most = map(max, zip(*extents, strict=True))
    for each in product(
        range(len(texts) if placing.words else 0), range(copies if mask_share else 1)
    ):
        roomy(gapped(*each), each)
    _ = steering.judges  # refuses a wrong label before the weights load
    listed = {} if words is None else _listed(steering, words)
    sites = max(1, -(-most // infill.STRIDE))
    work = budget.Work(total, longest, sites, infill.STRIDE, steering.copies(chain=False))
    runner = _runner(model, request, list(listed), work)
    block: dict[tuple[int, ...], filling.Template] = {}
    draw = steering.around(runner, text_of, chain=False)
    reader = Reader(model.sampler, runner.batches)
    choose = LengthChooser(reader, tokenizer, request.top_k, request.temperature)
    size = budget.block(model.backend, runner.batches.size, len(texts) > 1, work.candidates)
    dropped = 0
    with chosen(request.progress) as progress:
        for done in range(0, total, size):
            progress("filling", done, total)
            numbers = [divmod(n, copies) for n in range(done, min(done + size, total))]
            streams = [stream.split(f"lengths/{source}/{copy}") for source, copy in numbers]
            settled = zip(choose(list(starmap(gapped, numbers)), streams), numbers, strict=True)
            block = {each: roomy(text, each) for text, each in settled}
            drawn = draw([each.row for each in block.values()], stream)
            for made, row in zip(block.values(), drawn, strict=True):
                if least is None or row.log_probs.min() >= least:
                    yield made.filled(tokenizer, row, listed)
                else:
                    dropped += 1
        progress("filling", total, total)
    if dropped:
        warn(f"{dropped} of {total} fills are left out: their log-probability is too low.")


def _runner(
    model: LoadedModel, request: requests.Fill, listed: list[int], work: budget.Work
) -> Runner:
    """Draws only the ``listed`` tokens, if there are any."""
    batches, tokenizer = budget.batches(model, request, work), model.tokenizer
    allowed = tokenizer.vocabulary.ordinary & (
        tokenizer.spelling.lettered | (not request.mask_share)
    )
    allowed = np.isin(np.arange(len(allowed)), listed) if listed else allowed
    cut = Cut(request.top_k)
    draws = Draws(tokenizer.vocabulary, allowed, infill.SWEEPS, 0, cut, request.temperature)
    return Runner(infill.Infill(tokenizer.spelling), draws, Models(model.sampler), batches)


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


def _listed(steering: Steering, words: Iterable[str] | Path) -> dict[int, str]:
    """The only words that may fill a gap, by their tokens."""
    steering.check_among(words := from_list(words, "words").texts)
    allowed, unusable = filling.listed_tokens(steering.model.tokenizer, words)
    problem = f"are not one token for this model, such as {', '.join(unusable[:5]):.200}"
    if not allowed:
        raise BertganError(f"The words of the list {problem}. Give one common word to a line.")
    if unusable:
        warn(f"{len(unusable)} words of the list cannot be drawn. They {problem}.")
    return allowed


def _require_gaps(texts: Sequence[str], mask_share: float | None) -> None:
    marks = any(gaps.marked(text).sizes for text in texts)
    if marks and mask_share:
        raise BertganError("The text has gaps of its own. Take them out, or give no share to mask.")
    if not (marks or (mask_share and texts)):
        raise BertganError(
            "There is no gap to fill. Write [MASK] for each, on any model, or give a share of the "
            "words to mask."
        )
