"""The data that is exchanged in left-to-right decoding with a key-value cache.

The cache only grows. Each beam has a mask that shows it the prompt and its own earlier tokens, so
no keys or values need move when one beam takes the place of another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bertgan.ports.rows import CopyHead
from bertgan.ports.text import Batch, Ints


@dataclass(frozen=True)
class Prompts:
    """Prompts to write after.

    At each step, a beam takes one *choice*. Without a copy head, the choices are the vocabulary's
    tokens. With one, they are the head's words and then the prompt's positions.
    """

    batch: Batch
    head: CopyHead | None = None
    #: ``[prompts, width]``: for each position, the choice that its copy probability is added to, or
    #: −1 if it cannot be copied.
    choices: Ints | None = None

    @property
    def tokens(self) -> Ints | None:
        """``[prompts, choices]``: the token of each choice, if there is a copy head."""
        if not self.head:
            return None
        words = np.tile(self.head.words, (len(self.batch.ids), 1))
        return np.concatenate([words, self.batch.ids], 1, dtype=np.int32)


class Beams(NamedTuple):
    """The texts that are being written. The arrays begin with ``[prompts, beams]``."""

    #: Each beam's last token, which the model has yet to read.
    tokens: Any
    #: Each beam's log-probability, or −∞ if it has finished.
    log_probs: Any
    #: ``[..., cache sites]``: its attention mask, over the prompt and all the tokens read since.
    visible: Any
    #: ``matched`` and ``covered`` are its ``Alignment`` with the prompt, including its last token.
    matched: Any
    covered: Any


class StepInputs(NamedTuple):
    """What one decoding step needs besides the beams."""

    #: ``[beams]``, or ``[2 × beams]`` with pseudo-masks: the consecutive sites in the cache that
    #: the step's tokens take. The next step overwrites those of the pseudo-masks.
    sites: Any
    #: ``[prompts]``: the position ids of the beams' tokens.
    positions: Any
    #: ``[prompts, beams]``: random keys.
    keys: Any
    #: ``[prompts, beams, choices]`` or ``[1, 1, choices]``: the choices that may be taken.
    allowed: Any


class Queries(NamedTuple):
    """The tokens that the model reads in one step. It is read at the last one for each beam."""

    #: ``[prompts, tokens]``
    ids: Any
    positions: Any
    #: ``[prompts, masks, tokens, cache sites]``: head ``h`` uses the mask ``h % masks``.
    masks: Any


class Extension(NamedTuple):
    """What one decoding step did. The arrays are ``[prompts, beams]``."""

    #: For each new beam: the old one that it continues, its new choice, and its log-probability.
    parents: Any
    choices: Any
    log_probs: Any
    #: For each old beam, its log-probability if it ends here, or else −∞.
    ended: Any


#: One decoding step, in any array library: ``step(beams, inputs, tokens, model, xp)``. ``tokens``
#: are those of :class:`Prompts`. ``model(beams, queries)`` returns each choice's probability.
DecodingStep = Callable[
    [Beams, StepInputs, Any, Callable[[Beams, Queries], Any], Any], tuple[Beams, Extension]
]


class Decoder(Protocol):
    """Holds the key-value cache of some prompts and of every token written after them."""

    #: How many steps it should be given at a time.
    steps_at_once: int

    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        """Take some steps on the device. The inputs and the result have a first axis of steps.

        If a step chose an excluded word, it is given again with the same sites and fewer allowed
        choices. The result for a prompt whose beams have all finished is meaningless.
        """
