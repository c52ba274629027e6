"""The models that a backend provides, and the data that goes to and from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from bertgan.ports.answers import Answers, Pairs, Prompts
from bertgan.ports.text import Batch, Bools, Floats, Ints, Keys


@dataclass(frozen=True)
class Cut:
    """Which of the likeliest tokens a draw is among. A backend only hands it to ``draw``."""

    top_k: int
    #: Of those, the fewest that together have this share of their probability.
    top_p: float = 1.0


@dataclass(frozen=True)
class Phase:
    """Steps that share one cut. A step masks its sites, runs the model, and redraws them."""

    #: ``[samples, steps, sites]``, with −1 for none.
    sites: Ints
    #: ``[samples, steps, sites]``: the noise key of each draw.
    keys: Keys
    #: ``[steps]``
    temperatures: Floats
    #: ``None`` draws from all the allowed tokens.
    cut: Cut | None


@dataclass(frozen=True)
class Plan:
    """All that decides a batch of samples, apart from the model."""

    start: Batch
    #: What a step puts at its sites before the model runs; ``None`` leaves their tokens in view.
    mask: int | None
    #: ``[tokens]``: which tokens may be drawn.
    allowed: Bools
    phases: tuple[Phase, ...]

    @property
    def steps(self) -> int:
        """The number of passes through the model."""
        return sum(len(phase.temperatures) for phase in self.phases)

    def between(self, first: int, stop: int) -> Iterator[Phase]:
        """The phases, cut down to the steps from ``first`` up to but not including ``stop``."""
        for phase in self.phases:
            part = slice(max(first, 0), max(stop, 0))
            if len(temperatures := phase.temperatures[part]):
                yield Phase(phase.sites[:, part], phase.keys[:, part], temperatures, phase.cut)
            first, stop = first - len(phase.temperatures), stop - len(phase.temperatures)


@dataclass(frozen=True)
class Chains:
    """The state of a batch of samples between steps."""

    #: ``[samples, width]``
    ids: Ints
    #: ``[samples, width]``: the model's log-probability of each token when it was drawn, before
    #: temperature and top-k; 0 at a site that has not been drawn.
    log_probs: Floats


@dataclass(frozen=True)
class Proposal:
    """A masked language model's candidates for some sites."""

    #: ``[sentences, sites, candidates]``: the top k, likeliest first, then any ids asked for.
    candidates: Ints
    #: ``[sentences, sites, candidates]``, normalised over the whole vocabulary.
    log_probs: Floats
    #: What the backward pass needs. It is valid until the generator's next step.
    handle: object


class Sampler(Protocol):
    """Runs plans on a masked language model, without dropout."""

    def run(self, plan: Plan, chains: Chains, first: int, stop: int) -> Chains:
        """Take steps ``first`` to ``stop - 1`` of the plan, with no trip to the host between."""

    def propose(
        self, batch: Batch, sites: Ints, top_k: int, *, include: Ints | None = None
    ) -> Proposal:
        """One pass that draws nothing, read as :meth:`Generator.propose` reads it."""

    def begin(self, prompts: Prompts) -> Answers:
        """Read some prompts, to answer them from left to right."""


@dataclass(frozen=True)
class Update:
    """One step of AdamW in today's form, which adds ε after bias correction."""

    rate: float
    epsilon: float
    betas: tuple[float, float]
    weight_decay: float
    #: The global norm to which gradients are clipped.
    clip: float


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

    def learn(
        self, batch: Batch, tokens: Ints, weights: Floats, *, dropout: int | None = None
    ) -> float:
        """Add the gradient of ``−Σ weights · log p(tokens)`` to the next step's. Returns that loss.

        Both arrays have the shape of ``batch.ids``. This is faster than :meth:`propose`, because
        no pass is kept or repeated, and sites of weight 0 need no logits.
        """

    def learn_answers(self, pairs: Pairs, *, dropout: int | None = None) -> float:
        """As :meth:`learn`, for the loss ``−Σ weights · log p(targets)`` of some answers."""

    def answer_loss(self, pairs: Pairs) -> float:
        """That loss, with no dropout and no gradient."""

    def step(self, gradients: Sequence[tuple[object, Floats]], update: Update) -> float:
        """One optimiser step, from what was learnt and from pairs of a handle and ∂loss/∂log_probs.

        Returns the norm of the weights' gradient before clipping.
        """

    def sampler(self) -> Sampler:
        """A sampler that always sees this generator's current weights."""


@dataclass(frozen=True)
class Term:
    """One batch's part of a discriminator's loss: the mean of ``loss`` over its sentences.

    With ``weights`` it is instead the weighted sum of ``loss`` over its tokens' logits.
    """

    batch: Batch
    #: ``loss(logits, label, xp)`` gives each sentence's loss, in the backend's array library
    #: ``xp``. A backend differentiates it within the pass, so that no pass is kept or repeated.
    loss: Callable[[Any, Any, Any], Any]
    #: One for all, or one for each sentence. With ``weights``, an array has their shape.
    label: float | Floats
    #: If given, the gradient of the terms up to and including this one is clipped to this norm.
    clip: float | None = None
    #: ``[sentences, width]``, with 0 at padding.
    weights: Floats | None = None


class Discriminator(Trainable, Protocol):
    """An encoder with one logit, which is high for real text."""

    def score(self, batch: Batch) -> Floats:
        """Each sentence's logit, without dropout."""

    def score_tokens(self, batch: Batch) -> Floats:
        """``[sentences, width]``: each token's logit. Those at padding mean nothing.

        The head that reads a sentence's start token reads every other too, so what it learns of
        tokens carries over to sentences. A minibatch layer plays no part.
        """

    def step(
        self, terms: Sequence[Term], update: Update, *, dropout: int | None = None
    ) -> list[Floats]:
        """One optimiser step on the sum of the terms. Returns each one's logits before the step."""

    def sensitivity(self, batch: Batch, sites: Ints, candidates: Ints) -> Floats:
        """∂logit/∂(one-hot weight) of each candidate, through the word embeddings.

        The difference of two candidates' values estimates what swapping them does to the logit.
        The batch's other sentences are held still.
        The result has the shape of ``candidates``: ``[sentences, sites, candidates]``.
        """


class Classifier(Protocol):
    """A model that labels whole texts."""

    def logits(self, batch: Batch) -> Floats:
        """``[sentences, labels]``"""


class Encoder(Protocol):
    """A model without its head, whose hidden states stand for a text."""

    def states(self, batch: Batch) -> Floats:
        """``[sentences, width, hidden]``: the last layer's. Those at padding mean nothing."""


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
    """Loads models, from folders in Hugging Face's format, onto one device.

    It is built as ``Backend(device, precision, training_precision)``. It and its models raise
    ``bertgan.errors.OutOfMemory`` when the device is full.
    """

    #: The device, in words.
    device: str
    #: In bytes; 0 on a CPU.
    gpu_memory: int
    #: How many GPUs the framework sees.
    gpus: int
    #: What samplers compute in: ``float32``, ``bfloat16`` or ``int8``.
    precision: str

    @property
    def libraries(self) -> tuple[str, ...]:
        """The distributions whose versions a run records."""

    def free_memory(self) -> int:
        """The bytes that this process can still take on its GPU; 0 on a CPU."""

    def sampler(self, folder: Path) -> Sampler:
        """A masked language model, only to sample from."""

    def generator(self, folder: Path) -> Generator:
        """A masked language model, to train."""

    def discriminator(
        self, folder: Path, head: Floats | None, minibatch: Mapping[str, Floats] | None = None
    ) -> Discriminator:
        """An encoder with ``head`` as its logit's weights, or else with those in the folder.

        The same goes for ``minibatch``, the weights of a layer of minibatch discrimination.
        """

    def classifier(self, folder: Path) -> Classifier:
        """A sequence classifier, as it was saved."""

    def encoder(self, folder: Path) -> Encoder:
        """Any model's body, to embed texts with."""

    def causal(self, folder: Path) -> CausalModel:
        """A baseline or a judge."""
