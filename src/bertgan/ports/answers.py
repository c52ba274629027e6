"""What crosses when a model learns to answer prompts, and when it answers them.

Each site of an answer predicts the next token, by one softmax over two kinds of logit. Those of
the ``words`` are the masked-LM head's. That of a prompt's site stands for copying its token (Gu et
al., 2016). It comes from the product of that site's last hidden state with the head's last state,
by ``domain.answering.copying``. A token's probability is the sum over both kinds.
"""

from dataclasses import dataclass
from typing import Protocol

from bertgan.ports.text import Batch, Bools, Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Pairs(Batch):
    """Rows that each hold a prompt and some of its answers. The arrays are ``[rows, width]``."""

    parts: Ints
    #: Each answer's go on from the prompt's.
    positions: Ints
    #: Which sites may be copied.
    copyable: Bools
    #: The token that each site should predict.
    targets: Ints
    #: Each site's weight in the loss.
    weights: Floats
    #: ``[words]``, in rising order: the tokens that an answer may have without copying them.
    words: Ints


@dataclass(frozen=True)
class Prompts:
    """Prompts to answer. The *choices* for one are the ``words``, and then its own sites."""

    batch: Batch
    words: Ints
    #: ``[prompts, width]``: the choice that gets each site's probability, or −1 if none does.
    choices: Ints
    #: How many tokens each prompt's answers may add in all.
    room: int


class Answers(Protocol):
    """Answers under way. It keeps the keys and values of the prompts and of every token since."""

    def extend(
        self, tokens: Ints, positions: Ints, visible: Bools, top_k: int
    ) -> tuple[Ints, Floats]:
        """Add ``[prompts, answers]`` tokens. Returns the likeliest choices to follow each.

        ``positions`` is ``[prompts]``. ``visible`` is ``[prompts, answers, sites]``, over the
        prompt's width and then all the tokens that were added, these included. The choices and
        their log-probabilities are ``[prompts, answers, top_k]``.
        """
