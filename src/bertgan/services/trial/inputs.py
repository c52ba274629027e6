"""The corpora and the model that a trial's settings name."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from bertgan.adapters.files import corpora
from bertgan.adapters.files.corpora import Corpus
from bertgan.adapters.files.pairs import Pair
from bertgan.adapters.files.prompts import read_prompts
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import normalize_pair_text
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.huggingface.checkpoints import Checkpoint
from bertgan.adapters.huggingface.families import FAMILIES, family_of
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.config import Config
from bertgan.domain.noise import Stream
from bertgan.errors import BertganError, python_or_cli
from bertgan.services import metrics
from bertgan.services.loaded import LoadedModel
from bertgan.services.trial.data import PROMPTS, TEST, TrialData
from bertgan.services.trial.earlier import earlier_training, start_of
from bertgan.services.trial.matching import revisions


class Inputs:
    """Each corpus and model is read or downloaded once, when it is first needed.

    ``run`` is the folder, which may hold some of the work already, and pins the models' revisions.
    """

    def __init__(self, config: Config, run: RunFolder | None) -> None:
        self.config, self.revisions, data = config, revisions(run) if run else {}, config.data
        self._reading = Reading(data.column, data.encoding, data.format, data.sentences, "data.")
        #: Whether the trial samples from the model before training it.
        self.before = before = config.sampling.before and not (
            data.prompt_column or config.gan.enabled
        )
        #: Whether all that is left to do needs only the run's own generator.
        self.trained = False
        if run and run.generator.is_dir() and (not before or "before" in run.evaluations()):
            self.trained, self.earlier = True, start_of(run, config)
            self.model = LoadedModel(config.model_copy(update={"model": str(run.generator)}))
        else:
            self.model = LoadedModel(config, self.revisions.get(config.model))
            self.earlier = earlier_training(config)
        #: The fingerprints of the texts that the model was trained on before.
        self.seen = set[str]()
        if (model := Path(config.model)).name.startswith("generator"):
            # A begun run has its own list, which holds all of the earlier one's.
            self.seen = (run and run.seen()) or RunFolder(model.parent).seen()

    @cached_property
    def corpora(self) -> dict[str, Corpus]:
        data = self.config.data
        if data.texts:
            return {"texts": self._listed(data.texts, "data.texts")}
        return corpora.load_corpora(data.corpora, self._reading, data.prompt_column)

    @cached_property
    def test(self) -> Corpus | None:
        data = self.config.data
        if not data.test:
            return None
        if TEST in self.corpora:
            raise BertganError(
                f"The test set is called {TEST!r}, and so is a corpus. Name the corpus otherwise, "
                + python_or_cli('as in "mine=FILE".', "as in --corpus mine=FILE.")
            )
        if data.test_texts:
            return self._listed(data.test_texts, "data.test")
        [corpus] = corpora.load_corpora([data.test], self._reading, data.prompt_column).values()
        return corpus

    @cached_property
    def unanswered(self) -> Corpus | None:
        """The prompts of ``gan.prompts``."""
        data, path = self.config.data, Path(self.config.gan.prompts)
        if not (self.config.gan.prompts and self.config.gan.enabled and data.prompt_column):
            return None
        given = read_prompts(path, Reading(encoding=data.encoding), data.prompt_column).prompts
        texts = [normalize_pair_text(text) for text in given if text.strip()]
        return Corpus(texts, path, corpora.checksum(path), {"read": len(texts), "kept": len(texts)})

    @property
    def files(self) -> dict[str, Corpus]:
        """The corpora, with any test set and unanswered prompts."""
        others = {TEST: self.test, PROMPTS: self.unanswered}
        return self.corpora | {name: corpus for name, corpus in others.items() if corpus}

    @cached_property
    def scoring_models(self) -> dict[str, Any]:
        """The baseline and the judge of plain text, by role, if the settings name them."""
        baseline, judge, pinned = (
            self.config.baseline.model,
            self.config.scoring.judge,
            self.revisions,
        )
        causal = None if baseline == "none" else checkpoints.fetch(baseline, pinned.get(baseline))
        found = {"baseline": causal, "judge": metrics.find_judge(judge, pinned.get(judge))}
        return {role: model for role, model in found.items() if model}

    @cached_property
    def critic(self) -> Checkpoint | None:
        """The model that any discriminator starts from, unless that is the generator."""
        config, name = self.config, self.config.critic.model
        if not (config.gan.enabled or config.critic.samples):
            return None
        model = None if name == "generator" else checkpoints.fetch(name, self.revisions.get(name))
        if not family_of((start := model or self.model.checkpoint).config):
            raise BertganError(
                f"A discriminator must be of one of the types {', '.join(FAMILIES)}, and "
                f"{start.name} is not. Name another in critic.model."
            )
        return model

    def data(self) -> TrialData:
        """Return the rows, split as the present settings say."""
        rows = {name: _pairs(corpus) for name, corpus in self.corpora.items()}
        test, more = _pairs(self.test) if self.test else (), self.unanswered
        return TrialData(self.config, rows, test, self.seen, more.sentences if more else ())

    def stream(self, purpose: str) -> Stream:
        """Return random numbers that differ from those of the run that this one goes on from."""
        return Stream(self.config.seed).split(f"{purpose}/from/{self.earlier.steps}")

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


def _pairs(corpus: Corpus) -> Sequence[Pair]:
    return corpus.pairs or [Pair("", text) for text in corpus.sentences]
