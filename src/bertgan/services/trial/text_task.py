"""A trial on plain text, whose samples are drawn by filling masks."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.adapters.huggingface.record import NoRecord
from bertgan.adapters.metrics.bound import bound_scores
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.saved_defaults import SavedDefaults
from bertgan.bootstrap import load_backend
from bertgan.config import Found
from bertgan.config.automatic import RULES, by_thesis, worked_out
from bertgan.domain.asking import Reader
from bertgan.domain.layout import FRAME
from bertgan.domain.noise import Stream
from bertgan.domain.sampling.methods import METHODS
from bertgan.domain.sampling.sources import Source
from bertgan.domain.text.batching import rows_of, select
from bertgan.domain.text.words import mostly_unspaced
from bertgan.domain.training.adversary import new_head
from bertgan.domain.training.critic import Critic
from bertgan.domain.training.loop import Training
from bertgan.domain.training.text_critic import RealAndSampled
from bertgan.errors import BertganError
from bertgan.ports import Metric, Sampler
from bertgan.ports.generator import Update
from bertgan.ports.metric import Scores
from bertgan.ports.store import Progress, Saveable
from bertgan.services import metrics
from bertgan.services.drawing import budget
from bertgan.services.drawing.sampling import Sampling
from bertgan.services.own import OwnCode
from bertgan.services.trial.data import TEST
from bertgan.services.trial.earlier import earlier_discriminator
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.objectives import require_token_logits, schedule, text_training
from bertgan.services.trial.task import Judging, Stages, Task, limited
from bertgan.services.trial.text_rows import TextRows

# Up to this share of a critic's samples is held out, to validate on.
_HELD_OUT = 0.1
# A critic's learning rate rises over this share of each phase.
_CRITIC_WARMUP = 0.05


class TextTask(Task):
    @cached_property
    def text(self) -> TextRows:
        checkpoint, longest = self.model.checkpoint, self.config.data.max_ids
        budget.check_fits("data.max_ids", longest, checkpoint.positions, checkpoint)
        return TextRows(self.config, self.data, self.model.tokenizer, self.inputs.earlier)

    def found(self) -> Found:
        texts = [pair.answer for pair in (*self.data.rows, *self.data.test)]
        longest = max(map(len, self.model.tokenizer.encode(texts)))
        return Found(longest=min(longest, self.model.room) + FRAME, unspaced=mostly_unspaced(texts))

    def counts(self) -> dict[str, int]:
        return self.text.selection.counts() | self.text.split.counts()

    def models(self) -> dict[str, Any]:
        return self.inputs.scoring_models

    def folder(self, path: Path) -> RunFolder:
        both: list[Saveable] = [self.model.tokenizer, NoRecord()]
        return RunFolder(path, [*both, self.generation_defaults()], both)

    def training(self, own: OwnCode) -> Training:
        return text_training(self.inputs, self.text, own)

    def stages(self, own: OwnCode, run: RunFolder, progress: Progress) -> Stages:
        self.model.require_masks()
        settings, text = self.config.sampling, self.text
        sampling = Sampling.of(self.model, settings, own.method)
        # These refuse too little text, and too long or too many samples, before any weights load.
        _, real, lengths = limited(self.config, text.split), text.real, text.lengths
        sampling.batches(lengths.longest)
        causal = self.inputs.scoring_models.get("baseline")
        return Stages(
            count=settings.count,
            source=partial(self.source, own),
            temperatures=list(dict.fromkeys((settings.temperature, *settings.temperatures))),
            metrics=text_metrics(self.inputs, text.references(), text.training_text(), progress),
            given={"real": list(map(text.sample, real))} if real else {},
            baseline=partial(sampling.baseline, causal, lengths) if causal else None,
            fit=self.fit(run),
            mask=self.model.tokenizer.mask,
        )

    def source(self, own: OwnCode, sampler: Sampler, temperature: float) -> Source:
        sampling = Sampling.of(self.model, self.config.sampling, own.method)
        return sampling.with_options(temperature=temperature).source(sampler, self.text.lengths)

    def fit(self, run: RunFolder) -> Callable[[str, Sampler], Scores] | None:
        return partial(self._perplexity_bound, run) if self.text.held_out_rows else None

    def judging(self, own: OwnCode, run: RunFolder) -> Judging:
        config = self.config
        if config.training.estimator != "mlm" and not config.own.objective:
            raise BertganError(
                f"The estimator {config.training.estimator} has an adversary, and a run has room "
                "for only one discriminator. Set training.estimator to mlm, or critic.samples to 0."
            )
        if config.sampling.length != "corpus":
            raise BertganError(
                "A critic could tell these samples from real text by their length alone. Set "
                "sampling.length to corpus."
            )
        if config.critic.token_epochs:
            require_token_logits(self.inputs, "Set critic.token_epochs to 0.")
        selected = Sampling.of(self.model, config.sampling, own.method).with_options(
            discriminator=run.discriminator,
            candidates=config.critic.candidates,
            strength=config.critic.strength,
        )
        selected.steering.copies(chain=False)  # refuses one candidate before any training
        source = partial(selected.source, lengths=self.text.lengths)
        return Judging(partial(self._critic, run), source, config.critic.samples)

    def sampled_tokens(self, stages: int) -> float:
        sampling, critic, lengths = (
            self.config.sampling,
            self.config.critic,
            np.array(self.text.lengths.choices),
        )
        steps = np.minimum(sampling.steps, lengths if METHODS[sampling.sampler].once else np.inf)
        samples = stages * sampling.count
        if critic.samples:
            samples += sampling.count * critic.candidates + max(0, critic.samples - sampling.count)
        return samples * float(np.mean(steps * (lengths + FRAME)))

    def _perplexity_bound(self, run: RunFolder, stage: str, sampler: Sampler) -> Scores:
        model, settings, held_out = self.model, self.config.sampling, self.text.held_out_rows
        if model.backend.precision != "float32":  # no score is computed more coarsely
            exact = load_backend(self.config.model_copy(update={"precision": "float32"}))
            sampler = exact.sampler(run.generator if stage == "after" else model.checkpoint.folder)
        longest = max(len(row) for rows in held_out.values() for row in rows) - FRAME
        batches = budget.batches(model, settings, budget.Work(settings.count, longest, longest, 1))
        return bound_scores(Reader(sampler, batches), held_out, model.tokenizer.vocabulary.mask)

    def _critic(self, run: RunFolder, sampler: Sampler, fakes: Sequence[str]) -> Critic:
        """Start from the earlier run's discriminator, or the generator with a new head."""
        config, model, stream = self.config, self.model, self.inputs.stream("critic")
        data, earlier = self._critic_data(sampler, fakes, stream), earlier_discriminator(config)
        head = None if earlier else new_head(stream, model.checkpoint.width)
        return Critic(
            discriminator=model.backend.discriminator(earlier or run.generator, head),
            data=data,
            update=Update(**config.training.discriminator.model_dump()),
            dropout=config.training.dropout,
            vocabulary=model.tokenizer.vocabulary,
            stream=stream,
            schedule=schedule(config, _CRITIC_WARMUP),
        )

    def _critic_data(
        self, sampler: Sampler, samples: Sequence[str], stream: Stream
    ) -> RealAndSampled:
        config, text, vocabulary = self.config, self.text, self.model.tokenizer.vocabulary
        room = config.data.max_ids - FRAME
        # Samples are encoded as real text is, so that how a word was split gives none away.
        fakes = select([ids[:room] for ids in text.encode(samples)], vocabulary, FRAME + 1).kept
        if not fakes:
            raise BertganError("No sample is fit to train a critic on. Raise critic.samples.")
        held = rows_of(text.split.validation)
        held += [row for name, rows in text.held_out_rows.items() if name != TEST for row in rows]
        first_held = len(fakes) - min(len(held), int(_HELD_OUT * len(fakes)))
        one_pass = Sampling.of(self.model, config.sampling).with_options(
            sampler="ancestral", steps=1, burn_in_share=1.0, temperature=1.0, special_tokens=False
        )
        return RealAndSampled(
            refill=one_pass.runner(sampler, room),
            real=rows_of(text.split.training),
            fakes=fakes[:first_held],
            held_out=(held, fakes[first_held:]),
            token_epochs=config.critic.token_epochs,
            epochs=config.critic.epochs,
            batch_size=config.training.batch_size,
            vocabulary=vocabulary,
            stream=stream,
        )

    def generation_defaults(self) -> SavedDefaults:
        """Return the corpus's lengths, and the sampling settings if samples have those lengths."""
        config, settings = self.config, self.config.sampling
        lengths = Counter(len(ids) - FRAME for ids in self.text.selection.kept)
        # The thesis's training teaches nothing of the corpus, so prose is still enforced.
        prose = by_thesis(config)
        if not isinstance(settings.length, str) or config.own.plan or config.own.sampler:
            return SavedDefaults(lengths=lengths, prose=prose)
        usual = {key: worked_out(key, config) for key in RULES}
        chosen = settings.model_dump(include=set(SavedDefaults.model_fields))
        # What follows from the length is left to follow from the one that is asked for later.
        kept = {
            key: value for key, value in chosen.items() if value != usual.get(f"sampling.{key}")
        }
        return SavedDefaults(lengths=lengths, prose=prose, **kept)


def text_metrics(
    inputs: Inputs, references: Mapping[str, list[str]], trained_on: list[str], progress: Progress
) -> Callable[[], list[Metric]]:
    """Return a function that loads the judge, and gives every metric of plain text."""
    scoring, judge = inputs.config.scoring, inputs.scoring_models.get("judge")
    counted = metrics.counted(scoring, references, trained_on if scoring.copying else None)
    how = lambda: inputs.model.backend, scoring.judge_cased, progress
    return lambda: [*counted, *metrics.judged(judge, *how)]
