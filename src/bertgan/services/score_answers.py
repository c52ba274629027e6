"""Scoring answers, each against its own prompt's references."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bertgan.adapters.files.corpora import Corpus
from bertgan.adapters.files.pairs import Pair, has_capitals, is_pair, listed_pairs
from bertgan.adapters.metrics.answers import AnswerMetric
from bertgan.domain.display import escape_formula
from bertgan.domain.evaluation import evaluate
from bertgan.domain.text.matching import folded
from bertgan.domain.text.words import token_pattern
from bertgan.errors import BertganError
from bertgan.ports.metric import Evaluation

#: Pairs of a prompt and an answer.
Answers = Iterable[tuple[str, ...]]
_Key = tuple[str, ...]


def evaluate_answers(
    answers: Answers, references: Mapping[str, Answers], cased: bool | None
) -> Evaluation:
    """Score answers against each named set of references.

    A repeated (prompt, answer) pair counts once, so that a prompt has the same weight however often
    it was asked. If ``cased`` is ``None``, scoring is case-sensitive for references with capitals.
    """
    given = _pairs(answers, "answers", empty_answers=True)
    pairs = list({pair[:2]: pair for pair in reversed(given)}.values())[::-1]
    metrics, warnings = [], []
    if empty := sum(not pair.answer for pair in pairs):
        warnings.append(f"{empty} of the {len(pairs)} answers are empty, which lowers the scores.")
    for name, each in references.items():
        real = each.pairs if isinstance(each, Corpus) else _pairs(each, name)
        wanted, unanswered = _match_references(pairs, real, name)
        if unanswered:
            total = unanswered + len(set(map(id, wanted)))
            warnings.append(
                f"{unanswered} of the {total} prompts in {name} have no answer, and are left out."
            )
        default_cased = each.cased if isinstance(each, Corpus) else has_capitals(real)
        by_answer = {name: dict(enumerate(wanted))}
        metrics.append(
            AnswerMetric(
                [pair.prompt for pair in pairs],
                by_answer,
                default_cased if cased is None else cased,
                errors=False,
            )
        )
    texts = [_unescaped(pair.answer) for pair in pairs]
    return evaluate(texts, metrics, warnings, "punctuation")


def _match_references(
    pairs: Sequence[Pair], real: Sequence[Pair], name: str
) -> tuple[list[list[str]], int]:
    """Return each answer's references, and how many of the references' prompts have no answer."""
    known: dict[_Key, list[str]] = {}
    for pair in real:
        known.setdefault(_key(pair), []).append(_unescaped(pair.answer))
    # Spacing is ignored only if there is no exact match. So "do n't" finds "don't", but "1 23" is
    # not confused with "12 3" if the references have both.
    unspaced = {"".join(key): key for key in known}
    keys = [key if key in known else unspaced.get("".join(key), ()) for key in map(_key, pairs)]
    if unmatched := [pair for pair, key in zip(pairs, keys, strict=True) if not key]:
        raise BertganError(
            f"{unmatched[0].place} has a prompt with no reference in {name}: "
            f"{unmatched[0].prompt!r:.80}. Add references for it, or leave it out. Answers "
            f"with none: {len(unmatched)} of {len(pairs)}."
        )
    return [known[key] for key in keys], len(known.keys() - set(keys))


def _key(pair: Pair) -> _Key:
    return tuple(token_pattern("punctuation").findall(folded(_unescaped(pair.prompt))))


def _unescaped(text: str) -> str:
    """Remove the apostrophe that was added to stop a spreadsheet running the text as a formula."""
    return text[1:] if text.startswith("'") and escape_formula(text[1:]) == text else text


def _pairs(given: Any, name: str, empty_answers: bool = False) -> list[Pair]:
    rows = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else []
    if not (rows and all(map(is_pair, rows))):
        raise BertganError(
            f"{name} must be pairs of a prompt and an answer, as zip(prompts, answers) gives."
        )
    return listed_pairs(rows, name, empty_answers)
