"""Generating and filling, each in one call."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from bertgan.bootstrap import Adapters
from bertgan.config import Sampling, configure
from bertgan.domain import filling, gaps
from bertgan.domain.filling import Fill, Filler
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import Lengths, WrittenSource, sample_batches, undrawn_warnings
from bertgan.errors import BertganError
from bertgan.ports import Progress
from bertgan.report.progress import chosen
from bertgan.storage.texts import from_list, strings

_log = logging.getLogger("bertgan")
Warn = Callable[[str], None]


def generate(
    count: int = 5,
    *,
    model: str | Path | None = None,
    length: int | tuple[int, int] = 16,
    lengths_from: Iterable[str] | None = None,
    prefix: str = "",
    spaced: bool = False,
    sampler: str = "sweep",
    steps: int | None = None,
    top_k: int = 100,
    temperature: float = 1.0,
    batch_size: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    progress: bool | Progress = False,
) -> list[str]:
    """Samples of a masked language model, which is bert-base unless you name one.

    ``length`` is the number of new tokens, or its least and greatest. ``lengths_from`` takes the
    lengths of some texts instead. Each sample begins with ``prefix``. ``spaced`` gives the thesis's
    form, ``don ' t``. The other arguments are the settings of the same names. Warnings go to the
    logger ``bertgan``.
    """
    with chosen(progress) as show:
        batches = generated(
            lengths_from,
            prefix,
            spaced,
            show,
            _log.warning,
            count=count,
            length=length,
            sampler=sampler,
            steps=steps,
            model=model,
            top_k=top_k,
            temperature=temperature,
            batch_size=batch_size,
            seed=seed,
            backend=backend,
            device=device,
            precision=precision,
        )
        return [sample for batch in batches for sample in batch]


def fill(
    texts: str | Iterable[str],
    count: int = 1,
    *,
    model: str | Path | None = None,
    mask_share: float | None = None,
    words: Iterable[str] | None = None,
    min_log_prob: float | None = None,
    top_k: int = 20,
    temperature: float = 1.0,
    batch_size: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    progress: bool | Progress = False,
) -> list[Fill]:
    """``count`` fills of a text, or of each of several.

    ``[MASK]`` is a gap of one token and ``[MASK:3]`` a gap of three, on any model. With
    ``mask_share``, that share of each text's words is redrawn instead. ``words`` are the only ones
    that may fill a gap. A fill whose :attr:`Fill.log_prob` is below ``min_log_prob`` is left out.
    The other arguments are those of :func:`generate`.
    """
    sources = [texts] if isinstance(texts, str) else strings(texts, "texts")
    with chosen(progress) as show:
        batches = filled(
            sources,
            mask_share,
            words,
            min_log_prob,
            show,
            _log.warning,
            count=count,
            model=model,
            top_k=top_k,
            temperature=temperature,
            batch_size=batch_size,
            seed=seed,
            backend=backend,
            device=device,
            precision=precision,
        )
        return [each for batch in batches for each in batch]


def generated(
    lengths_from: Iterable[str] | None,
    prefix: str,
    spaced: bool,
    progress: Progress,
    warn: Warn,
    **options: Any,
) -> Iterator[list[str]]:
    """The samples, a batch at a time. They are those that a trial draws before training."""
    adapters = _adapters(options)
    if isinstance(adapters.config.sampling.length, str):
        raise BertganError("Name the corpus with --lengths-from (lengths_from in Python).")
    prefix = " ".join(prefix.split())
    if gaps.marked(prefix).sizes:
        raise BertganError("The prefix has a gap. Use fill for that.")
    taken = len(adapters.tokenizer.encode([prefix])[0])
    if (room := adapters.model.positions - 2 - taken) < 1:
        raise BertganError(f"The prefix's {taken} tokens leave the model no room. Shorten it.")
    lengths = adapters.lengths.choices
    if lengths_from is not None:
        encoded = adapters.tokenizer.encode(from_list(lengths_from, "lengths_from").texts)
        lengths = [min(max(1, len(ids)), room) for ids in encoded]
        if long := sum(len(ids) > room for ids in encoded):
            warn(f"{long} of the lengths are cut to {room}, which is all that the model holds.")
        adapters = _adapters(options | {"length": max(lengths)})
    config, tokenizer, size = adapters.config, adapters.tokenizer, adapters.batch_size(taken)
    sampler = adapters.backend.generator(adapters.model.folder).sampler()
    planner = adapters.planner(config.sampling.steps)
    source = WrittenSource(sampler, tokenizer, planner, Lengths(lengths), prefix, spaced)
    stream, undrawn = Stream(config.seed).split("before"), 0
    for batch in sample_batches(
        source, stream, range(config.sampling.count), size, "sampling", progress
    ):
        undrawn += sum(sample.count(tokenizer.mask) for sample in batch)
        yield batch
    for warning in undrawn_warnings(undrawn, tokenizer.mask):
        warn(warning)


def filled(
    texts: Sequence[str],
    mask_share: float | None,
    words: Iterable[str] | None,
    min_log_prob: float | None,
    progress: Progress,
    warn: Warn,
    **options: Any,
) -> Iterator[list[Fill]]:
    """The fills, a batch at a time. Every text is checked before the first."""
    _check_fill(texts, mask_share, min_log_prob)
    adapters = _adapters(options)
    sampling, tokenizer = adapters.config.sampling, adapters.tokenizer
    stream, total = Stream(adapters.config.seed).split("fill"), len(texts) * sampling.count

    def template(source: int, copy: int) -> filling.Template:
        text, picks = texts[source], stream.split(f"gaps/{source}/{copy}")
        gapped = gaps.picked(text, mask_share, picks) if mask_share else gaps.marked(text)
        each = filling.template(tokenizer, source, gapped)
        if len(each.ids) > adapters.model.positions:
            raise BertganError(
                f"Text {source + 1} has {len(each.ids) - 2} tokens, and {adapters.model.name} "
                f"holds {adapters.model.positions - 2}. Split it into sentences."
            )
        return each

    shapes = [(len(t.ids), len(t.kinds)) for t in (template(n, 0) for n in range(len(texts)))]
    longest, most = map(max, zip(*shapes, strict=True))
    allowed = tokenizer.vocabulary.ordinary
    if words is not None:
        allowed, unusable = filling.listed_tokens(tokenizer, from_list(words, "words").texts)
        problem = f"are not one token for this model, such as {', '.join(unusable[:5]):.200}"
        if not allowed.any():
            raise BertganError(f"The words of the list {problem}. Give one common word to a line.")
        if unusable:
            warn(f"{len(unusable)} words of the list cannot be drawn. They {problem}.")
    elif mask_share:
        allowed = allowed & tokenizer.spelling.lettered
    size = adapters.batch_size_for(longest, max(1, -(-most // filling.STRIDE)), filling.STRIDE)
    sampler = adapters.backend.generator(adapters.model.folder).sampler()
    filler = Filler(
        sampler, tokenizer, sampling.top_k, sampling.temperature, allowed, words is not None
    )
    numbers, dropped = (divmod(number, sampling.count) for number in range(total)), 0
    for done in range(0, total, size):
        progress("filling", done, total)
        batch = list(islice(numbers, size))
        fills = filler(stream, [template(*each) for each in batch], [copy for _, copy in batch])
        kept = [each for each in fills if min_log_prob is None or each.log_prob >= min_log_prob]
        dropped += len(fills) - len(kept)
        yield kept
    progress("filling", total, total)
    if dropped:
        warn(f"{dropped} of {total} fills are left out: their log-probability is too low.")


def _check_fill(texts: Sequence[str], mask_share: float | None, min_log_prob: float | None) -> None:
    if mask_share is not None and not 0 < mask_share <= 1:
        raise BertganError(f"The share to mask is {mask_share}. It must be above 0 and at most 1.")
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


def _adapters(options: dict[str, Any]) -> Adapters:
    settings = {
        f"sampling.{name}" if name in Sampling.model_fields else name: value
        for name, value in options.items()
        if value is not None
    }
    return Adapters(configure({"sampling.special_tokens": False}, settings))
