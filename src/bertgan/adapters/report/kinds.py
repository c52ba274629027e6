"""The kinds of score, by their names."""

import re
from collections.abc import Mapping

#: By the name of its table's files, a pattern for the names of each kind's scores.
KINDS = {
    "bleu": r"(self_)?bleu\d?(/|$)",
    "texygen": r"(self_)?bleu_texygen\d?(/|$)",
    "unique": r"unique\d/",
    "perplexity": "perplexity",
    "answers": "(sacrebleu|chrf)/",
    "copying": "copied8$",
    "embedded": "(mauve|frechet)(_real)?/",
}


def quality_scores(signatures: Mapping[str, str]) -> list[str]:
    """Texygen's BLEU for samples that were split into its tokens, and else the pooled one."""
    return [
        score
        for score, signature in signatures.items()
        if re.match(r"bleu_texygen\d?/" if in_treebank(signature) else r"bleu\d?/", score)
    ]


def main_scores(signatures: Mapping[str, str]) -> list[str]:
    """The few scores that sum a trial up, and then the user's own."""
    quality = quality_scores(signatures)
    main = {*quality, *map(diversity_score, quality)}
    ours = [
        name
        for name in signatures
        if name in main or re.match(f"perplexity_|copied8|{KINDS['answers']}", name)
    ]
    return ours + [name for name in signatures if not re.match("|".join(KINDS.values()), name)]


def in_treebank(signature: str) -> bool:
    return "|tok:treebank|" in signature


def diversity_score(quality: str) -> str:
    """The Self-BLEU of the same kind and order.

    >>> diversity_score("bleu_texygen4/test")
    'self_bleu_texygen4'
    """
    return f"self_{quality.partition('/')[0]}"
