"""What crosses when a model learns to answer prompts, and when it answers them.

Each site of an answer predicts the next token, by one softmax over two kinds of logit. Those of
the ``words`` are the masked-LM head's. That of a prompt's site stands for copying its token (Gu et
al., 2016). It comes from the product of that site's last hidden state with the head's last state,
by ``domain.answering.copying``. A token's probability is the sum over both kinds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bertgan.ports.text import Batch, Bools, Floats, Ints


@dataclass(frozen=True)
class CopyHead:
    """Which rows of the masked-LM decoder a model uses to write answers."""

    #: The tokens that an answer may have without copying them, in rising order.
    words: Ints
    #: The tokens whose logits are the bonuses for the features of copying.
    bonuses: Ints
    #: Whether every second attention head sees only the part of the prompt that is not yet used.
    coverage: bool = True


class Alignment(NamedTuple):
    """How an answer so far lines up with its prompt. The last axis is the prompt's sites."""

    #: The length of the longest run of tokens that ends both the answer and the prompt up to here.
    matched: Any
    #: The most that ``matched`` has been.
    covered: Any


@dataclass(frozen=True, kw_only=True)
class Pairs(Batch):
    """Rows that each hold a prompt and some of its answers. The arrays are ``[rows, width]``."""

    parts: Ints
    #: ``[rows, 2, query, key]``: the attention masks of the even and the odd heads.
    visible: Bools
    #: ``[rows, width, the prompts' width]``
    alignment: Alignment
    #: Each answer's go on from the prompt's.
    positions: Ints
    #: Which sites may be copied.
    copyable: Bools
    #: The token that each site should predict.
    targets: Ints
    #: Each site's weight in the loss.
    weights: Floats
    head: CopyHead


@dataclass(frozen=True)
class Prompts:
    """Prompts to answer. The *choices* for one are the ``words``, and then its own sites."""

    batch: Batch
    head: CopyHead
    #: ``[prompts, width]``: the choice that gets each site's probability, or −1 if none does.
    choices: Ints

    @property
    def tokens(self) -> Ints:
        """``[prompts, choices]``: the token of each."""
        words = np.tile(self.head.words, (len(self.choices), 1))
        return np.concatenate([words, self.batch.ids], 1, dtype=np.int32)


class Tips(NamedTuple):
    """Where each answer stands. The arrays begin with ``[prompts, answers]``."""

    #: Its last token, which the model has yet to read.
    tokens: Any
    #: Its log-probability, or −∞ if it is over.
    sums: Any
    #: ``[..., sites]``: what it sees, of the prompt's width and then of all the tokens read since.
    visible: Any
    #: These two are its :class:`Alignment`, with that token.
    matched: Any
    covered: Any


class Turn(NamedTuple):
    """What one step needs besides."""

    #: ``[answers]``: the sites that the tips' tokens take among the keys and values.
    sites: Any
    #: ``[prompts]``: those tokens' positions.
    positions: Any
    #: ``[prompts, answers]``: random keys.
    keys: Any
    #: ``[prompts, answers or 1, choices]``: those that may be taken.
    allowed: Any


class Move(NamedTuple):
    """What one step did. The arrays are ``[prompts, answers]``."""

    #: For each new answer, the old one that it goes on from, its new choice, and its sum.
    parents: Any
    choices: Any
    sums: Any
    #: For each old answer, its sum if it ended here, or else −∞.
    ended: Any


#: A step, in any array library. It takes the tips, a turn, each choice's token, the model and the
#: library's namespace. The model reads the tips, and returns each choice's probability. The tips
#: that it is given have a mask for the even heads and one for the odd: ``[prompts, 2, ...]``.
Grow = Callable[[Tips, Turn, Any, Callable[[Tips], Any], Any], tuple[Tips, Move]]


class Answers(Protocol):
    """Answers under way. It keeps the keys and values of the prompts and of every token since."""

    #: How many turns it should be given at a time.
    turns: int

    def extend(self, grow: Grow, tips: Tips, turns: Turn) -> Move:
        """Take some turns on the device. They, and the moves, are stacked on a first axis.

        A turn may be taken again. The moves of a prompt whose answers are all over mean nothing.
        """
