"""Experiment: a trial's settings, run in a folder."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from bertgan.backends import fairseq
from bertgan.bootstrap import Adapters
from bertgan.config import Config, configure, described, flatten, preset, read_settings
from bertgan.domain.batching import Split
from bertgan.domain.noise import Stream
from bertgan.domain.plans import OwnPlan
from bertgan.domain.trial import Trial
from bertgan.errors import BertganError
from bertgan.metrics.own import OwnMetric
from bertgan.ports import Evaluation, Metric, Progress
from bertgan.report.progress import chosen
from bertgan.reporting import read_arms, write_page
from bertgan.storage import checkpoints, corpora
from bertgan.storage.run_folder import RunFolder
from bertgan.storage.texts import strings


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

    ``metrics`` are your own, scored beside the usual ones. ``plan`` is your own order of
    sampling, in place of ``sampling.sampler``: ``plan(length, steps, rng)`` gives, for each step,
    the positions (from 0) to redraw.

    Raises :class:`BertganError` for an unknown setting or a bad value.
    """

    def __init__(
        self, *, metrics: Iterable[Metric] = (), plan: OwnPlan | None = None, **settings: Any
    ) -> None:
        if not isinstance(metrics, Iterable) or not (plan is None or callable(plan)):
            raise BertganError("metrics must be a list of metrics, and plan a function.")
        #: Your own metrics, as given.
        self.metrics: tuple[Metric, ...] = tuple(metrics)
        #: Your own plan function, as given.
        self.plan: OwnPlan | None = plan
        settings = flatten(settings)
        if plan:
            settings["own.plan"] = getattr(plan, "__name__", type(plan).__name__)
        if self.metrics:
            settings["own.metrics"] = [OwnMetric(metric).name for metric in self.metrics]
        if (texts := settings.get("data.texts")) is not None:
            settings["data.texts"] = strings(texts, "data.texts")
        config = configure(settings)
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

    @classmethod
    def from_preset(cls, name: str = "quick", /, **settings: Any) -> Self:
        """``tiny``, ``quick``, ``thesis``, ``finetune`` or ``recommended``, with any changes."""
        return cls(**flatten(preset(name)) | flatten(settings))

    @classmethod
    def from_file(cls, path: str | Path, /, **settings: Any) -> Self:
        """A TOML file, such as a run's ``config.toml``, with some settings changed."""
        return cls(**read_settings(Path(path)) | flatten(settings))

    def download(self) -> dict[str, Path]:
        """Fetch every model and corpus, so that a run needs no network. Returns where each is."""
        adapters = Adapters(self.config)
        paths = {name: corpus.path for name, corpus in adapters.corpora.items() if corpus.path}
        return paths | {model.name: model.folder for model in adapters.models().values()}

    def check(self) -> None:
        """Raise any :class:`BertganError` that :meth:`run` would raise before its long work."""
        self._prepare()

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

    def _prepare(self) -> tuple[Adapters, dict[str, Any], Split]:
        own = self.config.own
        if (own.plan and not self.plan) or (own.metrics and not self.metrics):
            names = ", ".join(filter(None, (own.plan, *own.metrics)))
            raise BertganError(
                f"These settings need your own {names}. In Python, give Experiment.from_file the "
                "same plan and metrics."
            )
        adapters = Adapters(self.config, self.plan, list(map(OwnMetric, self.metrics)))
        split = adapters.data.split()
        adapters.batch_size()
        adapters.check_models()
        sentences = adapters.data.selection.counts() | split.counts()
        return adapters, adapters.manifest() | {"sentences": sentences}, split

    def _run(self, out: Path, show: bool | Progress) -> None:
        config, (adapters, manifest, split) = self.config, self._prepare()
        folder, sampling = RunFolder(out, adapters.tokenizer), config.sampling
        untrained = partial(adapters.masked_source, adapters.model.folder)
        with folder.locked(), chosen(show) as progress:
            if self._begun_in(folder):
                _check_inputs(folder, manifest)
            else:
                folder.begin(config.model_dump(), manifest)
            Trial(
                baseline=adapters.baseline_source if adapters.baseline else None,
                untrained=untrained if sampling.before else None,
                gan=adapters.gan,
                trained=partial(adapters.masked_source, folder.generator),
                temperatures=list(dict.fromkeys((sampling.temperature, *sampling.temperatures))),
                real=[adapters.tokenizer.decode(ids) for ids in adapters.data.real],
                metrics=partial(adapters.trial_metrics, progress),
                split=split,
                count=sampling.count,
                batch_size=adapters.batch_size(),
                block=adapters.block(),
                mask=adapters.tokenizer.mask,
                tokens=config.scoring.tokens,
                stream=Stream(config.seed),
                store=folder,
                progress=progress,
                warn=partial(logging.getLogger("bertgan").warning, "Warning: %s"),
            ).run()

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
