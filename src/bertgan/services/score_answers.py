"""Scoring answers, each against its own prompt's references."""

from collections.abc import Iterable, Mapping
from typing import Any

from bertgan.adapters.files.pairs import Pair, checked
from bertgan.adapters.metrics.answers import AnswerMetric
from bertgan.domain.display import inert
from bertgan.domain.evaluation import evaluate
from bertgan.domain.text.matching import folded
from bertgan.errors import BertganError
from bertgan.ports import Evaluation

#: Pairs of a prompt and an answer.
Answers = Iterable[tuple[str, ...]]


def scored(answers: Answers, references: Mapping[str, Answers], cased: bool) -> Evaluation:
    """A row that repeats another counts once, so that a prompt weighs the same however often it
    was asked."""
    pairs = list({pair[:2]: pair for pair in reversed(_pairs(answers, "answers"))}.values())[::-1]
    wanted, warnings = dict[str, dict[int, list[str]]](), []
    for name, given in references.items():
        known: dict[str, list[str]] = {}
        for pair in _pairs(given, name):
            known.setdefault(_key(pair), []).append(pair.answer)
        if lacking := [pair for pair in pairs if _key(pair) not in known]:
            raise BertganError(
                f"{lacking[0].place} has a prompt with no reference in {name}: "
                f"{lacking[0].prompt!r:.80}. Add references for it, or leave it out. Answers "
                f"with none: {len(lacking)} of {len(pairs)}."
            )
        if unasked := len(known.keys() - set(map(_key, pairs))):
            warnings.append(
                f"{unasked} of the {len(known)} prompts in {name} have no answer, and are left out."
            )
        wanted[name] = {number: known[_key(pair)] for number, pair in enumerate(pairs)}
    metric = AnswerMetric(wanted, cased, errors=False)
    return evaluate([pair.answer for pair in pairs], [metric], warnings, "punctuation")


def _key(pair: Pair) -> str:
    # A table that was written for a spreadsheet may have an apostrophe before the prompt.
    return inert(folded(pair.prompt))


def _pairs(given: Any, name: str) -> list[Pair]:
    rows = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not rows or not all(
        isinstance(row, Pair)
        or (isinstance(row, tuple | list) and [isinstance(x, str) for x in row] == [True, True])
        for row in rows
    ):
        raise BertganError(
            f"{name} must be pairs of a prompt and an answer, as zip(prompts, answers) gives."
        )
    return [
        row if isinstance(row, Pair) else checked(Pair(row[0], row[1], f"{name}[{number}]"))
        for number, row in enumerate(rows)
    ]
