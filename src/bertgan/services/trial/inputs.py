"""The corpora and models that a trial's settings name, and the record of what they were."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bertgan.adapters.files import corpora
from bertgan.adapters.files.corpora import Corpus
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config, Found, refitted
from bertgan.domain.layout import FRAME
from bertgan.domain.text.holdout import distinct, without
from bertgan.domain.text.words import mostly_unspaced
from bertgan.errors import BertganError, worded
from bertgan.services.drawing import budget
from bertgan.services.loaded import LoadedModel
from bertgan.services.metrics import JudgeFiles, find_judge
from bertgan.services.trial.data import TEST, TrialText
from bertgan.services.trial.earlier import earlier_training, start_of
from bertgan.services.trial.matching import revisions
from bertgan.services.trial.pairs import TrialPairs
from bertgan.thesis.fairseq import FairseqJudge

_LIBRARIES = ("bertgan", "numpy", "sacrebleu", "tokenizers")


class Inputs:
    """Each corpus and model is read or downloaded once, when it is first needed.

    ``run`` is the folder, which may hold some of the work already, and pins the models' revisions.
    """

    def __init__(self, config: Config, run: RunFolder | None = None) -> None:
        self.config, self._revisions, data = config, revisions(run) if run else {}, config.data
        self._reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        #: Whether all that is left to do needs only the run's own generator.
        self.trained = run is not None and _past_training(config, run)
        if run and self.trained:
            self.model = LoadedModel(config.model_copy(update={"model": str(run.generator)}))
            self.earlier = start_of(run, config)
        else:
            self.model = LoadedModel(config, self._revisions.get(config.model))
            self.earlier = earlier_training(config)
        #: The fingerprints of the texts that the model was trained on before.
        self.seen = set[str]()
        if (model := Path(config.model)).name == "generator":
            # A begun run has its own list, which holds all of the earlier one's.
            self.seen = (run and run.seen()) or RunFolder(model.parent).seen()
        if config.automatic:
            kept = {"by_position": config.found.by_position}
            self.config = refitted(config, self._found().model_copy(update=kept))

    @cached_property
    def corpora(self) -> dict[str, Corpus]:
        data = self.config.data
        if data.texts:
            return {"texts": self._listed(data.texts, "data.texts")}
        return corpora.load_corpora(data.corpora, self._reading, data.prompt_column)

    @cached_property
    def files(self) -> dict[str, Corpus]:
        """The corpora, and the test set if there is one."""
        if not (test := self.config.data.test):
            return self.corpora
        if TEST in self.corpora:
            raise BertganError(
                f"The test set is called {TEST!r}, and so is a corpus. Name the corpus otherwise, "
                + worded('as in "mine=FILE".', "as in --corpus mine=FILE.")
            )
        if listed := self.config.data.test_texts:
            return self.corpora | {TEST: self._listed(listed, "data.test")}
        [corpus] = corpora.load_corpora(
            [test], self._reading, self.config.data.prompt_column
        ).values()
        return self.corpora | {TEST: corpus}

    @cached_property
    def text(self) -> TrialText:
        checkpoint = self.model.checkpoint
        budget.check_fits(
            "data.max_ids", self.config.data.max_ids, checkpoint.positions, checkpoint
        )
        return TrialText(
            self.config, self.corpora, self.model.tokenizer, self.earlier, self._test, self.seen
        )

    @cached_property
    def pairs(self) -> TrialPairs:
        return self._pairs()

    @property
    def data(self) -> TrialText | TrialPairs:
        return self.pairs if self.config.data.prompt_column else self.text

    @cached_property
    def baseline(self) -> Checkpoint | None:
        name = "none" if self.config.data.prompt_column else self.config.baseline.model
        return None if name == "none" else checkpoints.fetch(name, self._revisions.get(name))

    @cached_property
    def judge(self) -> JudgeFiles | None:
        name = "none" if self.config.data.prompt_column else self.config.scoring.judge
        return find_judge(name, self._revisions.get(name))

    def models(self) -> dict[str, Checkpoint | FairseqJudge]:
        """The models that the settings name, by role."""
        models = {"model": self.model.checkpoint, "baseline": self.baseline, "judge": self.judge}
        if self.trained:
            del models["model"]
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
            "sentences": self.data.counts(),
        } | ({"start": asdict(self.earlier)} if self.config.training.start_from else {})

    @property
    def _test(self) -> list[str]:
        return self.files[TEST].sentences if self.config.data.test else []

    def _listed(self, rows: Sequence[Any], name: str) -> Corpus:
        data = self.config.data
        if {isinstance(row, tuple) for row in rows} != {bool(data.prompt_column)}:
            wanted = "pairs of a prompt and an answer" if data.prompt_column else "plain texts"
            raise BertganError(
                f"{name} must hold {wanted}, since data.prompt_column is {data.prompt_column!r}. "
                "Change one of the two."
            )
        if data.prompt_column:
            return corpora.of_pairs(rows, name)
        return corpora.of_texts(rows, name, data.sentences)

    def _pairs(self) -> TrialPairs:
        test = self.files[TEST].pairs if self.config.data.test else ()
        return TrialPairs(self.config, self.corpora, self.model, test, self.seen, self.trained)

    def _found(self) -> Found:
        if self.config.data.prompt_column:
            scored = [self.files[TEST]] if self.config.data.test else self.corpora.values()
            cased = any(corpus.cased for corpus in scored)
            return self._pairs().found().model_copy(update={"cased": cased})
        texts = [text for corpus in self.files.values() for text in corpus.sentences]
        corpora = [without(corpus.sentences, self._test) for corpus in self.corpora.values()]
        longest = max(map(len, self.model.tokenizer.encode(texts)))
        return Found(
            longest=min(longest, self.model.room) + FRAME,
            texts=max(len(distinct(sentences)) for sentences in corpora),
            width=self.model.shape("hidden_size"),
            unspaced=mostly_unspaced(texts),
        )


def _past_training(config: Config, run: RunFolder) -> bool:
    before = config.sampling.before and not config.data.prompt_column
    return run.generator.is_dir() and (not before or "before" in run.evaluations())
