"""The kinds of score, by their names."""

import re
from collections.abc import Mapping

from bertgan.domain.gan.comparison import VALIDATION

#: Maps each kind of score, which also names its table's files, to a pattern for its scores' names.
KINDS = {
    "bleu": r"(self_)?bleu\d?(/|$)",
    "texygen": r"(self_)?bleu_texygen\d?(/|$)",
    "unique": r"unique\d/",
    "perplexity": "perplexity",
    "answers": "(sacrebleu|chrf|coverage)/",
    "copying": "copied8$",
    "embedded": "(mauve|frechet)(_real)?/",
}


def quality_scores(signatures: Mapping[str, str]) -> list[str]:
    """Return the names of the BLEU scores: Texygen's with treebank tokens, else corpus BLEU."""
    return [
        score
        for score, signature in signatures.items()
        if re.match(r"bleu_texygen\d?/" if uses_treebank(signature) else r"bleu\d?/", score)
        and not score.endswith(VALIDATION)
    ]


def main_scores(signatures: Mapping[str, str]) -> list[str]:
    """Return the names of the few scores that summarise a trial, followed by the user's own."""
    quality = quality_scores(signatures)
    main = {*quality, *map(diversity_score, quality)}
    ours = [
        name
        for name in signatures
        if name in main or re.match(f"perplexity_|copied8|{KINDS['answers']}", name)
        if not name.endswith(VALIDATION)
    ]
    return ours + [name for name in signatures if not re.match("|".join(KINDS.values()), name)]


def uses_treebank(signature: str) -> bool:
    return "|tok:treebank|" in signature


def diversity_score(quality: str) -> str:
    """Return the name of the Self-BLEU score of the same kind and order as a BLEU score.

    >>> diversity_score("bleu_texygen4/test")
    'self_bleu_texygen4'
    """
    return f"self_{quality.partition('/')[0]}"
