"""From the arguments of ``generate`` to samples."""

from collections.abc import Iterable, Iterator
from typing import Any

from bertgan.adapters.files.texts import from_list
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.style import LENGTH, Style
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.opening import is_stray
from bertgan.domain.sampling.sources import Lengths, undrawn_warnings
from bertgan.domain.text import gaps
from bertgan.errors import BertganError
from bertgan.ports import Progress
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.drawing.steering import Steering
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured
from bertgan.services.own import OwnCode


def sample_blocks(
    steering: Steering,
    progress: Progress,
    *,
    lengths_from: Iterable[str] | None,
    prefix: str,
    spaced: bool,
    prose: bool | None,
    **options: Any,
) -> Iterator[list[str]]:
    """The samples, some at a time."""
    model, sampler = steering.model, options["sampler"]
    own = OwnCode(sampler=None if isinstance(sampler, str) else sampler).method
    stand_in = {"sampler": "sweep"} if own else {}
    length = LENGTH if options["length"] is None else options["length"]
    config = configured(**options | stand_in | {"length": length})
    if isinstance(config.sampling.length, str):
        raise BertganError(
            "The length must be a number or a range. To make the samples as long as some texts, "
            "give those to --lengths-from (lengths_from in Python)."
        )
    prefix = " ".join(prefix.split())
    if gaps.marked(prefix).sizes:
        raise BertganError("The prefix has a gap. Use fill for that.")
    taken = len(model.tokenizer.encode([prefix])[0])
    if (room := model.room - taken) < 1:
        raise BertganError(f"The prefix's {taken} tokens leave the model no room. Shorten it.")
    style, lengths = Style.of(model.checkpoint.folder), Lengths.between(config.sampling.length)
    if lengths_from is not None:
        lengths = _lengths_of(model, from_list(lengths_from, "lengths_from").texts, room)
    elif options["length"] is None and (own_lengths := style.lengths_after(taken, room)):
        lengths = Lengths(own_lengths)
    if needed := sum(map(len, steering.placing.words)):
        lengths = _at_least(needed, lengths)
    config = configured(**style.under(options) | stand_in | {"length": lengths.longest})
    sampling, mask, undrawn = Sampling(model, config.sampling, own), model.tokenizer.mask, 0
    sampling.batches(lengths.longest, taken)  # refuses too large a job before the weights load
    _ = steering.judges  # and a wrong label
    if prose is None:
        needs_help = not style.sampler if style.prose is None else style.prose
        prose = needs_help and not (own or is_stray(prefix))
    rules = model.prose if prose else None
    source = sampling.source(model.sampler, lengths, prefix, spaced, steering, rules)
    stream = Stream(config.seed).split("before")
    for block in source.blocks(stream, range(config.sampling.count), "sampling", progress):
        undrawn += sum(sample.count(mask) for sample in block)
        yield block
    for warning in undrawn_warnings(undrawn, mask):
        warn(warning)


def _at_least(needed: int, lengths: Lengths) -> Lengths:
    if lengths.longest < needed:
        raise BertganError(
            f"The words to include take {needed} tokens, and a sample has at most "
            f"{lengths.longest}. Raise the length, or include fewer."
        )
    if isinstance(choices := lengths.choices, range):
        return Lengths(range(max(needed, choices.start), choices.stop))
    return Lengths([length for length in choices if length >= needed])


def _lengths_of(model: LoadedModel, texts: list[str], room: int) -> Lengths:
    lengths = [len(ids) for ids in model.tokenizer.encode(texts)]
    if long := sum(length > room for length in lengths):
        warn(f"{long} of the lengths are cut to {room} tokens, the most that the model can take.")
    return Lengths([min(max(1, length), room) for length in lengths])
