"""A backend, which loads the models behind every port, and the models that are only read."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from bertgan.ports.discriminator import Discriminator
from bertgan.ports.generator import Generator
from bertgan.ports.sampler import Sampler
from bertgan.ports.text import Batch, Floats, Ints, Keys


class Classifier(Protocol):
    """A model that labels whole texts."""

    def logits(self, batch: Batch) -> Floats:
        """Return ``[sentences, labels]``."""


class Encoder(Protocol):
    """A model without its head, whose hidden states stand for a text."""

    def states(self, batch: Batch) -> Floats:
        """Return the last hidden states, ``[sentences, width, hidden]``. Ignore the padding's."""


class Baseline(Protocol):
    """A causal language model to sample from."""

    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        """Continue the token ``start`` with a token for each key, as ``[samples, length]``."""


class Judge(Protocol):
    """A causal language model to score with."""

    def log_probs(self, batch: Batch) -> Floats:
        """Return ``[sentences, width - 1]``: log P(token | earlier ones), from the second on."""


class CausalModel(Baseline, Judge, Protocol):
    """A causal language model, for either use."""


class Backend(Protocol):
    """Loads models, from folders in Hugging Face's format, onto one device.

    It is built as ``Backend(device, precision, training_precision)``. It and its models raise
    ``bertgan.errors.OutOfMemory`` when the device is full.
    """

    #: The device, in words.
    device: str
    #: The GPU's memory in bytes, or 0 on a CPU.
    gpu_memory: int
    #: How many GPUs the framework sees.
    gpus: int
    #: What samplers compute in: ``float32``, ``bfloat16`` or ``int8``.
    precision: str
    #: What training computes in: ``float32`` or ``bfloat16``.
    training_precision: str

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions whose versions a run records."""

    def free_memory(self) -> int:
        """Return the bytes that this process can still take on its GPU; 0 on a CPU."""

    def sampler(self, folder: Path) -> Sampler:
        """Load a language model, only to sample from."""

    def generator(self, folder: Path) -> Generator:
        """Load a language model to train."""

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> Discriminator:
        """Load an encoder with ``head`` as its logit's weights, or else with the folder's own.

        The same goes for ``minibatch``, the weights of a layer of minibatch discrimination.
        """

    def classifier(self, folder: Path) -> Classifier:
        """Load a sequence classifier, as it was saved."""

    def encoder(self, folder: Path) -> Encoder:
        """Load any model's body, to embed texts with."""

    def causal(self, folder: Path) -> CausalModel:
        """Load a baseline or a judge."""
