"""sacreBLEU's BLEU and chrF of answers, each against its own prompt's references.

sacreBLEU would process a prompt's references again for each of its answers. When the prompt is a
class label, there can be thousands of both. Here they are processed once, with the same results.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.chrf import CHRF

from bertgan.adapters.metrics.closest import closest_by_chrf
from bertgan.domain.evaluation import GROUPS
from bertgan.domain.text.matching import folded
from bertgan.domain.text.words import UNSPACED_LETTERS, has_letter, straighten_quotes, token_pattern
from bertgan.ports.metric import Scores


class _Prompt(NamedTuple):
    references: list[str]
    #: The indices of this prompt's answers among the samples.
    answers: list[int]


class _AnswerStatistics(NamedTuple):
    """An answer, its counts of matching n-grams, and the reference that chrF compares it with."""

    answer: str
    counts: BLEUScore
    closest: str
    #: The weight of the prompt's words that the answer has, and that of all of them.
    covered: tuple[float, float]


@dataclass(frozen=True)
class AnswerMetric:
    """BLEU, chrF and coverage. Curly quotes and apostrophes are scored as straight ones.

    Coverage is the share of the prompts' words that the answers have, where a word counts by the
    share of its prompt's references that keep it, as in PARENT (Dhingra et al., 2019).
    """

    #: The prompt of each answer.
    prompts: Sequence[str]
    #: ``references[set name][answer index]`` holds an answer's references. The answers to one
    #: prompt share the same list object.
    references: Mapping[str, Mapping[int, Sequence[str]]]
    cased: bool
    #: Whether to estimate standard errors, from the variance between groups of answers.
    errors: bool = True

    def measure(self, samples: Sequence[str]) -> Scores:
        errors: dict[str, float] = {}
        scores = Scores(errors=errors)
        for name in self.references:
            for kind, (value, signature, parts) in self._measured(samples, name).items():
                scores.values[key := f"{kind}/{name}"], scores.signatures[key] = value, signature
                errors |= {key: _error(parts)} if len(parts) > 1 else {}
            if "|eff:yes|" in scores.signatures[f"sacrebleu/{name}"]:
                scores.warnings.append(
                    f"Most prompts in {name} have a reference of under four words, and BLEU says "
                    f"little about answers so short. Go by chrf/{name}."
                )
        return scores

    def paired_errors(
        self, first: Sequence[str], second: Sequence[str], name: str
    ) -> dict[str, float]:
        """Return the standard error of the difference between two sets of answers, by score."""
        ours, theirs = self._measured(first, name), self._measured(second, name)
        gaps = {kind: np.subtract(ours[kind][2], theirs[kind][2]) for kind in ours}
        return {kind: _error(each) for kind, each in gaps.items() if len(each) > 1}

    def _measured(
        self, samples: Sequence[str], name: str
    ) -> dict[str, tuple[float, str, list[float]]]:
        """Return each score against a set of references, its signature, and its value by group."""
        prompts, curly = _group_by_prompt(self.references[name])
        bleu, chrf = self._metrics(prompts)
        found = self._statistics(samples, prompts, bleu)
        rows = [found[number] for number in self.references[name]]
        count = min(GROUPS, len(rows)) if self.errors else 0
        groups, quotes = [rows[first::count] for first in range(count)], "|quotes:straight" * curly
        # A group of a few answers may have no 4-gram, however long the others are.
        scores = {
            "sacrebleu": (
                _bleu(bleu.effective_order, rows),
                f"{bleu.get_signature()}{quotes}",
                [_bleu(True, group) for group in groups],
            ),
            "chrf": (
                _chrf(self.cased, rows),
                f"{chrf.get_signature()}{quotes}",
                [_chrf(self.cased, group) for group in groups],
            ),
        }
        covered, total = np.sum([row.covered for row in rows], 0)
        if total:  # else no reference keeps any word of its prompt
            sums = (np.sum([row.covered for row in group], 0) for group in groups)
            # These are the ratio's first-order terms, which a group with no such words has too.
            parts = [100 * count * (own - covered / total * whole) / total for own, whole in sums]
            scores["coverage"] = float(100 * covered / total), "weights:references|case:lc", parts
        return scores

    def _metrics(self, prompts: Sequence[_Prompt]) -> tuple[BLEU, CHRF]:
        """Return sacreBLEU's metrics, with the settings that suit these references."""

        def mostly(holds: Callable[[list[str]], object]) -> bool:
            votes = (len(each.answers) * (1 if holds(each.references) else -1) for each in prompts)
            return sum(votes) > 0

        # sacreBLEU's default tokeniser splits at spaces, which some scripts do not have.
        unspaced = mostly(lambda texts: re.search(f"[{UNSPACED_LETTERS}]", texts[0]))
        bleu = BLEU(not self.cased, force=True, tokenize="char" if unspaced else "13a")
        # If there is no 4-gram to count, the usual BLEU is 0 even for perfect answers.
        bleu.effective_order = mostly(
            lambda texts: any(len(bleu.tokenizer(text).split()) < 4 for text in texts)
        )
        chrf = CHRF(lowercase=not self.cased)
        sizes = {len(each.references) for each in prompts}
        bleu.num_refs = chrf.num_refs = sizes.pop() if len(sizes) == 1 else -1  # -1 prints as var
        return bleu, chrf

    def _statistics(
        self, samples: Sequence[str], prompts: Iterable[_Prompt], bleu: BLEU
    ) -> dict[int, _AnswerStatistics]:
        found = {}
        for references, numbers in prompts:
            answers = [straighten_quotes(samples[n]) for n in numbers]
            streams = [[reference] for reference in references]
            known = BLEU(bleu.lowercase, True, bleu.tokenizer_signature, references=streams)
            closest = closest_by_chrf(answers, references, self.cased)
            keeping = Counter(word for reference in references for word in _words(reference))
            weights = {
                x: keeping[x] / len(references) for x in sorted(_words(self.prompts[numbers[0]]))
            }
            for number, answer, reference in zip(numbers, answers, closest, strict=True):
                said = _words(answer)
                covered = (
                    sum(x for word, x in weights.items() if word in said),
                    sum(weights.values()),
                )
                found[number] = _AnswerStatistics(
                    answer, known.corpus_score([answer], None), reference, covered
                )
        return found


def _words(text: str) -> set[str]:
    """Return the text's different words. In a script without spaces, each letter is one.

    A record's field names are often joined, so those are split:

    >>> sorted(_words("birthPlace: New_York, well-known"))
    ['birth', 'known', 'new', 'place', 'well', 'york']
    """
    apart = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", text)
    spaced = re.sub(f"[{UNSPACED_LETTERS}]", r" \g<0> ", folded(apart))
    return set(filter(has_letter, token_pattern("punctuation").findall(spaced)))


def _error(parts: Any) -> float:
    return float(np.std(parts, ddof=1) / np.sqrt(len(parts)))


def _group_by_prompt(references: Mapping[int, Sequence[str]]) -> tuple[list[_Prompt], bool]:
    """Group the answers by prompt, and straighten the quotes in the references.

    Return the prompts, and whether any reference had a curly quote.
    """
    prompts: dict[int, _Prompt] = {}
    curly = False
    for number, texts in references.items():
        if id(texts) not in prompts:
            prompts[id(texts)] = _Prompt(plain := list(map(straighten_quotes, texts)), [])
            curly |= plain != list(texts)
        prompts[id(texts)].answers.append(number)
    return list(prompts.values()), curly


def _bleu(effective_order: bool, rows: Sequence[_AnswerStatistics]) -> float:
    counts = [row.counts for row in rows]
    pooled = BLEU.compute_bleu(
        np.sum([each.counts for each in counts], 0).tolist(),
        np.sum([each.totals for each in counts], 0).tolist(),
        sum(each.sys_len for each in counts),
        sum(each.ref_len for each in counts),
        smooth_method="exp",
        effective_order=effective_order,
    )
    return float(pooled.score)


def _chrf(cased: bool, rows: Sequence[_AnswerStatistics]) -> float:
    answers, _, closest, _ = zip(*rows, strict=True)
    return float(CHRF(lowercase=not cased).corpus_score(answers, [closest]).score)
