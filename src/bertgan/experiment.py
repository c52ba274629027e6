"""Experiment: a trial's settings, run in a folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

from bertgan.backends import fairseq
from bertgan.bootstrap import Adapters
from bertgan.config import Config, configure, flatten, preset, read_settings
from bertgan.domain.batching import Split, split_by_length
from bertgan.domain.noise import Stream
from bertgan.domain.trial import Trial
from bertgan.errors import BertganError
from bertgan.ports import Evaluation, Progress
from bertgan.report.progress import chosen
from bertgan.reporting import read_arms, write_page
from bertgan.storage import checkpoints, corpora
from bertgan.storage.run_folder import RunFolder


@dataclass(frozen=True)
class Result:
    """A finished trial."""

    #: The run folder.
    folder: Path
    #: The scores of ``"before"``, ``"after"`` and, if there was one, ``"baseline"``.
    stages: dict[str, Evaluation]
    #: The samples of the same stages.
    samples: dict[str, list[str]]
    #: A record of each training step, as in ``training.jsonl``.
    training: list[dict[str, Any]]


class Experiment:
    """One trial: sample and score, train adversarially, then sample and score again.

    Settings are keywords, with a dictionary for a section. Those not given are the thesis's.

    >>> Experiment.from_preset("quick", seed=1, sampling={"count": 8}).config.sampling.count
    8

    Raises :class:`BertganError` for an unknown setting or a bad value.
    """

    def __init__(self, **settings: Any) -> None:
        config = configure(settings)
        judges = fairseq if config.scoring.judge.startswith(fairseq.PREFIX) else checkpoints
        #: The validated settings, read-only, with paths made absolute.
        self.config: Config = configure(
            settings,
            {
                "model": checkpoints.anchored(config.model),
                "baseline.model": checkpoints.anchored(config.baseline.model),
                "scoring.judge": judges.anchored(config.scoring.judge),
                "data.corpora": [corpora.anchored(source) for source in config.data.corpora],
            },
        )

    @classmethod
    def from_preset(cls, name: str = "quick", /, **settings: Any) -> Self:
        """The preset ``tiny``, ``quick`` or ``thesis``, with some settings changed."""
        return cls(**flatten(preset(name)) | flatten(settings))

    @classmethod
    def from_file(cls, path: str | Path, /, **settings: Any) -> Self:
        """A TOML file, such as a run's ``config.toml``, with some settings changed."""
        return cls(**read_settings(Path(path)) | flatten(settings))

    def download(self) -> dict[str, Path]:
        """Fetch every model and corpus, so that a run needs no network. Returns where each is."""
        adapters = Adapters(self.config)
        paths = {name: corpus.path for name, corpus in adapters.corpora.items()}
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
        return Result(folder.path, folder.evaluations(), folder.all_samples(), folder.training())

    def finished_in(self, out: str | Path) -> bool:
        """Whether the folder holds this trial, finished. It is refused as :meth:`run` would."""
        folder = RunFolder(Path(out).expanduser())
        return self._begun_in(folder) and folder.finished()

    def _prepare(self) -> tuple[Adapters, dict[str, Any], Split]:
        config, adapters = self.config, Adapters(self.config)
        manifest, selection = adapters.manifest(), adapters.selection()
        split = split_by_length(
            selection,
            Stream(config.seed).split("batches"),
            config.training.batch_size,
            config.training.batches,
            config.validation.batches,
        )
        adapters.check_models()
        return adapters, manifest | {"sentences": selection.counts()}, split

    def _run(self, out: Path, show: bool | Progress) -> None:
        config, (adapters, manifest, split) = self.config, self._prepare()
        folder = RunFolder(out, adapters.tokenizer)
        with folder.locked(), chosen(show) as progress:
            if self._begun_in(folder):
                _check_inputs(folder, manifest)
            else:
                folder.begin(config.model_dump(), manifest)
            Trial(
                baseline=adapters.baseline_source if adapters.baseline else None,
                untrained=partial(adapters.masked_source, adapters.model.folder),
                gan=adapters.gan,
                trained=partial(adapters.masked_source, folder.generator),
                metrics=partial(adapters.metrics, progress),
                split=split,
                count=config.sampling.count,
                batch_size=adapters.batch_size,
                mask=adapters.tokenizer.mask,
                stream=Stream(config.seed),
                store=folder,
                progress=progress,
            ).run()

    def _begun_in(self, folder: RunFolder) -> bool:
        if not folder.holds_run():
            return False
        theirs = flatten(configure(read_settings(folder.config)).model_dump())
        ours = flatten(self.config.model_dump())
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
