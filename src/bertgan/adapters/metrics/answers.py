"""sacreBLEU's BLEU and chrF of answers, each against its own prompt's references."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from sacrebleu.metrics.bleu import BLEU
from sacrebleu.metrics.chrf import CHRF

from bertgan.domain.evaluation import GROUPS
from bertgan.domain.text.words import RUN_ON
from bertgan.ports import Scores


@dataclass(frozen=True)
class AnswerMetric:
    #: By the name of a set, the references of some of the answers, under those answers' numbers.
    references: Mapping[str, Mapping[int, Sequence[str]]]
    cased: bool
    #: Whether to find standard errors, from the spread of groups of answers.
    errors: bool = True

    def measure(self, samples: Sequence[str]) -> Scores:
        errors: dict[str, float] = {}
        scores = Scores(errors=errors)
        for name, references in self.references.items():
            rows = [(samples[number], each) for number, each in references.items()]
            # sacreBLEU's usual tokens are split at spaces, which some scripts do not have.
            unspaced = 2 * sum(bool(re.search(f"[{RUN_ON}]", each[0])) for _, each in rows) > len(
                rows
            )
            bleu = BLEU(not self.cased, force=True, tokenize="char" if unspaced else "13a")
            for kind, metric in ("sacrebleu", bleu), ("chrf", CHRF(lowercase=not self.cased)):
                scores.values[key := f"{kind}/{name}"] = _score(metric, rows)
                scores.signatures[key] = str(metric.get_signature())
                if self.errors and (groups := min(GROUPS, len(rows))) > 1:
                    parts = [_score(metric, rows[first::groups]) for first in range(groups)]
                    errors[key] = float(np.std(parts, ddof=1) / np.sqrt(groups))
        return scores


def _score(metric: Any, rows: Sequence[tuple[str, Sequence[str]]]) -> float:
    answers, references = zip(*rows, strict=True)
    return float(metric.corpus_score(answers, list(zip_longest(*references))).score)
