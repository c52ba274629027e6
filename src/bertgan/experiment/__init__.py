"""Experiment: a trial's settings, run in a folder."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from bertgan.config import (
    Config,
    configure,
    described,
    flatten,
    ignored_warnings,
    is_stored,
    preset,
    read_layers,
    read_settings,
)
from bertgan.domain.sampling.own import OwnPlan
from bertgan.domain.sampling.state import Method
from bertgan.domain.training.loop import Objective
from bertgan.errors import BertganError
from bertgan.huggingface import checkpoints
from bertgan.metrics import fairseq
from bertgan.ports import Evaluation, Metric, Progress
from bertgan.progress import chosen, silent, warn
from bertgan.report.folders import read_arms, write_page
from bertgan.storage import corpora
from bertgan.storage.run_folder import RunFolder
from bertgan.wiring.backends import find_backend
from bertgan.wiring.inputs import Inputs
from bertgan.wiring.own import OwnCode
from bertgan.wiring.trial import load_trial


@dataclass(frozen=True)
class Result:
    """A finished trial."""

    #: The run folder.
    folder: Path
    #: The scores of ``"after"``, and of those that the settings ask for: ``"before"``,
    #: ``"baseline"``, ``"real"``, and further temperatures as in ``"after@0.8"``.
    stages: dict[str, Evaluation]
    #: The samples of the same stages.
    samples: dict[str, list[str]]
    #: A record of each training step, as in ``training.jsonl``.
    training: list[dict[str, Any]]
    #: For each corpus, how many rows were read, kept, and dropped for each reason.
    rows: dict[str, dict[str, int]]
    #: What became of their sentences, as in ``manifest.json``.
    sentences: dict[str, int]


class Experiment:
    """One trial: sample and score, train adversarially, then sample and score again.

    Settings are keywords, with a dictionary for a section. Those not given are the thesis's.

    >>> Experiment.from_preset("quick", seed=1, sampling={"count": 8}).config.sampling.count
    8

    :param metrics: Your own metrics, scored beside the usual ones.
    :param plan: Your own order of sampling: ``plan(length, steps, rng)`` gives, for each step,
        the positions (from 0) to redraw.
    :param sampler: Your own sampling method, if it must look at the text as it goes.
    :param objective: Your own training objective, in place of ``training.estimator``.
    :raises BertganError: For an unknown setting or a bad value.
    """

    def __init__(
        self,
        *,
        metrics: Iterable[Metric] = (),
        plan: OwnPlan | None = None,
        sampler: Method | None = None,
        objective: Objective | None = None,
        **settings: Any,
    ) -> None:
        own, given = OwnCode(metrics, plan, sampler, objective), flatten(settings)
        #: Your own metrics, as given.
        self.metrics: tuple[Metric, ...] = tuple(own.metrics)
        #: Your own plan function, as given.
        self.plan: OwnPlan | None = plan
        #: Your own sampling method, as given.
        self.sampler: Method | None = sampler
        #: Your own training objective, as given.
        self.objective: Objective | None = objective
        settings = corpora.with_listed_texts(given) | own.names()
        config = configure(settings)
        find_backend(config.backend)
        judges = fairseq if config.scoring.judge.startswith(fairseq.PREFIX) else checkpoints
        #: The validated settings, read-only, with paths made absolute.
        self.config: Config = configure(
            settings,
            {
                "model": checkpoints.anchored(config.model),
                "baseline.model": checkpoints.anchored(config.baseline.model),
                "scoring.judge": judges.anchored(config.scoring.judge),
                "data.corpora": ["texts"]
                if config.data.texts
                else [corpora.anchored(source) for source in config.data.corpora],
            },
        )
        #: A warning for each setting that you changed but that this trial does not use.
        self.warnings: list[str] = self._ignored({}, {} if is_stored(given) else given)

    @classmethod
    def from_preset(cls, name: str = "quick", /, **settings: Any) -> Self:
        """``tiny``, ``quick``, ``thesis``, ``finetune`` or ``recommended``, with any changes."""
        return cls._over(preset(name), flatten(settings))

    @classmethod
    def from_file(cls, path: str | Path, /, **settings: Any) -> Self:
        """A TOML file, such as a run's ``config.toml``, with some settings changed."""
        base, own = read_layers(Path(path))
        if is_stored(own):
            return cls._over(base | own, flatten(settings))
        return cls._over(base, own | flatten(settings))

    def download(self) -> dict[str, Path]:
        """Fetch every model and corpus, so that a run needs no network. Returns where each is."""
        inputs = Inputs(self.config)
        paths = {name: corpus.path for name, corpus in inputs.corpora.items() if corpus.path}
        return paths | {model.name: model.folder for model in inputs.models().values()}

    def check(self) -> None:
        """Raise any :class:`BertganError` that :meth:`run` would raise before its long work."""
        inputs = Inputs(self.config)
        load_trial(inputs, self._own_code(), RunFolder(Path()), silent)
        inputs.manifest()

    def run(
        self, out: str | Path, *, keep_models: bool = True, progress: bool | Progress = True
    ) -> Result:
        """Run the trial in the folder ``out``, or go on with it if it was stopped there.

        Settings, corpora and models are checked before any long work. A folder that holds
        anything but this same trial is refused with a :class:`BertganError`. Without
        ``keep_models``, the trained models are deleted at the end. Progress goes to standard
        error, or to a function of a task's name, its work done and its work in all.
        """
        folder = RunFolder(Path(out).expanduser())
        if not self.finished_in(folder.path):
            self._run(folder.path, progress)
        folder.tidy(keep_models)
        if not (folder.path / "report.html").exists():
            write_page(read_arms([folder.path]), folder.path)
        manifest = folder.manifest()
        return Result(
            folder.path,
            folder.evaluations(),
            folder.all_samples(),
            folder.training(),
            manifest.get("rows", {}),
            manifest["sentences"],
        )

    def finished_in(self, out: str | Path) -> bool:
        """Whether the folder holds this trial, finished. It is refused as :meth:`run` would."""
        folder = RunFolder(Path(out).expanduser())
        return self._begun_in(folder) and folder.finished()

    @classmethod
    def _over(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> Self:
        changes = corpora.with_listed_texts(changes)
        experiment = cls(**{**base, **changes})
        experiment.warnings = experiment._ignored(base, changes)
        return experiment

    def _ignored(self, base: Mapping[str, Any], changes: Mapping[str, Any]) -> list[str]:
        # Only settings in sections can be ignored, and the other keywords hold the user's code.
        return ignored_warnings(self.config, base, {k: v for k, v in changes.items() if "." in k})

    def _own_code(self) -> OwnCode:
        own = OwnCode(self.metrics, self.plan, self.sampler, self.objective)
        recorded = {f"own.{role}": names for role, names in self.config.own if names}
        if missing := [recorded[key] for key in recorded if key not in own.names()]:
            names = ", ".join(
                each if isinstance(each, str) else ", ".join(each) for each in missing
            )
            raise BertganError(
                f"These settings need your own {names}. In Python, give the same code to "
                "Experiment.from_file."
            )
        return own

    def _run(self, out: Path, show: bool | Progress) -> None:
        own, inputs = self._own_code(), Inputs(self.config)
        for warning in self.warnings:
            warn(warning)
        with chosen(show) as progress:
            folder = RunFolder(out, inputs.text.tokenizer)
            trial, manifest = load_trial(inputs, own, folder, progress), inputs.manifest()
            with folder.locked():
                if self._begun_in(folder):
                    _check_inputs(folder, manifest)
                else:
                    folder.begin(self.config.model_dump(), manifest)
                trial.run()

    def _begun_in(self, folder: RunFolder) -> bool:
        if not folder.holds_run():
            return False
        theirs, ours = described(configure(read_settings(folder.config))), described(self.config)
        changes = [f"{k} is {theirs[k]!r}, not {v!r}" for k, v in ours.items() if theirs[k] != v]
        if changes:
            more = f"; and {len(changes) - 3} more" if len(changes) > 3 else ""
            raise BertganError(
                f"{folder.path} holds a run with other settings ({'; '.join(changes[:3])}{more}). "
                "Choose another folder."
            )
        return True


def _check_inputs(folder: RunFolder, manifest: Mapping[str, Any]) -> None:
    recorded = folder.manifest()
    for kind in "models", "corpora":
        for name, now in manifest[kind].items():
            if recorded[kind][name] != now:
                raise BertganError(
                    f"{name!r} in the {kind} has changed since the run in {folder.path} began. "
                    "Restore it, or choose another folder."
                )
