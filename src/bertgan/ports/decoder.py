"""What crosses when a sampler writes from left to right, with a key-value cache.

The cache only grows. Each beam has a mask that shows it the prompt and its own earlier tokens, so
no keys or values move when one beam takes the place of another.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bertgan.ports.rows import CopyHead
from bertgan.ports.text import Batch, Ints


@dataclass(frozen=True)
class Prompts:
    """Prompts to write after. A prompt's *choices* are the head's words, and then its own sites."""

    batch: Batch
    head: CopyHead
    #: ``[prompts, width]``: the choice that gets each site's probability, or −1 if none does.
    choices: Ints

    @property
    def tokens(self) -> Ints:
        """``[prompts, choices]``: the token of each choice."""
        words = np.tile(self.head.words, (len(self.choices), 1))
        return np.concatenate([words, self.batch.ids], 1, dtype=np.int32)


class Beams(NamedTuple):
    """The texts that are being written. The arrays begin with ``[prompts, beams]``."""

    #: Each beam's last token, which the model has yet to read.
    tokens: Any
    #: Each beam's log-probability, or −∞ if it has finished.
    log_probs: Any
    #: ``[..., cache sites]``: its attention mask, over the prompt and all the tokens read since.
    visible: Any
    #: These two are its :class:`Alignment` with the prompt, including the last token.
    matched: Any
    covered: Any


class StepInputs(NamedTuple):
    """What one decoding step needs besides the beams."""

    #: ``[beams]``: the sites in the cache that the beams' tokens take.
    sites: Any
    #: ``[prompts]``: those tokens' position ids.
    positions: Any
    #: ``[prompts, beams]``: random keys.
    keys: Any
    #: ``[prompts, beams or 1, choices]``: the choices that may be taken.
    allowed: Any


class Extension(NamedTuple):
    """What one decoding step did. The arrays are ``[prompts, beams]``."""

    #: For each new beam: the old one that it continues, its new choice, and its log-probability.
    parents: Any
    choices: Any
    log_probs: Any
    #: For each old beam, its log-probability if it ends here, or else −∞.
    ended: Any


#: One decoding step, in any array library: ``step(beams, inputs, tokens, model, xp)``. ``tokens``
#: are those of :class:`Prompts`. ``model(beams, masks)`` returns each choice's probability, where
#: ``masks`` is ``[prompts, masks, beams, cache sites]`` and head ``h`` uses ``h % masks``.
DecodingStep = Callable[
    [Beams, StepInputs, Any, Callable[[Beams, Any], Any], Any], tuple[Beams, Extension]
]


class Decoder(Protocol):
    """Holds the key-value cache of some prompts and of every token written after them."""

    #: How many steps it should be given at a time.
    steps_at_once: int

    def extend(self, step: DecodingStep, beams: Beams, inputs: StepInputs) -> Extension:
        """Take some steps on the device. The inputs and the result have a first axis of steps.

        A step may be taken again. Ignore the result for a prompt whose beams have all finished.
        """
