"""The one place where settings become adapters."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.backends import fairseq
from bertgan.backends.families import family_of
from bertgan.backends.tokenizers import CausalTokens, MaskedTokens
from bertgan.bootstrap import training
from bertgan.bootstrap.data import Data
from bertgan.config import Config, Sampling, configure
from bertgan.domain import plans
from bertgan.domain.gan import Gan
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import CausalSource, Drawer, Lengths, MaskedSource
from bertgan.errors import BertganError
from bertgan.metrics.copying import Copying
from bertgan.metrics.ngrams import NgramMetric
from bertgan.metrics.own import OwnMetric
from bertgan.metrics.perplexity import Perplexity
from bertgan.ports import Backend, Metric, Progress
from bertgan.report.progress import silent
from bertgan.storage import checkpoints, corpora
from bertgan.storage.checkpoints import Checkpoint
from bertgan.storage.corpora import Corpus
from bertgan.storage.rows import Reading

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")
# On a CPU, a small batch keeps its activations in cache. A GPU takes a whole stage at once.
_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 1024
_BATCHES_SORTED = 8
_BATCH_BYTES_ON_CPU = 2 * 2**30
_MOST_BYTES_ON_CPU = 32 * 2**30
# In a batch's plan. The thesis's 1,000 samples take 500,000.
_MOST_DRAWS = 20_000_000


class Adapters:
    """Builds what the settings name. Nothing is imported or loaded until it is asked for."""

    def __init__(
        self, config: Config, plan: plans.OwnPlan | None = None, metrics: Sequence[OwnMetric] = ()
    ) -> None:
        self.config, self._plan, self._metrics = config, plan, metrics

    @cached_property
    def backend(self) -> Backend:
        config = self.config
        try:
            if config.backend == "jax":
                from bertgan.backends.jax import JaxBackend

                return JaxBackend(config.device, config.precision, config.training.precision)
            from bertgan.backends.torch import TorchBackend

            return TorchBackend(config.device, config.precision, config.training.precision)
        except ModuleNotFoundError as error:
            target = '".[jax]"' if config.backend == "jax" else "."
            raise BertganError(
                f"The backend {config.backend} needs {error.name}, which is not installed. In "
                f"bertgan's folder, run: pip install {target}"
            ) from error

    @cached_property
    def corpora(self) -> dict[str, Corpus]:
        data = self.config.data
        if data.texts:
            return {"texts": corpora.of_texts(data.texts, "data.texts", data.sentences)}
        reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        return corpora.load_corpora(data.corpora, reading)

    @cached_property
    def model(self) -> Checkpoint:
        model = checkpoints.fetch(self.config.model)
        config = model.config
        causal = re.search("CausalLM|LMHead", " ".join(config.get("architectures") or ()))
        decoder = config.get("is_decoder") or config.get("is_encoder_decoder")
        if decoder or (causal and not family_of(config)) or "vocab_size" not in config:
            raise BertganError(
                f"{model.name} is not a masked language model (its type is "
                f"{config.get('model_type')}). Use one such as google-bert/bert-base-uncased."
            )
        return model

    @cached_property
    def baseline(self) -> Checkpoint | None:
        if self.config.baseline.model == "none":
            return None
        model = checkpoints.fetch(self.config.baseline.model)
        check_fits("The length", self.longest, model.positions, model)
        return model

    @cached_property
    def judge(self) -> Checkpoint | fairseq.FairseqJudge | None:
        if (name := self.config.scoring.judge).startswith(fairseq.PREFIX):
            return fairseq.FairseqJudge(name)
        return None if name == "none" else checkpoints.fetch(name)

    @cached_property
    def tokenizer(self) -> MaskedTokens:
        return MaskedTokens(self.model.folder, self.model.config["vocab_size"])

    @property
    def longest(self) -> int:
        """The most tokens that a sample can have."""
        return self.config.sampling.longest(self.config.data)

    @property
    def lengths(self) -> Lengths:
        length = self.config.sampling.length
        if length == "corpus":
            return Lengths([len(ids) - 2 for ids in self.data.selection.kept])
        if length == "real":
            if not self.data.real:
                raise BertganError("sampling.length is 'real', so data.real must be above 0.")
            return Lengths([len(ids) for ids in self.data.real], in_order=True)
        return Lengths([length] if isinstance(length, int) else range(length[0], length[1] + 1))

    @property
    def width(self) -> int:
        """Of the model's hidden states."""
        return self._shape("hidden_size")

    def block(self) -> int:
        """How many samples a trial draws at a time: several batches, if lengths can be sorted."""
        sorts = len(set(self.lengths.choices)) > 1 and not self.backend.gpu_memory
        return self.batch_size() * (_BATCHES_SORTED if sorts else 1)

    def batch_size(self, prefix: int = 0) -> int:
        """For sampling. Refuses a length that the model lacks room for, or too large a plan."""
        steps, longest = self.config.sampling.steps, self.longest
        check_fits("The length", longest, self.model.positions - 2 - prefix, self.model)
        return self.batch_size_for(prefix + longest, self._sites_per_step(steps), steps)

    def batch_size_for(self, length: int, sites: int, steps: int) -> int:
        """The user's, or else the best for the device that fits in half a GPU's memory."""
        sampling, model = self.config.sampling, self.model.config
        chosen = 1 if sampling.batch_size == "auto" else min(sampling.batch_size, sampling.count)
        _check_draws(chosen * steps * sites)
        # A step holds about five arrays of logits, and the baseline every layer's keys and values.
        logits = (5 * sites + (0 if family_of(model) else length)) * model["vocab_size"]
        cache = 4 * self._shape("num_hidden_layers") * length * self.width
        each, gpu = 4 * max(logits, cache), self.backend.gpu_memory
        if sampling.batch_size == "auto":
            best, room = (_BATCH_ON_GPU, gpu // 2) if gpu else (_BATCH_ON_CPU, _BATCH_BYTES_ON_CPU)
            return max(1, min(room // each, best, _MOST_DRAWS // (steps * sites)))
        if not gpu and chosen * each > _MOST_BYTES_ON_CPU:
            raise BertganError(
                f"A batch of {chosen:,} samples would take about {chosen * each / 1e9:,.0f} GB. "
                "Lower the batch size, or leave it out."
            )
        return sampling.batch_size

    def models(self) -> dict[str, Checkpoint | fairseq.FairseqJudge]:
        """Those that the settings name, by role."""
        models = {"model": self.model, "baseline": self.baseline, "judge": self.judge}
        return {role: model for role, model in models.items() if model}

    def manifest(self) -> dict[str, Any]:
        """What the results depend on, besides the settings."""
        return {
            "versions": {"python": platform.python_version()}
            | {library: version(library) for library in _LIBRARIES + self.backend.libraries}
            | (self.judge.versions if isinstance(self.judge, fairseq.FairseqJudge) else {}),
            "device": self.backend.device,
            "precision": self.backend.precision,
            "models": {
                role: {"name": model.name, "revision": model.revision}
                for role, model in self.models().items()
            },
            "corpora": {name: {"sha256": corpus.sha256} for name, corpus in self.corpora.items()},
            "rows": {name: corpus.rows for name, corpus in self.corpora.items()},
        }

    @cached_property
    def data(self) -> Data:
        check_fits("data.max_ids", self.config.data.max_ids, self.model.positions, self.model)
        return Data(self.config, self.corpora, self.tokenizer)

    def check_models(self) -> None:
        """Load every model once, so that none can fail hours into a trial."""
        steps, held_out = self.config.validation.steps, self.config.validation.count
        sentences = min(held_out, self.config.training.batch_size)
        _check_draws(sentences * steps * self._sites_per_step(steps))
        self.gan()
        self.trial_metrics(silent)
        self.block()
        self.data.real  # noqa: B018 (refuses too little real text)
        if self.baseline:
            self.baseline_source()

    def planner(self, steps: int, temperature: float | None = None) -> plans.Planner:
        sampling = self.config.sampling
        draws = self._draws(sampling, steps, temperature or sampling.temperature)
        order = (
            partial(plans.own, self._plan) if self._plan else plans.ORDERS[sampling.sampler].plan
        )
        return lambda stream, samples, lengths: order(stream, samples, lengths, draws)

    def sweep(self) -> tuple[plans.Planner, int]:
        """The plans and batch size of ``sweep``: as the trial has it, if that is its sampler."""
        sampling, longest = self.config.sampling, self.config.data.max_ids - 2
        if sampling.sampler != "sweep":
            sampling = configure({"sampling.sampler": "sweep"}).sampling
        draws = self._draws(sampling, sampling.steps, sampling.temperature)
        planner = partial(plans.sweep, draws=replace(draws, special_tokens=False))
        return planner, self.batch_size_for(longest, -(-longest // 4), sampling.steps)

    def masked_source(self, folder: Path, temperature: float | None = None) -> MaskedSource:
        planner = self.planner(self.config.sampling.steps, temperature)
        drawer = Drawer(self.backend.generator(folder).sampler(), planner, self.batch_size())
        return MaskedSource(drawer, self.tokenizer, self.lengths)

    def baseline_source(self) -> CausalSource:
        assert self.baseline
        sampling, model = self.config.sampling, self.backend.causal(self.baseline.folder)
        tokens = CausalTokens(self.baseline.folder, self.baseline.config)
        # The first GPT has no start token. The thesis starts it from its last one, a newline.
        start = tokens.last if tokens.start is None else tokens.start
        return CausalSource(
            model, tokens, start, self.lengths, sampling.top_k, sampling.temperature
        )

    def gan(self) -> Gan:
        return training.gan(self)

    def trial_metrics(self, progress: Progress) -> list[Metric]:
        trained_on = self.data.training_text() if self.config.scoring.copying else None
        return self.metrics(progress, self.data.references(), trained_on)

    def metrics(
        self,
        progress: Progress,
        references: Mapping[str, Sequence[str]],
        trained_on: Sequence[str] | None = None,
    ) -> list[Metric]:
        scoring = self.config.scoring
        cased, tokens = scoring.cased, scoring.tokens
        ngrams = NgramMetric(references, bleu_order=scoring.bleu_order, cased=cased, tokens=tokens)
        copying = [Copying(trained_on, cased=cased, tokens=tokens)] if trained_on else []
        return [ngrams, *copying, *self._perplexity(progress), *self._metrics]

    def _draws(self, sampling: Sampling, steps: int, temperature: float) -> plans.Draws:
        return plans.Draws(
            vocabulary=self.tokenizer.vocabulary,
            steps=steps,
            burn_in_share=sampling.burn_in_share,
            top_k=sampling.top_k,
            temperature=temperature,
            special_tokens=sampling.special_tokens,
        )

    def _perplexity(self, progress: Progress) -> list[Metric]:
        cased = self.config.scoring.cased
        if not (judge := self.judge):
            return []
        if isinstance(judge, fairseq.FairseqJudge):
            return [fairseq.FairseqPerplexity(judge, progress, cased)]
        model, tokens = self.backend.causal(judge.folder), CausalTokens(judge.folder, judge.config)
        return [
            Perplexity(model, tokens, tokens.start, judge.positions, judge.label, progress, cased)
        ]

    def _sites_per_step(self, steps: int) -> int:
        _check_draws(steps)
        # A built-in order's widest step is among its first few.
        planner = self.planner(steps if self._plan else min(steps, plans.FIRST_STEPS))
        phases = planner(Stream(0), np.arange(1), np.array([self.longest])).phases
        return int(max(phase.sites.shape[2] for phase in phases))

    def _shape(self, key: str) -> int:
        """One of BERT's settings. A model that has it under an unknown name counts as bert-base."""
        config = self.model.config
        settings = family.settings(config) if (family := family_of(config)) else config
        return int(settings.get(key) or {"hidden_size": 768, "num_hidden_layers": 12}[key])


def check_fits(setting: str, value: int, limit: int, model: Checkpoint) -> None:
    if value > limit:
        raise BertganError(f"{setting} is {value}, too long for {model.name}. Use {limit} or less.")


def _check_draws(draws: int) -> None:
    if draws > _MOST_DRAWS:
        raise BertganError(
            f"One batch's plan would hold {draws:,} draws or more, and the limit is "
            f"{_MOST_DRAWS:,}. Take fewer steps, or a smaller batch."
        )
