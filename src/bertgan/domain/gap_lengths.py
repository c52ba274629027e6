"""How long a gap should be, when the user gave a range.

The likeliest fill would favour the shortest gap, since every further token lowers a text's
probability. So the fill is not scored at all. By Bayes's rule, with every length equally likely
beforehand, ``P(length | text) ∝ P(text | length)``, and what a length changes is how well the
tokens beside the gap fit. The same tokens are scored for every length.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.filling import Template
from bertgan.domain.text.gaps import Gapped


@dataclass(frozen=True)
class LengthChooser:
    """Settles a text's ranges from left to right."""

    reader: Reader
    template: Callable[[Gapped], Template]
    mask: int
