"""Making variants of texts, or of the rows of a frame or a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.tables import Table, read_table, table_of, writing
from bertgan.adapters.progress import chosen, warn
from bertgan.domain.asking import Reader
from bertgan.domain.augmenting.checking import Check
from bertgan.domain.augmenting.replacing import Replacer
from bertgan.domain.augmenting.slots import Rules
from bertgan.domain.augmenting.variants import Augmenter
from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import Phrases
from bertgan.domain.text.protected import KINDS
from bertgan.errors import BertganError
from bertgan.requests import Augment
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import unwanted
from bertgan.services.loaded import LoadedModel

_NAMED_IN_A_WARNING = 10
_WHY = (
    "Such a text has too few words that may be replaced, or too few other words fit and pass any "
    "check."
)


@dataclass(frozen=True)
class Written:
    """What became of a file's rows."""

    #: How many rows were read, kept, and dropped for each reason.
    rows: dict[str, int]
    #: How many variants were written.
    variants: int
    #: How many cells got a ``'``, so that a spreadsheet cannot run them as formulas.
    escaped: int


def of_texts(model: LoadedModel, texts: Sequence[str], request: Augment) -> list[list[str]]:
    found = list(variant_lists(model, texts, request))
    _warn_of_shortfall(request.count, list(map(len, found)), "texts[{}]".format)
    return found


def of_frame(model: LoadedModel, native: Any, reading: Reading, request: Augment) -> Any:
    from bertgan.adapters.files.frames import Frame  # narwhals is slow to import

    frame = Frame(native, "The frame", reading)
    table = table_of(frame.contents(first=0), "the frame")
    found = list(variant_lists(model, table.texts, request, table))
    _warn_of_shortfall(request.count, list(map(len, found)), table.place)
    rows = [row for row, variants in enumerate(found) for _ in variants]
    return frame.rewritten(rows, [variant for variants in found for variant in variants])


def of_file(
    model: LoadedModel, file: Path, reading: Reading, out: Path, request: Augment
) -> Written:
    table, found = read_table(file, reading), list[int]()
    with writing(table, out) as write:
        for row, variants in enumerate(variant_lists(model, table.texts, request, table)):
            found.append(len(variants))
            for variant in variants:
                write(row, variant)
        if not any(found):
            raise BertganError(f"No text has a variant, so nothing was written. {_WHY}")
    _warn_of_shortfall(request.count, found, table.place)
    return Written(table.rows, sum(found), table.escaped)


def variant_lists(
    model: LoadedModel, texts: Sequence[str], request: Augment, table: Table | None = None
) -> Iterator[list[str]]:
    """Each text's variants in turn. Only a few batches' worth are held at a time."""
    if not texts:
        return
    kinds, excluded = KINDS.keys() - set(request.change), unwanted(model, request.exclude)
    rules = Rules(model.tokenizer, kinds, Phrases(request.keep), excluded)
    longest = min(model.room, len(model.tokenizer.encode([max(texts, key=len)])[0]))
    work = budget.Work(len(texts) * request.count, longest, 1 + round(request.share * longest), 1)
    batches = budget.batches(model, request, work)
    check = Check.by(request.check) if callable(request.check) else None
    if isinstance(request.check, str | Path):
        check = model.labeller(str(request.check)).check
    reader = Reader(model.sampler, batches)
    replacer = Replacer(reader, rules, model.room, request.top_k, request.temperature)
    augmenter = Augmenter(replacer, request.count, request.share, check)
    if table:
        augmenter = replace(augmenter, usable=table.can_hold, quoted=table.quoted)
    stream = Stream(request.seed).split("augment")
    size = max(batches.size, budget.block(model.backend, batches.size, True) // request.count)
    with chosen(request.progress) as progress:
        for first in range(0, len(texts), size):
            progress("augmenting", first, len(texts))
            yield from augmenter(texts[first : first + size], first, stream)
        progress("augmenting", len(texts), len(texts))


def _warn_of_shortfall(count: int, found: Sequence[int], place: Callable[[int], str]) -> None:
    if short := [row for row, each in enumerate(found) if each < count]:
        named = [f"{place(row)} has {found[row]}" for row in short[:_NAMED_IN_A_WARNING]]
        rest = ", and so on" if len(short) > len(named) else ""
        warn(
            f"{len(short)} of {len(found)} texts have fewer variants than the {count} asked for: "
            f"{', '.join(named)}{rest}. {_WHY}"
        )
