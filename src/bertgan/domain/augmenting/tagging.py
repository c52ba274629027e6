"""Putting a label's name before the variants of its rows, as in ``Card arrival: Where is it?``.

A few rows seldom show all that a label means, and its name adds to them.
"""

import re
from collections.abc import Collection, Sequence

from bertgan.domain.text.words import is_word, straighten_quotes

# Every fourth variant has no name before it, so that a classifier cannot rely on the name.
_UNTAGGED = 4
_NOT_NAMES = {"true", "false", "yes", "no"}


def names(labels: Collection[str]) -> dict[str, str]:
    """Return the labels that are names, written as words. Numbers and codes are left out.

    >>> names(["card_arrival", "TopUp", "7"]), names(["LABEL_0", "LABEL_1"])
    ({'card_arrival': 'card arrival', 'TopUp': 'top up'}, {})
    """
    words = {label: _words(label) for label in labels}
    shared = set.intersection(*map(set, words.values())) | _NOT_NAMES
    return {
        label: " ".join(each)
        for label, each in words.items()
        if any(re.search(r"[^\W\d]{3}|[^\0-\x7f]", word) for word in set(each) - shared)
    }


def tagged(source: str, variants: Sequence[str], count: int, name: str) -> list[str]:
    """Put the name before three of every four variants.

    If there are fewer than ``count``, the name followed by the source is one more variant.

    >>> tagged("Where is it?", ["Where was it?"], 3, "late delivery")
    ['Late delivery: Where was it?', 'Late delivery: Where is it?']
    """
    if not (name and source):
        return list(variants)

    def with_name(text: str) -> str:
        rest = text.lstrip()
        tag = name.upper() if text.isupper() else name.capitalize() if rest[0].isupper() else name
        return f"{text.removesuffix(rest)}{tag}: {rest}"

    return [
        text if n % _UNTAGGED == 0 and n <= len(variants) else with_name(text)
        for n, text in enumerate([*variants, source][:count], 1)
    ]


def _words(label: str) -> list[str]:
    spaced = straighten_quotes(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)).lower()
    return "".join(each if is_word(each) or each == "'" else " " for each in spaced).split()
