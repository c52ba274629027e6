"""Scoring each text on its own, by perplexity or by a discriminator."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.metrics.pseudo import log_pseudo_perplexities
from bertgan.adapters.models.classifier import load_discriminator
from bertgan.adapters.progress import warn
from bertgan.config import Config
from bertgan.domain.asking import Reader
from bertgan.domain.evaluation import UNSCORED
from bertgan.domain.training.statistics import sigmoid
from bertgan.errors import BertganError
from bertgan.ports.store import Progress
from bertgan.ports.text import Floats
from bertgan.services import metrics
from bertgan.services.drawing import budget
from bertgan.services.loaded import LoadedModel

Column = Callable[[Sequence[str]], Floats]


def score_texts(
    texts: Sequence[str], config: Config, discriminator: str | Path | None, progress: Progress
) -> list[dict[str, float | None]]:
    """Return each text's scores. A warning says why any is ``None``."""
    rows = [dict[str, float | None]() for _ in texts]
    for name, column in _columns(config, discriminator, progress).items() if texts else ():
        values = column(texts)
        for row, value in zip(rows, values.tolist(), strict=True):
            row[name] = None if np.isnan(value) else value
        if missing := (1 + np.flatnonzero(np.isnan(values))).tolist():
            named = ", ".join(map(str, missing[:5])) + ", ..." * (len(missing) > 5)
            warn(
                f"{len(missing)} of {len(texts)} texts (number {named}) have no {name}: {UNSCORED}."
            )
    return rows


def _columns(
    config: Config, discriminator: str | Path | None, progress: Progress
) -> dict[str, Column]:
    """Load the models, and map each score's name to the function that computes it."""
    name = config.scoring.judge
    cased = config.scoring.judge_cased
    found: dict[str, Column] = {}
    model = LoadedModel(config.model_copy(update={"model": name, "precision": "float32"}))
    if discriminator is not None:
        critic = load_discriminator(discriminator, model.labeller)
        found["probability_real"] = lambda texts: np.where(
            critic.texts.mostly_known(texts), sigmoid(critic.scorer()(texts)), np.nan
        )
    if not (judge := metrics.find_judge(name)):
        return found
    if not isinstance(judge, Checkpoint):
        raise BertganError("A fairseq judge cannot score each text. Use a Hugging Face model.")
    if not judge.masked:
        causal = metrics.perplexity(judge, model.backend, cased, progress)
        return found | {"perplexity": lambda texts: np.exp(causal.log_perplexities(texts))}

    def pseudo(texts: Sequence[str]) -> Floats:
        texts = [text if cased else text.lower() for text in texts]
        longest = min(model.room, max(map(len, model.tokenizer.encode(texts))))
        batches = budget.batches(model, config.sampling, budget.Work(len(texts), longest, 1, 1))
        read = Reader(model.sampler, batches)
        return np.exp(log_pseudo_perplexities(texts, read, model.tokenizer, model.room, progress))

    return found | {"pseudo_perplexity": pseudo}
