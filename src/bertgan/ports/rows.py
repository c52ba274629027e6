"""Rows: the one format in which a generator reads text, for every way of training.

A row holds a prompt and the texts that follow it. Plain text has an empty prompt. A *site* is an
index into the rows' ids.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from bertgan.ports.text import Batch, Bools, Floats, Ints


@dataclass(frozen=True)
class CopyHead:
    """How a model that can copy from its prompt uses the masked-LM decoder.

    One softmax covers the logits of the ``words`` and a logit for each site of the prompt (Gu et
    al., 2016). A token's probability is the sum over its word and the sites that hold it.
    """

    #: The tokens that an answer may have without copying them, in rising order.
    words: Ints
    #: Extra tokens, one for each feature of copying, whose logits are added to a site's logit.
    bonuses: Ints
    #: Whether every second attention head sees only the part of the prompt that is not yet used.
    coverage: bool = True


class Alignment(NamedTuple):
    """How an answer so far lines up with its prompt. The last axis is the prompt's sites."""

    #: The length of the longest common suffix of the answer and the prompt up to each site.
    matched: Any
    #: The running maximum of ``matched``. It is 0 at a site that has not been used.
    covered: Any


class Copying(NamedTuple):
    """What the copy head needs at each site that is read."""

    head: CopyHead
    #: ``[sites, the prompts' width]``: the prompt's tokens, with −1 for special tokens and padding.
    sources: Ints
    #: Both arrays have the same shape as ``sources``.
    alignment: Alignment


@dataclass(frozen=True, kw_only=True)
class Rows(Batch):
    """A batch, the sites at which the model is read, and the tokens wanted there.

    The loss of some rows is ``−Σ weights · log p(targets)``. In ordinary training the weights are
    equal, and in a policy gradient they are the rewards.
    """

    #: ``[sites]``: indices into the flattened ``ids``, in the order of their rows.
    sites: Ints
    #: ``[sites, targets]``. A site usually has one target.
    targets: Ints
    #: ``[sites, targets]``
    weights: Floats
    #: ``[rows, width]``: position ids. ``None`` counts from 0.
    positions: Ints | None = None
    #: ``[rows, masks, query, key]``: attention masks, of which head ``h`` uses ``h % masks``.
    #: ``None`` lets every token see its whole row.
    visible: Bools | None = None
    #: ``None`` takes a softmax over the whole vocabulary.
    copying: Copying | None = None
    #: The key of the dropout masks, or ``None`` for no dropout.
    dropout: int | None = None
    #: A forward pass on these rows that the generator kept, and so need not repeat.
    kept: Any = None

    @property
    def owners(self) -> Ints:
        """``[sites]``: the row of each site."""
        owners: Ints = self.sites // self.ids.shape[1]
        return owners
