"""What the domain asks of the world, and the data that crosses.

Only NumPy arrays and frozen dataclasses cross a port; framework tensors never do. A *site* is an
index into a row of ids, in which site 0 holds the start token.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Keys = NDArray[np.int32]


@dataclass(frozen=True)
class Batch:
    """Sentences as ids, padded on the right."""

    #: ``[sentences, width]``
    ids: Ints
    #: ``[sentences]``: how many ids of each row are not padding.
    lengths: Ints


@dataclass(frozen=True)
class Vocabulary:
    """What plans need to know of a masked language model's tokens."""

    start: int
    end: int
    mask: int
    pad: int
    #: −1 if there is none.
    unknown: int
    #: ``[tokens]``: false for special and unused tokens.
    ordinary: NDArray[np.bool_]


@dataclass(frozen=True)
class Spelling:
    """How each token reads. The arrays are ``[tokens]``."""

    #: Whether it is more than white space.
    visible: NDArray[np.bool_]
    #: Whether it has a letter or a digit.
    lettered: NDArray[np.bool_]
    #: Whether it comes after a space, and so does not go on the word before it.
    after_space: NDArray[np.bool_]
    #: True for WordPiece, which takes a text's first word, and every mark, to follow a space.
    always_spaced: bool


@dataclass(frozen=True)
class Phase:
    """Steps that share one top-k. A step masks its sites, runs the model, and redraws them."""

    #: ``[samples, steps, sites]``, with −1 for none.
    sites: Ints
    #: ``[samples, steps, sites]``: the noise key of each draw.
    keys: Keys
    #: ``[steps]``
    temperatures: Floats
    #: ``None`` draws from all the allowed tokens.
    top_k: int | None


@dataclass(frozen=True)
class Plan:
    """All that decides a batch of samples, apart from the model."""

    start: Batch
    #: What a step puts at its sites before the model runs; ``None`` leaves their tokens in view.
    mask: int | None
    #: ``[tokens]``: which tokens may be drawn.
    allowed: NDArray[np.bool_]
    phases: tuple[Phase, ...]

    @property
    def steps(self) -> int:
        """The number of passes through the model."""
        return sum(len(phase.temperatures) for phase in self.phases)

    def between(self, first: int, stop: int) -> Iterator[Phase]:
        """The phases, cut down to the steps from ``first`` up to but not including ``stop``."""
        for phase in self.phases:
            cut = slice(max(first, 0), max(stop, 0))
            if len(temperatures := phase.temperatures[cut]):
                yield Phase(phase.sites[:, cut], phase.keys[:, cut], temperatures, phase.top_k)
            first, stop = first - len(phase.temperatures), stop - len(phase.temperatures)


@dataclass(frozen=True)
class Chains:
    """The state of a batch of samples between steps."""

    #: ``[samples, width]``
    ids: Ints
    #: ``[samples, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats


class Sampler(Protocol):
    """Runs plans on a masked language model, without dropout."""

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        """Take steps ``first`` to ``stop - 1`` of the plan, with no trip to the host between."""


@dataclass(frozen=True)
class Update:
    """One step of AdamW in today's form, which adds ε after bias correction."""

    rate: float
    epsilon: float
    betas: tuple[float, float]
    weight_decay: float
    #: The global norm to which gradients are clipped.
    clip: float


@dataclass(frozen=True)
class Proposal:
    """The generator's candidates for some sites."""

    #: ``[sentences, sites, candidates]``: the top k, likeliest first, then any ids asked for.
    candidates: Ints
    #: ``[sentences, sites, candidates]``, normalised over the whole vocabulary.
    log_probs: Floats
    #: What the backward pass needs. It is valid until the generator's next step.
    handle: object


class Resumable(Protocol):
    """Anything that changes in training."""

    def state(self) -> dict[str, Floats]:
        """All that has changed, such as weights and optimiser state. Valid until the next step."""

    def restore(self, state: Mapping[str, Floats]) -> None:
        """Go on from a ``state`` of the same backend."""


class Trainable(Resumable, Protocol):
    """A model with its optimiser."""

    def save(self, folder: Path) -> None:
        """Write the model in Hugging Face's format, as float32 safetensors."""


class Generator(Trainable, Protocol):
    """A masked language model that can be trained."""

    def propose(
        self,
        batch: Batch,
        sites: Ints,
        top_k: int,
        *,
        include: Ints | None = None,
        dropout: int | None = None,
    ) -> Proposal:
        """One pass, read at ``sites`` (``[sentences, sites]``, distinct in each row).

        ``include`` (``[sentences, sites, n]``) names further candidates. ``dropout`` is the key
        of the dropout masks, or ``None`` for no dropout.
        """

    def step(self, gradients: Sequence[tuple[object, Floats]], update: Update) -> float:
        """One optimiser step, from pairs of a handle and ∂loss/∂log_probs.

        Returns the norm of the weights' gradient before clipping.
        """

    def sampler(self) -> Sampler:
        """A sampler that always sees this generator's current weights."""


class Discriminator(Trainable, Protocol):
    """An encoder with one logit, which is high for real text."""

    def score(self, batch: Batch) -> Floats:
        """Each sentence's logit, without dropout."""

    def step(
        self,
        real: Batch,
        fake: Batch,
        labels: tuple[float, float],
        update: Update,
        *,
        dropout: int | None = None,
    ) -> tuple[Floats, Floats]:
        """One optimiser step along ``clip(clip(g_real) + g_fake)``.

        Each ``g`` is the gradient of a batch's mean binary cross-entropy against its label.
        Returns the logits of both batches before the step.
        """

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        """∂logit/∂(one-hot weight) of each candidate, through the word embeddings.

        The difference of two candidates' values estimates what swapping them does to the logit.
        The batch's other sentences are held still.
        The result has the shape of ``candidates``: ``[sentences, sites, candidates]``.
        """


class Baseline(Protocol):
    """A causal language model to sample from."""

    def sample(self, start: int, keys: Keys, top_k: int, temperature: float) -> Ints:
        """Continue the token ``start`` with one token a key. Both are ``[samples, length]``."""


class Judge(Protocol):
    """A causal language model to score with."""

    def log_probs(self, batch: Batch) -> Floats:
        """``[sentences, width - 1]``: log P(token | those before it), from the second token on."""


class CausalModel(Baseline, Judge, Protocol):
    """A causal language model, for either use."""


class Backend(Protocol):
    """Loads models, from folders in Hugging Face's format, onto one device."""

    #: The device, in words.
    device: str
    #: In bytes; 0 on a CPU.
    gpu_memory: int
    #: How many GPUs the framework sees.
    gpus: int
    #: What samplers compute in: ``float32`` or ``bfloat16``.
    precision: str

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions whose versions a run records."""

    def generator(self, folder: Path) -> Generator:
        """An encoder with its masked-LM head."""

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> Discriminator:
        """An encoder with ``head`` as its logit's weights, or else with those in the folder.

        The same goes for ``minibatch``, the weights of a layer of minibatch discrimination.
        """

    def causal(self, folder: Path) -> CausalModel:
        """A baseline or a judge."""


class Tokenizer(Protocol):
    """Text to ids and back."""

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, whole, with no start or end token."""

    def decode(self, ids: Sequence[int]) -> str:
        """The text, on one line."""


class Writer(Tokenizer, Protocol):
    """A masked language model's tokeniser, whose ``decode`` gives the thesis's spaced form."""

    vocabulary: Vocabulary

    @property
    def spelling(self) -> Spelling:
        """How each token reads."""

    def write(self, ids: Sequence[int]) -> str:
        """The text as a person writes it, on one line."""


@dataclass(frozen=True)
class Scores:
    """What a metric found."""

    #: Each score by name. ``None`` stands for one that is undefined.
    values: dict[str, float | None] = field(default_factory=dict)
    #: For each value, everything that it depends on besides the samples' text.
    signatures: dict[str, str] = field(default_factory=dict)
    #: Shown to the user, and kept with the scores.
    warnings: list[str] = field(default_factory=list)
    #: Standard errors over samples. If ``None``, a trial finds them by measuring subsets.
    errors: dict[str, float] | None = None


class Metric(Protocol):
    """Turns samples into scores."""

    def measure(self, samples: Sequence[str]) -> Scores:
        """Score the samples. Nothing carries over from one call to the next."""


@dataclass(frozen=True)
class Evaluation:
    """Every score of one set of samples."""

    #: The number of samples.
    count: int
    #: Their mean length in the tokens that n-gram scores count.
    mean_length: float
    #: Each score by name; ``None`` if it is undefined.
    scores: dict[str, float | None]
    #: For each score, what it depends on. Compare scores only where these agree.
    signatures: dict[str, str]
    #: Why a score is missing, zero or not to be trusted.
    warnings: list[str]


class Saveable(Protocol):
    """Anything that writes itself into a model's folder."""

    def save(self, folder: Path) -> None:
        """Write into a folder that exists."""


class TrialStore(Protocol):
    """Where a trial keeps its work, so that it can go on after being stopped."""

    def samples(self, stage: str) -> list[str]:
        """The samples of a stage so far."""

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        """Keep one more batch: all of it or, if stopped, none."""

    def evaluations(self) -> dict[str, Evaluation]:
        """The scores of the finished stages."""

    def add_evaluation(
        self, stage: str, evaluation: Evaluation, errors: Mapping[str, float]
    ) -> None:
        """Finish a stage, with its scores' standard errors over samples."""

    def training(self) -> list[dict[str, Any]]:
        """The training log."""

    def write_training(self, records: Sequence[Mapping[str, object]]) -> None:
        """Replace the training log."""

    def save_snapshot(self, step: int, models: Mapping[str, Resumable]) -> None:
        """Keep the state of training after a step that is already in the log."""

    def restore_snapshot(self, models: Mapping[str, Resumable]) -> list[dict[str, Any]]:
        """Put the models as they were at the last snapshot, if any. Returns the log up to it."""

    def save_models(self, generator: Saveable, discriminator: Saveable | None) -> None:
        """Finish training."""

    def trained(self) -> bool:
        """Whether training is finished."""

    def add_time(self, task: str, seconds: float) -> None:
        """Add to the time spent on a task."""


class Progress(Protocol):
    """Hears how far a task has come."""

    def __call__(self, task: str, done: int, total: int) -> None:
        """Called when a task starts, and then as it advances."""
