"""From the arguments of ``augment`` to variants."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bertgan.adapters.files.texts import strings
from bertgan.domain.asking import Reader
from bertgan.domain.augmenting.replacing import Replacer
from bertgan.domain.augmenting.slots import Rules
from bertgan.domain.augmenting.variants import Augmenter
from bertgan.domain.noise import Stream
from bertgan.domain.text.protected import KINDS
from bertgan.errors import BertganError
from bertgan.ports import Progress
from bertgan.services.drawing import budget
from bertgan.services.fill import check_share
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


def variant_lists(
    model: LoadedModel,
    progress: Progress,
    texts: Sequence[str],
    *,
    share: float,
    keep: str | Iterable[str],
    change: str | Iterable[str],
    check: str | Path | None,
    usable: Callable[[str], bool] = lambda text: True,
    **options: Any,
) -> Iterator[list[str]]:
    """Each text's variants in turn. Only a few batches' worth are held at a time."""
    check_share(share)
    config, kept, changed = configured(**options), _listed(keep, "keep"), _listed(change, "change")
    if unknown := [kind for kind in changed if kind not in KINDS]:
        raise BertganError(f"change takes {', '.join(KINDS)}, and not {unknown[0]!r}.")
    if not texts:
        return
    sampling, rules = config.sampling, Rules(model.tokenizer, KINDS.keys() - set(changed), kept)
    longest = min(model.room, len(model.tokenizer.encode([max(texts, key=len)])[0]))
    work = budget.Work(len(texts) * sampling.count, longest, 1 + round(share * longest), 1)
    batches = budget.batches(model, sampling, work)
    classify = None if check is None else model.labeller(str(check))
    reader = Reader(model.sampler, batches)
    replacer = Replacer(reader, rules, model.room, sampling.top_k, sampling.temperature)
    augmenter = Augmenter(replacer, sampling.count, share, classify, usable)
    stream, size = (
        Stream(config.seed).split("augment"),
        budget.block(model.backend, batches.size, True),
    )
    for first in range(0, len(texts), size):
        progress("augmenting", first, len(texts))
        yield from augmenter(texts[first : first + size], first, stream)
    progress("augmenting", len(texts), len(texts))


def shortfall(count: int, found: Sequence[int], places: Sequence[str]) -> list[str]:
    """A warning that names the texts with fewer than ``count`` variants, if there are any.

    >>> shortfall(2, [2, 0], ["line 1", "line 2"])[0].partition(". ")[0]
    '1 of 2 texts have fewer variants than the 2 asked for: line 2 has 0'
    """
    short = [f"{place} has {n}" for place, n in zip(places, found, strict=True) if n < count]
    return [
        f"{len(short)} of {len(found)} texts have fewer variants than the {count} asked for: "
        f"{', '.join(short)}. Such a text has too few words that may be replaced, or too few "
        "other words fit and pass any --check."
    ] * bool(short)


def _listed(texts: str | Iterable[str], name: str) -> list[str]:
    return [
        each for each in strings([texts] if isinstance(texts, str) else texts, name) if each.strip()
    ]
