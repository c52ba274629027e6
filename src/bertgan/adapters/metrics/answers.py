"""sacreBLEU's BLEU and chrF of answers, each against its own prompt's references.

sacreBLEU would process a prompt's references again for each of its answers. When the prompt is a
class label, there can be thousands of both. Here they are processed once, with the same results.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from sacrebleu.metrics.bleu import BLEU, BLEUScore
from sacrebleu.metrics.chrf import CHRF

from bertgan.adapters.metrics.closest import closest_by_chrf
from bertgan.domain.evaluation import GROUPS
from bertgan.domain.text.words import UNSPACED_LETTERS, straighten_quotes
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


@dataclass(frozen=True)
class AnswerMetric:
    """BLEU and chrF of answers. Curly quotes and apostrophes are scored as straight ones."""

    #: ``references[set name][answer index]`` holds an answer's references. The answers to one
    #: prompt share the same list object.
    references: Mapping[str, Mapping[int, Sequence[str]]]
    cased: bool
    #: Whether to estimate standard errors, from the variance between groups of answers.
    errors: bool = True

    def measure(self, samples: Sequence[str]) -> Scores:
        errors: dict[str, float] = {}
        scores = Scores(errors=errors)
        for name, references in self.references.items():
            prompts, curly = _group_by_prompt(references)
            bleu, chrf = self._metrics(prompts)
            found = self._statistics(samples, prompts, bleu)
            rows = [found[number] for number in references]
            groups = min(GROUPS, len(found))
            # A group of a few answers may have no 4-gram, however long the others are.
            for kind, metric, score_all, score_group in (
                ("sacrebleu", bleu, partial(_bleu, bleu.effective_order), partial(_bleu, True)),
                ("chrf", chrf, partial(_chrf, self.cased), partial(_chrf, self.cased)),
            ):
                scores.values[key := f"{kind}/{name}"] = score_all(rows)
                scores.signatures[key] = str(metric.get_signature()) + "|quotes:straight" * curly
                if self.errors and groups > 1:
                    parts = [score_group(rows[first::groups]) for first in range(groups)]
                    errors[key] = float(np.std(parts, ddof=1) / np.sqrt(groups))
            if bleu.effective_order:
                scores.warnings.append(
                    f"Most prompts in {name} have a reference of under four words, and BLEU says "
                    f"little about answers so short. Go by chrf/{name}."
                )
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
            for number, answer, reference in zip(numbers, answers, closest, strict=True):
                found[number] = _AnswerStatistics(
                    answer, known.corpus_score([answer], None), reference
                )
        return found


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
    answers, _, closest = zip(*rows, strict=True)
    return float(CHRF(lowercase=not cased).corpus_score(answers, [closest]).score)
