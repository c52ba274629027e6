"""Training a fine-tuned generator twice, against a discriminator and as a control."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from bertgan.domain.gan import comparison
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Training
from bertgan.domain.trial import Lazy, Trial
from bertgan.ports import Sampler
from bertgan.ports.store import ContestStore, Saveable

#: The three models: fine-tuned, trained further as usual, and taught by the discriminator.
CANDIDATES = ("before", "control", "after")


@dataclass(frozen=True)
class Contest:
    """The rest of a trial whose generator is fine-tuned. Work that is stored is not done again."""

    #: Takes the fine-tuned generator, and returns the discriminator's warm-up.
    critic: Callable[[Sampler], Critic]
    #: Loads the adversarial training, and returns it with its whole discriminator.
    adversarial: Callable[[], tuple[Training, Saveable]]
    #: Loads the control's training, which is to take this many steps.
    control: Callable[[int], Training]
    #: Loads one of the ``CANDIDATES``.
    sampler: Callable[[str], Sampler]
    store: ContestStore
    #: Takes two models' answers to the same prompts, and a set of references. Returns the standard
    #: error of the difference in each score.
    paired_errors: Callable[[Sequence[str], Sequence[str], str], Mapping[str, float]] | None

    def __call__(self, trial: Trial) -> None:
        store, samplers = self.store, {x: Lazy(partial(self.sampler, x)) for x in CANDIDATES}
        if not store.has_candidate("before"):
            store.copy_generator("before")
        trial.curve("before", samplers["before"])
        trial.metrics.release()
        if not store.has_critic():
            trial.train_critic(self.critic(samplers["before"]()))
        samplers["before"].release()
        if not store.has_candidate("after"):
            training, discriminator = self.adversarial()
            trial.train("gan", store.log_of("after"), training)
            store.save_candidate("after", training.generator, discriminator)
            del training, discriminator
        if not store.has_candidate("control"):
            training = self.control(self._control_steps())
            trial.train("control", store.log_of("control"), training)
            store.save_candidate("control", training.generator, None)
            del training
        trial.curve("control", samplers["control"])
        samplers["control"].release()
        if trial.selecting:
            trial.select(trial.selecting, samplers["after"])
        trial.curve("after", samplers["after"], finish=self._conclude)

    def _control_steps(self) -> int:
        """Return how many plain steps pass as many tokens through a model as the other way did."""
        steps = self.store.log_of("after").training()
        total = sum(record["tokens"] for record in (*self.store.critic.training(), *steps))
        plain = float(sum(record["plain_tokens"] for record in steps))
        return round(len(steps) * float(total) / plain)

    def _conclude(self, last: Any, last_errors: Mapping[str, float]) -> None:
        """Compare the models, and keep the best. ``last`` is the evaluation of ``after``."""
        store = self.store
        stages = store.evaluations() | {"after": last}
        errors = {**store.errors(), "after": last_errors}
        curves = {name: comparison.curve_of(name, stages, errors) for name in CANDIDATES}
        references, gains = comparison.main_references(last), {}
        for name in "control", "before":
            found = comparison.differences(curves["after"], curves[name], references)
            both = store.samples("after"), store.samples(name)
            paired = self.paired_errors(*both, references) if self.paired_errors else {}
            gains[name] = {
                score: {"value": value, "error": paired.get(score.lower(), error)}
                for score, (value, error) in found.items()
            }
        kept = comparison.best_on_validation(curves)
        store.conclude({"kept": kept, "references": references, "after_minus": gains})
