"""The Generator port: a language model that can be trained."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bertgan.ports.rows import Rows
from bertgan.ports.sampler import Sampler
from bertgan.ports.text import Floats, Ints


@dataclass(frozen=True)
class Update:
    """The settings of one AdamW step, with ε added after bias correction, as in PyTorch."""

    #: The learning rate.
    rate: float
    epsilon: float
    betas: tuple[float, float]
    weight_decay: float
    #: The global norm to which gradients are clipped.
    clip: float


class Resumable(Protocol):
    """Anything that changes in training."""

    def state(self) -> dict[str, Floats]:
        """Return the weights, optimiser state and so on. They are valid until the next step."""

    def restore(self, state: Mapping[str, Floats]) -> None:
        """Load a ``state`` that the same backend returned."""


class Trainable(Resumable, Protocol):
    """A model with its optimiser."""

    def save(self, folder: Path) -> None:
        """Write the model in Hugging Face's format, as float32 safetensors."""


class LogProbs(NamedTuple):
    """What a generator predicts at the sites of some rows."""

    #: ``[sites, candidates]``: the top k tokens, likeliest first, and then the targets.
    candidates: Ints
    #: ``[sites, candidates]``
    values: Floats
    #: The forward pass, if it was kept. It is valid until the generator's next step.
    kept: Any = None


class Learnt(NamedTuple):
    """The losses and the gradient's norm in one optimiser step."""

    #: The loss of each of the batches before the step.
    losses: list[float]
    #: The norm of the gradient before clipping.
    norm: float


class Pending:
    """A step that a GPU may still be working on. Reading its figures waits for it."""

    def __init__(self, read: Callable[[], Learnt]) -> None:
        self._read = cache(read)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._read())

    @property
    def losses(self) -> list[float]:
        return self._read().losses

    @property
    def norm(self) -> float:
        return self._read().norm


class Generator(Trainable, Protocol):
    """A language model that can be trained. Every objective is built from its two operations."""

    def log_probs(self, rows: Rows, top_k: int = 0, keep: bool = False) -> LogProbs:
        """Return the log-probabilities of the ``top_k`` likeliest tokens, and of the targets.

        With ``keep``, the forward pass may be saved for :meth:`learn`, whose targets must then be
        the candidates that this returned.
        """

    def learn(self, batches: Sequence[Rows], update: Update) -> Learnt | Pending:
        """Take one optimiser step on the sum of the batches' losses."""

    def sampler(self) -> Sampler:
        """Return a sampler that always sees this generator's current weights."""
