"""Generating and filling in one call each, which loads the model and has a fixed default seed."""

from collections.abc import Iterable
from pathlib import Path

from bertgan.api.model import MaskedLM
from bertgan.domain.filling import Fill
from bertgan.domain.sampling.state import Method
from bertgan.ports import Progress
from bertgan.services.drawing.steering import Guide, Words
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def generate(
    count: int = 5,
    *,
    model: str | Path | None = None,
    length: int | tuple[int, int] | None = None,
    lengths_from: Iterable[str] | None = None,
    prefix: str = "",
    spaced: bool = False,
    prose: bool | None = None,
    sampler: str | Method | None = None,
    steps: int | None = None,
    top_k: int | None = None,
    temperature: float | None = None,
    guide: Guide | None = None,
    discriminator: str | Path | None = None,
    candidates: int | None = None,
    strength: float | None = None,
    include: Words = (),
    exclude: Words = (),
    batch_size: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    progress: bool | Progress = False,
) -> list[str]:
    """Load a model, which is bert-base unless you name another, and write ``count`` new texts.

    The same call always gives the same texts, because ``seed`` is 9 unless you give another.
    To generate many times, :func:`load` the model once. The arguments are those of :func:`load`
    and :meth:`MaskedLM.generate`.
    """
    config = configured(model=model, seed=seed, backend=backend, device=device, precision=precision)
    return MaskedLM(LoadedModel(config)).generate(
        count,
        length=length,
        lengths_from=lengths_from,
        prefix=prefix,
        spaced=spaced,
        prose=prose,
        sampler=sampler,
        steps=steps,
        top_k=top_k,
        temperature=temperature,
        guide=guide,
        discriminator=discriminator,
        candidates=candidates,
        strength=strength,
        include=include,
        exclude=exclude,
        batch_size=batch_size,
        seed=config.seed,
        progress=progress,
    )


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
    guide: Guide | None = None,
    discriminator: str | Path | None = None,
    candidates: int | None = None,
    strength: float | None = None,
    include: Words = (),
    exclude: Words = (),
    batch_size: int | None = None,
    seed: int | None = None,
    backend: str | None = None,
    device: str | None = None,
    precision: str | None = None,
    progress: bool | Progress = False,
) -> list[Fill]:
    """Load a model, and fill each ``[MASK]`` of a text or of several, ``count`` times.

    The same call always gives the same fills, because ``seed`` is 9 unless you give another.
    To fill many times, :func:`load` the model once. The arguments are those of :func:`load` and
    :meth:`MaskedLM.fill`.
    """
    config = configured(model=model, seed=seed, backend=backend, device=device, precision=precision)
    return MaskedLM(LoadedModel(config)).fill(
        texts,
        count,
        mask_share=mask_share,
        words=words,
        min_log_prob=min_log_prob,
        top_k=top_k,
        temperature=temperature,
        guide=guide,
        discriminator=discriminator,
        candidates=candidates,
        strength=strength,
        include=include,
        exclude=exclude,
        batch_size=batch_size,
        seed=config.seed,
        progress=progress,
    )
