"""Writing new texts."""

from collections.abc import Iterator

import numpy as np

from bertgan.adapters.files.texts import from_list
from bertgan.adapters.progress import progress_context, warn
from bertgan.adapters.runs.saved_defaults import SavedDefaults
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.opening import is_junk
from bertgan.domain.sampling.sources import Lengths, Source, undrawn_warnings
from bertgan.domain.sampling.state import blank_rows
from bertgan.domain.text import gaps
from bertgan.errors import BadOption, BertganError, python_or_cli
from bertgan.requests import Generate
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.drawing.steering import Steering
from bertgan.services.drawing.writing import MASKED_OPTIONS, written_source
from bertgan.services.loaded import LoadedModel
from bertgan.services.own import OwnCode

# The length in tokens, if neither the request nor the model's sampling.json gives one.
_DEFAULT_LENGTH = 16


def generate_samples(model: LoadedModel, request: Generate) -> Iterator[str]:
    """Yield texts that are written from left to right if the model can, and the options allow."""
    if gaps.marked(request.prefix).sizes:
        raise BertganError("The prefix has a gap. Use fill for that.")
    given, undrawn, mask = request.given(), 0, ""
    masked = [name for name in MASKED_OPTIONS if given.get(name)]
    if model.checkpoint.masked and (masked or request.length or not model.plain_writing):
        source, mask = _masked_source(model, request), model.tokenizer.mask
    else:
        source = _written_source(model, request, masked)
    stream = Stream(request.seed).split("before")
    with progress_context(request.progress) as progress:
        for block in source.blocks(stream, range(request.count), "sampling", progress):
            undrawn += sum(sample.count(mask) for sample in block) if mask else 0
            yield from block
    for warning in undrawn_warnings(undrawn, mask):
        warn(warning)


def _written_source(model: LoadedModel, request: Generate, masked: list[str]) -> Source:
    if not (writing := model.plain_writing):
        raise BertganError(
            f"{model.checkpoint.name} writes only in answer to a prompt. Use "
            f"{python_or_cli('its method answer', 'bertgan answer')}, or another model."
        )
    if masked:
        raise BadOption(masked[0], "needs a masked language model. Leave it out.")
    request = SavedDefaults.read(model.checkpoint.folder).apply_to(request)
    return written_source(model, writing, model.weights, request)


def _masked_source(model: LoadedModel, request: Generate) -> Source:
    own = OwnCode(sampler=None if isinstance(request.sampler, str) else request.sampler).method
    prefix = " ".join(request.prefix.split())
    [prefix_ids] = model.tokenizer.encode([prefix])
    prefix_length = len(prefix_ids)
    if (room := model.room - prefix_length) < 1:
        raise BertganError(
            f"The prefix's {prefix_length} tokens leave the model no room. Shorten it."
        )
    defaults = SavedDefaults.read(model.checkpoint.folder)
    prose = request.prose
    request = defaults.apply_to(request)
    lengths = Lengths.between(request.length or _DEFAULT_LENGTH)
    if request.lengths_from is not None:
        lengths = _lengths_of(model, from_list(request.lengths_from, "lengths_from").texts, room)
    elif not request.length and (saved_lengths := defaults.lengths_after(prefix_length, room)):
        lengths = Lengths(saved_lengths)
    if prose is None:
        prose = request.prose is not False and not (own or is_junk(prefix))
    sampling = (
        Sampling(model, request)
        .with_options(prefix=prefix, prose=prose)
        .with_sampler_defaults(lengths.longest)
    )
    if request.include:
        lengths = _lengths_that_fit(lengths, sampling.steering, prefix_ids)
    # These two refuse too large a job, or a guide's unknown label, before the weights load.
    sampling.batches(lengths.longest, prefix_length)
    _ = sampling.steering.judges
    return sampling.source(model.sampler, lengths)


def _lengths_that_fit(lengths: Lengths, steering: Steering, prefix: list[int]) -> Lengths:
    """Return only those lengths that can hold the required phrases."""
    placing = steering.placing
    vocabulary = steering.model.tokenizer.vocabulary
    least = sum(map(len, placing.words))
    # One extra token per phrase is enough to separate them all, so no longer length need be tried.
    tried = np.arange(least, min(least + len(placing.words), lengths.longest) + 1)
    fitting = filter(placing.fits, blank_rows(vocabulary, tried, tried, prefix))
    if not (needed := next((len(row.free) for row in fitting), 0)):
        raise placing.refusal(f"a sample of {lengths.longest}", "Raise the length")
    if isinstance(choices := lengths.choices, range):
        return Lengths(range(max(needed, choices.start), choices.stop))
    return Lengths([length for length in choices if length >= needed])


def _lengths_of(model: LoadedModel, texts: list[str], room: int) -> Lengths:
    lengths = [len(ids) for ids in model.tokenizer.encode(texts)]
    if long := sum(length > room for length in lengths):
        warn(f"{long} of the lengths are cut to {room} tokens, the most that the model can take.")
    return Lengths([min(max(1, length), room) for length in lengths])
