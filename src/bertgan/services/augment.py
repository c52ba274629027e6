"""Making variants of texts, or of the rows of a frame or a file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from bertgan.adapters.files.labels import read_labels
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.tables import Table, read_table, table_of, writing
from bertgan.adapters.files.texts import STDIN, name_of
from bertgan.adapters.metrics.usefulness import Labelled, Usefulness, usefulness
from bertgan.adapters.progress import progress_context, warn
from bertgan.domain.asking import Reader
from bertgan.domain.augmenting.checking import Check
from bertgan.domain.augmenting.edits import PART, Editor
from bertgan.domain.augmenting.lexicon import Lexicon
from bertgan.domain.augmenting.slots import Rules
from bertgan.domain.augmenting.tagging import names, tagged
from bertgan.domain.augmenting.variants import Augmenter
from bertgan.domain.noise import Stream
from bertgan.domain.text.matching import Phrases, duplicate_key, folded
from bertgan.errors import BertganError, python_or_cli
from bertgan.paths import expand_user
from bertgan.requests import Augment
from bertgan.services.drawing import budget
from bertgan.services.drawing.steering import excluded_phrases
from bertgan.services.loaded import LoadedModel

_SYNONYMS = Path(__file__).parents[1] / "data" / "synonyms.txt"
_NAMED_IN_A_WARNING = 10


@dataclass(frozen=True)
class Written:
    """The counts of what was read from a file and what was written."""

    #: How many rows were read, kept, and dropped for each reason.
    rows: dict[str, int]
    #: How many variants were written.
    variants: int
    #: How many more variants were asked for, and not found.
    withheld: int
    #: Whether any variants begin with their label's name.
    labelled: bool
    #: How many cells got a ``'``, so that a spreadsheet cannot run them as formulas.
    escaped: int
    #: The variants' effect on a classifier, if a test file was given.
    test: Usefulness | None


def of_texts(model: LoadedModel, texts: Sequence[str], request: Augment) -> list[list[str]]:
    found = list(variant_lists(model, texts, request))
    _warn_if_few(request, list(map(len, found)), "texts[{}]".format)
    return found


def of_frame(
    model: LoadedModel, native: Any, reading: Reading, label_column: str, request: Augment
) -> Any:
    from bertgan.adapters.files.frames import Frame  # narwhals is slow to import

    frame = Frame(native, "The frame", reading)
    table = table_of(frame.contents(first=0), "the frame")
    labels = _labels(table, "The frame", label_column) if label_column else []
    tags = _tags(model, table, labels, request) if label_column else []
    found = list(variant_lists(model, table.texts, request, table, tags))
    _warn_if_few(request, list(map(len, found)), table.place)
    rows = [row for row, variants in enumerate(found) for _ in variants]
    return frame.rewritten(rows, [variant for variants in found for variant in variants])


def of_file(
    model: LoadedModel,
    file: Path,
    reading: Reading,
    label_column: str,
    out: Path,
    test: Path | None,
    request: Augment,
) -> Written:
    """Write a file's variants. A test file is checked first, and does not affect them."""
    if test == file:
        raise BertganError("The test file is the one to augment. Test on other rows.")
    table, found, held = read_table(file, reading), list[int](), list[tuple[str, str]]()
    labels = _labels(table, name_of(file), label_column) if label_column or test else []
    rows = [(text, label) for text, label in zip(table.texts, labels, strict=False) if label]
    asked = _test_rows(test, reading, label_column, rows, out) if test else []
    tags = _tags(model, table, labels, request) if label_column else []
    lists = variant_lists(model, table.texts, request, table, tags)
    with writing(table, out) as write:
        for row, variants in enumerate(lists):
            found.append(len(variants))
            for variant in variants:
                write(row, variant)
            held += [(variant, labels[row]) for variant in variants if test and labels[row]]
        if not any(found):
            raise BertganError(
                f"No text has a variant, so nothing was written. {_why_few(request)}"
            )
    withheld = _warn_if_few(request, found, table.place)
    tested = usefulness(rows, held, asked) if test else None
    return Written(table.rows, sum(found), withheld, any(tags), table.escaped, tested)


def variant_lists(
    model: LoadedModel,
    texts: Sequence[str],
    request: Augment,
    table: Table | None = None,
    tags: Sequence[str] = (),
) -> Iterator[list[str]]:
    """Yield each text's variants in turn, and hold only a few batches in memory.

    ``tags`` has the name of each text's label, to put before its variants.
    """
    if not texts:
        return
    kept, excluded, lexicon = (
        Phrases(request.keep),
        excluded_phrases(model.tokenizer, request.exclude),
        _lexicon(),
    )
    rules = Rules(model.tokenizer, lexicon.suited_to(texts), request.change, kept, excluded)
    longest = min(PART, len(model.tokenizer.encode([max(texts, key=len)])[0]))
    work = budget.Work(len(texts), 2 * longest, 1 + longest // 3, 1)
    batches = budget.batches(model, request, work)
    check = Check.by(request.check) if callable(request.check) else None
    if isinstance(request.check, str | Path):
        check = model.labeller(str(request.check)).check
    reader = Reader(model.sampler, batches)
    editor = Editor(reader, rules, model.room, request.top_k, request.temperature)
    augmenter = Augmenter(editor, request.count, request.share, check)
    if table:
        augmenter = replace(augmenter, usable=table.can_hold, quoted=table.quoted)
    stream = Stream(request.seed).split("augment")
    size = budget.block(model.backend, batches.size, varied=True)
    with progress_context(request.progress) as progress:
        for first in range(0, len(texts), size):
            progress("augmenting", first, len(texts))
            lists = augmenter(texts[first : first + size], first, stream)
            for row, found in enumerate(lists, first):
                yield tagged(texts[row], found, request.count, tags[row] if tags else "")
        progress("augmenting", len(texts), len(texts))


@cache
def _lexicon() -> Lexicon:
    return Lexicon.read(_SYNONYMS.read_text("utf-8").splitlines())


def _labels(table: Table, name: str, column: str) -> list[str]:
    labels = read_labels(table, name, column)
    if len(set(labels) - {""}) < 2:
        raise BertganError(
            f"{name} has fewer than two different labels. Name a column that has more with "
            f"{python_or_cli('the argument label_column', '--label-column')}."
        )
    return labels


def _tags(model: LoadedModel, table: Table, labels: Sequence[str], request: Augment) -> list[str]:
    """Return the name of each row's label, or ``""`` if it has none that may be written."""
    distinct, excluded = (
        list(dict.fromkeys(filter(None, labels))),
        excluded_phrases(model.tokenizer, request.exclude),
    )
    named = names(distinct)
    if unnamed := [f"{label!r:.30}" for label in distinct if label not in named]:
        warn(
            f"{len(unnamed)} of the {len(distinct)} labels are numbers or codes, such as "
            f"{', '.join(unnamed[:3])}, so they are not put before the variants. To use them, "
            "replace each with a name that says what it means."
        )
    usable = {
        label: name
        for label, name in named.items()
        if table.can_hold(name) and not excluded.spans(name)
    }
    return [usable.get(label, "") for label in labels]


def _test_rows(test: Path, reading: Reading, column: str, rows: Labelled, out: Path) -> Labelled:
    """Read the test rows, without those that repeat a training text or have an unknown label."""
    if STDIN not in (test, out) and expand_user(out).resolve() == expand_user(test).resolve():
        raise BertganError(f"{out} is the test file. Write the output to another file.")
    table, name = read_table(test, reading), name_of(test)
    known = {_label_key(label): label for _, label in rows}
    seen = {duplicate_key(text) for text, _ in rows}
    labelled = zip(table.texts, map(_label_key, read_labels(table, name, column)), strict=True)
    given = [(text, label) for text, label in labelled if text]
    asked = [
        (text, known[label])
        for text, label in given
        if label in known and duplicate_key(text) not in seen
    ]
    why = "are in the file to augment too, or have a label that it lacks"
    if not asked:
        raise BertganError(f"All the rows of {name} {why}. Test on other rows, labelled alike.")
    if len(asked) < len(given):
        warn(f"Some test rows ({len(given) - len(asked)}) {why}, and are left out.")
    return asked


def _label_key(label: str) -> str:
    return " ".join(folded(label).casefold().split())


def _warn_if_few(request: Augment, found: Sequence[int], place: Callable[[int], str]) -> int:
    """Warn about the texts that have too few variants, and return how many are missing."""
    count = request.count
    missing = count * len(found) - sum(found)
    if short := [row for row, each in enumerate(found) if each < count]:
        named = [f"{place(row)} has {found[row]}" for row in short[:_NAMED_IN_A_WARNING]]
        rest = ", and so on" if len(short) > len(named) else ""
        uneven = " Texts with more variants will count for more in training." * (
            len(set(found)) > 1
        )
        warn(
            f"Only {sum(found)} of the {count * len(found)} variants asked for were found. "
            f"{len(short)} of {len(found)} texts have fewer than {count}: "
            f"{', '.join(named)}{rest}.{uneven} {_why_few(request)}"
        )
    return missing


def _why_few(request: Augment) -> str:
    reason = f"Too few new words fit{' and pass the check' if request.check else ''}."
    if "meaning" in request.change:
        return reason
    option = python_or_cli('change="meaning"', "--change meaning")
    return (
        f"{reason} In English, only synonyms are tried. With {option} the model chooses among "
        "all words, but may change what a text says."
    )
