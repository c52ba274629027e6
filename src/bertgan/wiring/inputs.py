"""The corpora and models that a trial's settings name, and the record of what they were."""

import platform
from collections.abc import Mapping
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from typing import Any

from bertgan.config import Config
from bertgan.errors import BertganError
from bertgan.huggingface import checkpoints
from bertgan.huggingface.checkpoints import Checkpoint
from bertgan.metrics.fairseq import FairseqJudge
from bertgan.storage import corpora
from bertgan.storage.corpora import Corpus
from bertgan.storage.rows import Reading
from bertgan.wiring import budget
from bertgan.wiring.data import TEST, TrialText
from bertgan.wiring.earlier import earlier_training
from bertgan.wiring.loaded import LoadedModel
from bertgan.wiring.metrics import JudgeFiles, find_judge

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")


class Inputs:
    """Each corpus and model is read or downloaded once, when it is first needed.

    ``revisions`` gives, by a model's name, the Hugging Face commit to use in place of the latest.
    """

    def __init__(self, config: Config, revisions: Mapping[str, str] | None = None) -> None:
        self.config, self._revisions = config, revisions or {}
        self.model = LoadedModel(config, self._revisions.get(config.model))
        self.earlier, data = earlier_training(config), config.data
        self._reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")

    @cached_property
    def corpora(self) -> dict[str, Corpus]:
        data = self.config.data
        if data.texts:
            return {"texts": corpora.of_texts(data.texts, "data.texts", data.sentences)}
        return corpora.load_corpora(data.corpora, self._reading)

    @cached_property
    def files(self) -> dict[str, Corpus]:
        """The corpora, and the test set if there is one."""
        if not (test := self.config.data.test):
            return self.corpora
        if TEST in self.corpora:
            raise BertganError(
                f"The test set is called {TEST!r}, and so is a corpus. Name the corpus otherwise, "
                "as in --corpus mine=FILE."
            )
        [corpus] = corpora.load_corpora([test], self._reading).values()
        return self.corpora | {TEST: corpus}

    @cached_property
    def text(self) -> TrialText:
        checkpoint = self.model.checkpoint
        budget.check_fits(
            "data.max_ids", self.config.data.max_ids, checkpoint.positions, checkpoint
        )
        test = self.files[TEST].sentences if self.config.data.test else ()
        return TrialText(self.config, self.corpora, self.model.tokenizer, self.earlier, test)

    @cached_property
    def baseline(self) -> Checkpoint | None:
        name = self.config.baseline.model
        return None if name == "none" else checkpoints.fetch(name, self._revisions.get(name))

    @cached_property
    def judge(self) -> JudgeFiles | None:
        name = self.config.scoring.judge
        return find_judge(name, self._revisions.get(name))

    def models(self) -> dict[str, Checkpoint | FairseqJudge]:
        """The models that the settings name, by role."""
        models = {"model": self.model.checkpoint, "baseline": self.baseline, "judge": self.judge}
        return {role: model for role, model in models.items() if model}

    def manifest(self) -> dict[str, Any]:
        """What the results depend on, besides the settings."""
        backend = self.model.backend
        return {
            "versions": {"python": platform.python_version()}
            | {library: version(library) for library in _LIBRARIES + backend.libraries}
            | (self.judge.versions if isinstance(self.judge, FairseqJudge) else {}),
            "device": backend.device,
            "precision": backend.precision,
            "models": {
                role: {"name": model.name, "revision": model.revision}
                for role, model in self.models().items()
            },
            "corpora": {name: {"sha256": corpus.sha256} for name, corpus in self.files.items()},
            "rows": {name: corpus.rows for name, corpus in self.files.items()},
            "sentences": self.text.selection.counts() | self.text.split.counts(),
        } | ({"start": asdict(self.earlier)} if self.earlier.steps else {})
