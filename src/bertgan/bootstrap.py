"""The one place where settings become adapters."""

import platform
from collections.abc import Iterator, Sequence
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bertgan.backends import fairseq
from bertgan.backends.tokenizers import CausalTokens, WordPieces
from bertgan.config import Config
from bertgan.domain import estimators, plans
from bertgan.domain.batching import Selection, select
from bertgan.domain.gan import Gan, Recipe, new_head
from bertgan.domain.noise import Stream
from bertgan.domain.sampling import CausalSource, MaskedSource, sample_batches
from bertgan.errors import BertganError
from bertgan.metrics.ngrams import NgramMetric
from bertgan.metrics.perplexity import Perplexity
from bertgan.ports import Backend, Metric, Progress, Update
from bertgan.report.progress import silent
from bertgan.storage import checkpoints, corpora
from bertgan.storage.checkpoints import Checkpoint

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")
# On a CPU, a small batch keeps its activations in cache. A GPU takes a whole stage at once.
_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 1024
_BATCH_BYTES_ON_CPU = 2 * 2**30


class Adapters:
    """Builds what the settings name. Nothing is imported or loaded until it is asked for."""

    def __init__(self, config: Config) -> None:
        self.config = config

    @cached_property
    def backend(self) -> Backend:
        config = self.config
        try:
            if config.backend == "jax":
                from bertgan.backends.jax import JaxBackend

                return JaxBackend(config.device, config.precision)
            from bertgan.backends.torch import TorchBackend

            return TorchBackend(config.device, config.precision)
        except ModuleNotFoundError as error:
            target = '".[jax]"' if config.backend == "jax" else "."
            raise BertganError(
                f"The backend {config.backend} needs {error.name}, which is not installed. In "
                f"bertgan's folder, run: pip install {target}"
            ) from error

    @cached_property
    def corpora(self) -> dict[str, corpora.Corpus]:
        return corpora.load_corpora(self.config.data.corpora)

    @cached_property
    def model(self) -> Checkpoint:
        model = checkpoints.fetch(self.config.model)
        if (kind := model.config.get("model_type")) != "bert" or model.config.get("is_decoder"):
            raise BertganError(
                f"{model.name} is not a BERT encoder (its type is {kind}). Use one such as "
                "google-bert/bert-base-uncased."
            )
        _check_fits("The length", self.config.sampling.length, model.positions - 2, model)
        return model

    @cached_property
    def baseline(self) -> Checkpoint | None:
        if self.config.baseline.model == "none":
            return None
        model = checkpoints.fetch(self.config.baseline.model)
        _check_fits("The length", self.config.sampling.length, model.positions, model)
        return model

    @cached_property
    def judge(self) -> Checkpoint | fairseq.FairseqJudge | None:
        if (name := self.config.scoring.judge).startswith(fairseq.PREFIX):
            return fairseq.FairseqJudge(name)
        return None if name == "none" else checkpoints.fetch(name)

    @cached_property
    def tokenizer(self) -> WordPieces:
        return WordPieces(self.model.folder, self.model.config["vocab_size"])

    @property
    def batch_size(self) -> int:
        """The user's, or else the best for the device that fits in half a GPU's memory."""
        sampling, model = self.config.sampling, self.model.config
        if sampling.batch_size != "auto":
            return sampling.batch_size
        plan = self.planner(sampling.steps)(Stream(0), np.arange(1), np.array([sampling.length]))
        # A step holds about five arrays of logits, and the baseline every layer's keys and values.
        logits = 5 * max(phase.sites.shape[2] for phase in plan.phases) * model["vocab_size"]
        cache = 4 * model["num_hidden_layers"] * sampling.length * model["hidden_size"]
        gpu = self.backend.gpu_memory
        best, room = (_BATCH_ON_GPU, gpu // 2) if gpu else (_BATCH_ON_CPU, _BATCH_BYTES_ON_CPU)
        return int(np.clip(room // (4 * max(logits, cache)), 1, best))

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
        }

    def selection(self) -> Selection:
        """The corpora's sentences that are fit for training."""
        data, tokenizer = self.config.data, self.tokenizer
        _check_fits("data.max_ids", data.max_ids, self.model.positions, self.model)
        sentences = [text for corpus in self.corpora.values() for text in corpus.sentences]
        encode = tokenizer.encode_whole_words if data.whole_words else tokenizer.encode
        return select(encode(sentences), tokenizer.vocabulary, data.min_ids, data.max_ids)

    def check_models(self) -> None:
        """Load every model once, so that none can fail hours into a trial."""
        self.gan()
        self.metrics(silent)
        if self.baseline:
            self.baseline_source()

    def planner(self, steps: int) -> plans.Planner:
        sampling = self.config.sampling
        draws = plans.Draws(
            vocabulary=self.tokenizer.vocabulary,
            steps=steps,
            burn_in_share=sampling.burn_in_share,
            top_k=sampling.top_k,
            temperature=sampling.temperature,
            special_tokens=sampling.special_tokens,
        )
        order = plans.ORDERS[sampling.sampler]
        return lambda stream, samples, lengths: order.plan(stream, samples, lengths, draws)

    def masked_source(self, folder: Path) -> MaskedSource:
        sampling, sampler = self.config.sampling, self.backend.generator(folder).sampler()
        return MaskedSource(sampler, self.tokenizer, self.planner(sampling.steps), sampling.length)

    def baseline_source(self) -> CausalSource:
        assert self.baseline
        sampling, model = self.config.sampling, self.backend.causal(self.baseline.folder)
        tokens = CausalTokens(self.baseline.folder, self.baseline.config)
        # The first GPT has no start token. The thesis starts it from its last one, a newline.
        start = tokens.last if tokens.start is None else tokens.start
        return CausalSource(
            model, tokens, start, sampling.length, sampling.top_k, sampling.temperature
        )

    def gan(self) -> Gan:
        config, training = self.config, self.config.training
        stream = Stream(config.seed).split("training")
        recipe = Recipe(
            estimator=estimators.thesis,
            epochs=training.epochs,
            top_k=training.top_k,
            temperature=training.temperature,
            label_noise=training.label_noise,
            dropout=training.dropout,
            generator=Update(**training.generator.model_dump()),
            discriminator=Update(**training.discriminator.model_dump()),
            validation_planner=self.planner(config.validation.steps),
            validation_count=config.validation.count,
        )
        generator = self.backend.generator(self.model.folder)
        head = new_head(stream, self.model.config["hidden_size"])
        discriminator = self.backend.discriminator(self.model.folder, head)
        vocabulary = self.tokenizer.vocabulary
        return Gan(generator, discriminator, self.tokenizer, vocabulary, recipe, stream)

    def metrics(self, progress: Progress, references: Sequence[str] | None = None) -> list[Metric]:
        """The scores, against ``references`` if given and else against the training corpora."""
        scoring = self.config.scoring
        loaded = self.corpora if references is None else corpora.load_corpora(references)
        texts = {name: corpus.sentences for name, corpus in loaded.items()}
        ngrams = NgramMetric(texts, bleu_order=scoring.bleu_order, cased=scoring.cased)
        if not (judge := self.judge):
            return [ngrams]
        if isinstance(judge, fairseq.FairseqJudge):
            return [ngrams, fairseq.FairseqPerplexity(judge, progress, scoring.cased)]
        model, tokens = self.backend.causal(judge.folder), CausalTokens(judge.folder, judge.config)
        return [
            ngrams,
            Perplexity(
                model, tokens, tokens.start, judge.positions, judge.label, progress, scoring.cased
            ),
        ]

    def generate(self, progress: Progress) -> Iterator[list[str]]:
        """Batches of the samples that a trial with these settings draws before training."""
        source = self.masked_source(self.model.folder)
        stream, samples = (
            Stream(self.config.seed).split("before"),
            range(self.config.sampling.count),
        )
        return sample_batches(source, stream, samples, self.batch_size, "sampling", progress)


def _check_fits(setting: str, value: int, limit: int, model: Checkpoint) -> None:
    if value > limit:
        raise BertganError(f"{setting} is {value}, too long for {model.name}. Use {limit} or less.")
