"""Corpus BLEU, Self-BLEU and unique n-grams as in Longwill (2020), and Texygen's BLEU."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
from sacrebleu.metrics.bleu import BLEU

from bertgan.adapters.metrics.counts import CountTable, checksum, split, split_verbatim
from bertgan.errors import python_or_cli
from bertgan.ports.metric import Scores
from bertgan.ports.text import Floats, Ints

_UNIQUE_ORDERS = 4
_COLLAPSED_SHARE = 0.5
_UNSPACED_WORD_LENGTH = 5
# This matches eight letters in a row, more than a word, of Thai, Lao, Tibetan, Burmese, Khmer, kana
# or Chinese.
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
        bleu_order: int | Sequence[int] = 4,
        cased: bool = False,
        tokens: str = "space",
    ) -> None:
        self._orders: list[int] = np.unique(bleu_order).tolist()
        self._cased, self._tokens = cased, tokens
        self._references = {}
        for name, texts in references.items():
            sentences = split(texts, tokens, cased)
            typed = map(" ".join, split_verbatim(texts, tokens, cased))
            signature = f"refs:{len(sentences)}|sha256:{checksum(typed)}"
            self._references[name] = self._count(sentences), signature

    def measure(self, samples: Sequence[str]) -> Scores:
        """Return every score, on a scale of 0 to 100."""
        sentences = split(samples, self._tokens, self._cased)
        table = self._count(sentences)
        scores = Scores(warnings=_warnings(sentences))
        case = "mixed" if self._cased else "lower"
        common = f"tok:{self._tokens}|case:{case}|samples:{len(samples)}"

        for name, (corpus, signature) in self._references.items():
            if abs(_share_of_marks_attached(table) - _share_of_marks_attached(corpus)) > 0.5:
                scores.warnings.append(
                    f"The samples and {name} differ in the spaces around punctuation, which lowers "
                    f"bleu/{name}. {_tokens_option('punctuation')} splits both alike."
                )
            if _curly_apostrophes(table) * _curly_apostrophes(corpus) < 0:
                scores.warnings.append(
                    f"The samples and {name} write apostrophes differently (' and \u2019), which "
                    f"lowers bleu/{name}. {_tokens_option('punctuation')} counts both alike."
                )
            max_counts = table.max_counts_in(corpus)
            closest = _closest_lengths(table.lengths, corpus.lengths, skip=0)
            self._add_bleu(
                scores, f"bleu{{}}/{name}", table, max_counts, closest, f"{common}|{signature}"
            )
            _add_unique(scores, name, table, [m == 0 for m in max_counts], f"{common}|{signature}")

        # Self-BLEU clips a count to the n-gram's largest count in any other sample. That affects
        # only the sample that has the n-gram most often, whose limit is the second-largest count.
        max_counts = [order.second_count for order in table.orders]
        closest = _closest_lengths(table.lengths, table.lengths, skip=1)
        self_bleu = Scores()
        self._add_bleu(
            self_bleu, "self_bleu{}", table, max_counts, closest, f"{common}|refs:others"
        )
        if len(samples) == 1:
            self_bleu.values.update(dict.fromkeys(self_bleu.values))
            self_bleu.warnings[:] = ["self_bleu is undefined: it needs at least two samples."]
        scores.values.update(self_bleu.values)
        scores.signatures.update(self_bleu.signatures)
        scores.warnings.extend(self_bleu.warnings)
        _add_unique(scores, "self", table, [order.total == 1 for order in table.orders], common)
        return scores

    def _count(self, sentences: Sequence[Sequence[str]]) -> CountTable:
        return CountTable(sentences, max(*self._orders, _UNIQUE_ORDERS))

    def _add_bleu(
        self,
        scores: Scores,
        key: str,
        table: CountTable,
        limits: Sequence[Ints],
        closest: Ints,
        signature: str,
    ) -> None:
        """Add corpus BLEU and Texygen's BLEU at each order to ``scores``.

        A suffix for the kind and the order replaces the ``{}`` in ``key``.
        """
        # [order, samples]: how many of each sample's n-grams match, and how many it has.
        matches = np.array(
            [
                np.bincount(
                    c.sentence_ids, np.minimum(c.counts, limit[c.ngrams]), len(table.lengths)
                )
                for c, limit in zip(table.orders, limits, strict=True)
            ],
            float,
        )
        # As in NLTK, a sample too short for an order still adds 1 to its denominator.
        totals = np.maximum(1, table.lengths - np.arange(len(matches))[:, None])
        for kind, (bleu, method) in _KINDS.items():
            for order in self._orders:
                name = key.replace("{}", kind + (str(order) if len(self._orders) > 1 else ""), 1)
                scores.values[name] = bleu(matches[:order], totals[:order], table.lengths, closest)
                scores.signatures[name] = f"order:{order}|{method}|{signature}"
                if bleu is _corpus_bleu and not (matched := matches[:order].any(1)).all():
                    n = int(matched.argmin()) + 1
                    cure = f" A BLEU order of {n - 1} would give a figure." if n > 1 else ""
                    scores.warnings.append(f"{name} is 0 because no {n}-gram matches.{cure}")


def _corpus_bleu(matches: Floats, totals: Ints, lengths: Ints, closest: Ints) -> float:
    """Return corpus BLEU, from the counts of all the samples together."""
    return BLEU.compute_bleu(
        [int(count) for count in matches.sum(1)],
        totals.sum(1).tolist(),
        sys_len=int(lengths.sum()),
        ref_len=int(closest.sum()),
        smooth_method="none",
        max_ngram_order=len(matches),
    ).score


def _texygen_bleu(matches: Floats, totals: Ints, lengths: Ints, closest: Ints) -> float:
    """Return the mean of each sample's own smoothed BLEU (Zhu et al., 2018)."""
    logs = np.log(np.where(matches > 0, matches, _TEXYGEN_SMOOTHING) / totals).mean(0)
    brevity = np.minimum(0, 1 - closest / np.maximum(1, lengths))
    return float(100 * np.mean(np.exp(logs + brevity) * (matches[0] > 0)))


# Maps the suffix of a score's name to its BLEU function and its part of the signature.
_KINDS = {
    "": (_corpus_bleu, "pooled|smooth:none"),
    "_texygen": (_texygen_bleu, f"averaged|smooth:{_TEXYGEN_SMOOTHING}"),
}


def _share_of_marks_attached(table: CountTable) -> float:
    """Return the fraction of the marks ``.,!?`` that are attached to a word, or NaN if none."""
    counts = zip(table.words, table.orders[0].total.tolist(), strict=True)
    ending = [(len(word) > 1, count) for word, count in counts if word[-1] in _MARKS]
    return sum(count for more, count in ending if more) / (sum(c for _, c in ending) or np.nan)


def _curly_apostrophes(table: CountTable) -> int:
    """Return how many more of the distinct tokens have a curly apostrophe than a straight one."""
    return sum(("\u2019" in word) - ("'" in word) for word in table.words)


def _add_unique(
    scores: Scores, against: str, table: CountTable, unique: Sequence[Ints], signature: str
) -> None:
    for n in range(1, _UNIQUE_ORDERS + 1):
        name, occurrences = f"unique{n}/{against}", int(table.orders[n - 1].total.sum())
        scores.values[name] = 100 * int(unique[n - 1].sum()) / occurrences if occurrences else None
        scores.signatures[name] = f"order:{n}|{signature}"


def _closest_lengths(lengths: Ints, references: Ints, skip: int) -> Ints:
    """Return the reference length nearest to each length, the shorter on a tie.

    ``skip=1`` leaves out one reference of exactly that length: the sample itself.
    """
    far = 2**40
    ordered = np.concatenate([[-far], np.sort(references), [far]])
    at = np.searchsorted(ordered, lengths)
    below, above = ordered[at - 1], ordered[at + skip]
    return np.where(lengths - below <= above - lengths, below, above)


def _tokens_option(tokens: str) -> str:
    return python_or_cli(f'tokens="{tokens}"', f"--tokens {tokens}")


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
            f"without spaces, use {_tokens_option('characters')} (scoring.tokens)."
        )
    return warnings


def _unspaced(tokens: Sequence[str]) -> bool:
    """Return whether a sample is one long token, or is mostly in a script without spaces."""
    if len(tokens) == 1:
        return len(tokens[0]) >= _UNSPACED_WORD_LENGTH
    return 2 * sum(map(len, filter(_UNSPACED_RUN.search, tokens))) > sum(map(len, tokens))
