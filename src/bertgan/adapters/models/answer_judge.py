"""A saved discriminator of answers, as a function from prompts and answers to their logits."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from bertgan.adapters.huggingface import checkpoints, weights
from bertgan.adapters.huggingface.tokenizers import MaskedLMTokenizer
from bertgan.adapters.progress import warn
from bertgan.adapters.runs.migrate_answering import read_answering
from bertgan.domain.asking import by_length
from bertgan.domain.batch_size import AdaptiveBatchSize
from bertgan.domain.rows import Ids, positions_needed, to_judge
from bertgan.errors import BertganError
from bertgan.ports import Backend
from bertgan.ports.text import Floats

_BATCH_ON_CPU, _BATCH_ON_GPU = 32, 512


class AnswerJudge:
    """A discriminator with its own tokeniser, so that it can judge any generator's answers."""

    def __init__(self, folder: Path, backend: Backend) -> None:
        model = checkpoints.fetch(str(folder))
        answering = read_answering(folder, model.config)
        if not (answering and weights.DISCRIMINATOR in model.architectures):
            raise BertganError(
                f"{folder} is not a discriminator of answers. Give a run that was trained on "
                "prompts and answers, with the setting critic.samples."
            )
        pretrained = MaskedLMTokenizer(folder, model.config["vocab_size"])
        self._tokenizer, self._vocabulary = answering.tokenizer(pretrained), pretrained.vocabulary
        self._model, self._positions = backend.discriminator(folder, None), model.positions
        size = _BATCH_ON_GPU if backend.gpu_memory else _BATCH_ON_CPU
        self._batches = AdaptiveBatchSize(size, "Use the device cpu.", warn)

    def __call__(self, prompts: Sequence[str], answers: Sequence[str]) -> Floats:
        sides = map(self._tokenizer.encode, (prompts, answers))
        pairs: list[tuple[Ids, Ids]] = list(zip(*sides, strict=True))
        if (longest := max(positions_needed(*pair) for pair in pairs)) > self._positions:
            raise BertganError(
                f"A prompt and its answer take {longest} tokens, and the discriminator reads only "
                f"{self._positions}. Shorten the prompt, or lower the answers' length limit."
            )

        def ask(rows: list[tuple[Ids, Ids]]) -> list[float]:
            return list(self._model.score(to_judge(rows, self._vocabulary)))

        return np.array(by_length(self._batches, ask, pairs, lambda pair: positions_needed(*pair)))
