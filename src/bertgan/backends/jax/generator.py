"""The Generator port."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from bertgan.adapters.huggingface import weights
from bertgan.adapters.huggingface.families import is_masked
from bertgan.backends.jax.bert import MaskedLM
from bertgan.backends.jax.gpt import CausalLM
from bertgan.backends.jax.isolation import guarded
from bertgan.backends.jax.loading import Stored, load, save
from bertgan.backends.jax.passes import forward, on_host
from bertgan.backends.jax.sampler import JaxSampler
from bertgan.backends.jax.stages import Stages
from bertgan.backends.jax.training import Learner
from bertgan.backends.packing import Sizes, pieces
from bertgan.backends.shapes import grown
from bertgan.ports.generator import Learnt, LogProbs, Pending, Update
from bertgan.ports.rows import Rows


def language_model(stored: Stored) -> Any:
    return MaskedLM(stored) if is_masked(stored.config) else CausalLM(stored)


@guarded
class JaxGenerator:
    """BERT with its masked-LM head, or GPT."""

    #: How batches are padded, if not as suits the model and the device.
    sizes: Sizes | None = None

    def __init__(self, folder: Path, device: jax.Device, precision: str, training: str) -> None:
        self._learner = Learner(load(language_model, folder, device), device)
        self.state, self.restore = self._learner.state, self._learner.restore
        self._config = weights.read_config(folder)
        self._precision, self._training = precision, training

    def log_probs(self, rows: Rows, top_k: int = 0, keep: bool = False) -> LogProbs:
        passes = [self._forward(part, top_k, keep) for part in self._pieces(rows)]
        candidates, values, _ = zip(
            *(on_host(found, part) for part, _, found in passes), strict=True
        )
        return LogProbs(
            np.concatenate(candidates), np.concatenate(values), passes if keep else None
        )

    def learn(self, batches: Sequence[Rows], update: Update) -> Learnt | Pending:
        losses = list(map(self._backward, batches))
        return Learnt(losses, self._learner.step(update))

    def sampler(self) -> JaxSampler:
        learner = self._learner
        return JaxSampler(lambda: learner.model, learner.device, self._precision)

    def save(self, folder: Path) -> None:
        save(self._learner.model, self._config, weights.GENERATOR, folder)

    def _pieces(self, rows: Rows) -> Iterable[Rows]:
        return pieces(rows)

    def _forward(self, rows: Rows, top_k: int, learning: bool) -> tuple[Rows, Stages, Any]:
        stages = Stages(self._training, learning)
        return rows, stages, forward(self._learner.model, rows, top_k, stages, self.sizes)

    def _backward(self, rows: Rows) -> float:
        """Add the gradient of the rows' loss, a piece at a time, and return the loss."""
        loss, done = 0.0, 0
        for part, stages, found in rows.kept or (
            self._forward(x, 0, True) for x in self._pieces(rows)
        ):
            gradient = -rows.weights[done : (done := done + len(part.sites))].astype(np.float32)
            stages.learn(grown(gradient, found[0].shape), self._learner.gradient)
            loss += float((gradient * on_host(found, part).values).sum())
        return loss
