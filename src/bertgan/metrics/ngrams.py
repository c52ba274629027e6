"""Corpus BLEU, Self-BLEU and unique n-grams, as Longwill (2020) computed them, and Texygen's."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from bertgan.errors import BertganError
from bertgan.metrics.counts import CountTable, split
from bertgan.ports import Ints, Scores

_UNIQUE_ORDERS = 4
_COLLAPSED_SHARE = 0.5
_UNSPACED_WORD_LENGTH = 5
# More than a word of Thai, Lao, Tibetan, Burmese, Khmer, kana or Chinese characters.
_UNSPACED_RUN = re.compile(
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]{8}"
)
# NLTK's first method of smoothing puts this in place of a count of 0.
_TEXYGEN_SMOOTHING = 0.1
_MARKS = ".,!?"


class NgramMetric:
    """The n-gram scores of samples, against each named corpus and against each other.

    >>> metric = NgramMetric({"fox": ["red fox runs home"]})
    >>> round(metric.measure(["red fox runs home", "old owl sits still"]).values["bleu/fox"], 6)
    50.0
    """

    def __init__(
        self,
        references: Mapping[str, Sequence[str]],
        *,
        bleu_order: int = 4,
        cased: bool = False,
        tokens: str = "space",
    ) -> None:
        self._bleu_order, self._cased, self._tokens = bleu_order, cased, tokens
        self._references = {}
        for name, texts in references.items():
            sentences = self._split(texts, f"The references {name!r}")
            digest = hashlib.sha256("\n".join(map(" ".join, sentences)).encode()).hexdigest()
            signature = f"refs:{len(sentences)}|sha256:{digest[:12]}"
            self._references[name] = self._count(sentences), signature

    def measure(self, samples: Sequence[str]) -> Scores:
        """Every score, on a scale of 0 to 100."""
        sentences = self._split(samples, "The samples")
        table = self._count(sentences)
        scores = Scores(warnings=_warnings(sentences))
        case = "mixed" if self._cased else "lower"
        common = f"tok:{self._tokens}|case:{case}|samples:{len(samples)}"
        bleu = f"order:{self._bleu_order}|pooled|smooth:none|{common}"

        for name, (corpus, signature) in self._references.items():
            if abs(_share_of_marks_attached(table) - _share_of_marks_attached(corpus)) > 0.5:
                scores.warnings.append(
                    f"The samples and {name} differ in the spaces around punctuation, which lowers "
                    f"bleu/{name}. Split both alike, with --tokens punctuation (scoring.tokens)."
                )
            if _curly_apostrophes(table) * _curly_apostrophes(corpus) < 0:
                scores.warnings.append(
                    f"The samples and {name} write apostrophes differently (' and \u2019), which "
                    f"lowers bleu/{name}. Use the same character in both."
                )
            most = table.most_in(corpus)
            matches = [
                np.minimum(order.counts, limit[order.grams]).sum()
                for order, limit in zip(table.orders, most, strict=True)
            ]
            closest = _closest(table.lengths, corpus.lengths, skip=0)
            self._add_bleu(scores, f"bleu/{name}", table, matches, closest)
            scores.signatures[f"bleu/{name}"] = f"{bleu}|{signature}"
            _add_unique(scores, name, table, [m == 0 for m in most], f"{common}|{signature}")

        scores.signatures["self_bleu"] = f"{bleu}|refs:others"
        scores.signatures["self_bleu_texygen"] = (
            f"order:{self._bleu_order}|averaged|smooth:{_TEXYGEN_SMOOTHING}|{common}|refs:others"
        )
        if len(samples) > 1:
            # Only the sample that holds an n-gram most often is clipped: to the runner-up's count.
            matches = [(order.total - order.most + order.second).sum() for order in table.orders]
            closest = _closest(table.lengths, table.lengths, skip=1)
            self._add_bleu(scores, "self_bleu", table, matches, closest)
            scores.values["self_bleu_texygen"] = _texygen(table, closest, self._bleu_order)
        else:
            scores.values["self_bleu"] = scores.values["self_bleu_texygen"] = None
            scores.warnings.append("self_bleu is undefined: it needs at least two samples.")
        _add_unique(scores, "self", table, [order.total == 1 for order in table.orders], common)
        return scores

    def _split(self, texts: Sequence[str], what: str) -> list[list[str]]:
        if isinstance(texts, str):
            raise BertganError(f"{what} must be a list of texts, not one string: write [text].")
        if not len(texts):
            raise BertganError(f"{what} are empty: give at least one text.")
        return split(texts, self._tokens, self._cased)

    def _count(self, sentences: Sequence[Sequence[str]]) -> CountTable:
        return CountTable(sentences, max(self._bleu_order, _UNIQUE_ORDERS))

    def _add_bleu(
        self, scores: Scores, name: str, table: CountTable, matches: Sequence[int], closest: Ints
    ) -> None:
        order = self._bleu_order
        correct = [int(count) for count in matches[:order]]
        scores.values[name] = BLEU.compute_bleu(
            correct,
            # As in NLTK, a sample too short for an order still adds 1 to its denominator.
            [int(np.maximum(1, table.lengths - n).sum()) for n in range(order)],
            sys_len=int(table.lengths.sum()),
            ref_len=int(closest.sum()),
            smooth_method="none",
            max_ngram_order=order,
        ).score
        if 0 in correct:
            n = correct.index(0) + 1
            cure = f" A BLEU order of {n - 1} would give a figure." if n > 1 else ""
            scores.warnings.append(f"{name} is 0 because no {n}-gram matches.{cure}")


def _texygen(table: CountTable, closest: Ints, order: int) -> float:
    """The mean of each sample's smoothed BLEU against the others (Zhu et al., 2018)."""
    matches = np.zeros((order, len(table.lengths)))
    for row, counts in zip(matches, table.orders, strict=False):
        clipped = np.minimum(counts.counts, counts.second[counts.grams])
        row += np.bincount(counts.owners, clipped, len(row))
    totals = np.maximum(1, table.lengths - np.arange(order)[:, None])
    logs = np.log(np.where(matches > 0, matches, _TEXYGEN_SMOOTHING) / totals).mean(0)
    brevity = np.minimum(0, 1 - closest / totals[0])
    return float(100 * np.mean(np.exp(logs + brevity) * (matches[0] > 0)))


def _share_of_marks_attached(table: CountTable) -> float:
    """The share of stops and commas that are joined to a word, as in "end."; NaN if none."""
    counts = zip(table.words, table.orders[0].total.tolist(), strict=True)
    ending = [(len(word) > 1, count) for word, count in counts if word[-1] in _MARKS]
    return sum(count for more, count in ending if more) / (sum(c for _, c in ending) or np.nan)


def _curly_apostrophes(table: CountTable) -> int:
    """How many more of the distinct tokens have a curly apostrophe than a straight one."""
    return sum(("\u2019" in word) - ("'" in word) for word in table.words)


def _add_unique(
    scores: Scores, against: str, table: CountTable, unique: Sequence[Ints], signature: str
) -> None:
    for n in range(1, _UNIQUE_ORDERS + 1):
        name, occurrences = f"unique{n}/{against}", int(table.orders[n - 1].total.sum())
        scores.values[name] = 100 * int(unique[n - 1].sum()) / occurrences if occurrences else None
        scores.signatures[name] = f"order:{n}|{signature}"


def _closest(lengths: Ints, references: Ints, skip: int) -> Ints:
    """The reference length nearest to each length, the shorter on a tie.

    ``skip=1`` leaves out one reference of exactly that length: the sample itself.
    """
    far = 2**40
    ordered = np.concatenate([[-far], np.sort(references), [far]])
    at = np.searchsorted(ordered, lengths)
    below, above = ordered[at - 1], ordered[at + skip]
    return np.where(lengths - below <= above - lengths, below, above)


def _warnings(sentences: Sequence[Sequence[str]]) -> list[str]:
    warnings = []
    distinct = len(set(map(tuple, sentences)))
    if distinct <= _COLLAPSED_SHARE * len(sentences):
        warnings.append(
            f"The samples have collapsed: {len(sentences)} hold only {distinct} different texts."
        )
    longest = max(map(len, sentences))
    if longest < _UNIQUE_ORDERS:
        warnings.append(f"Unique n-grams above order {longest} are undefined: no sample has any.")
    if 2 * sum(map(_unspaced, sentences)) > len(sentences):
        warnings.append(
            "Most samples have no spaces, so each counts as one word. For a language written "
            "without spaces, use --tokens characters (scoring.tokens)."
        )
    return warnings


def _unspaced(tokens: Sequence[str]) -> bool:
    """Whether a sample is one long token, or mostly tokens that are whole phrases."""
    if len(tokens) == 1:
        return len(tokens[0]) >= _UNSPACED_WORD_LENGTH
    return 2 * sum(map(len, filter(_UNSPACED_RUN.search, tokens))) > sum(map(len, tokens))
