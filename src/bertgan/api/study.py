"""Study: one experiment over many seeds."""

import logging
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import CancelledError, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import occupied
from bertgan.adapters.progress import chosen, warn
from bertgan.adapters.report.folders import write_report
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.api.experiment import Experiment, Result
from bertgan.config import as_given, configure
from bertgan.errors import BertganError
from bertgan.paths import expanded
from bertgan.ports import Progress
from bertgan.services.study import workers
from bertgan.services.study.jobs import Job, own_code, packed
from bertgan.services.trial.matching import matched

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyResult:
    """What became of each seed."""

    #: The study folder, which holds ``report.html`` if any trial finished.
    folder: Path
    #: The finished trials, by seed.
    trials: dict[int, Result]
    #: Why each of the others failed, by seed.
    failures: dict[int, str]


class Study:
    """An experiment, run once for each seed. The default is the twenty seeds of the thesis.

    >>> Study(Experiment.from_preset("tiny"), seeds=range(3)).seeds
    (0, 1, 2)
    """

    def __init__(self, experiment: Experiment, seeds: Iterable[int] | None = None) -> None:
        from bertgan.thesis.published import SEEDS

        self._experiment, self._own = experiment, packed(experiment)
        settings = experiment.config.model_dump()
        #: The seeds, in the order in which their trials are started.
        self.seeds: tuple[int, ...] = tuple(
            configure(settings, {"seed": seed}).seed for seed in (SEEDS if seeds is None else seeds)
        )
        if not self.seeds:
            raise BertganError("A study needs at least one seed.")
        if twice := [seed for seed, count in Counter(self.seeds).items() if count > 1]:
            raise BertganError(f"The seed {twice[0]} is given more than once.")

    def run(
        self,
        out: str | Path,
        *,
        scheduler: Any = None,
        keep_models: bool = True,
        progress: bool | Progress = True,
    ) -> StudyResult:
        """Run what is missing from the folder ``out``, each trial in a process of its own.

        Trials run on this machine, one to a device, unless ``scheduler`` is the address of a
        Dask scheduler or a Dask cluster. A trial that fails does not stop the others, and raises
        nothing: see :attr:`StudyResult.failures`. The other arguments are those of
        :meth:`Experiment.run`.
        """
        folder = StudyFolder(expanded(out).resolve())
        if not folder.seeds() and occupied(folder.path):
            raise BertganError(f"{out} exists and is not a study. Choose another folder.")
        settings, begun = self._matched(folder, keep_models), folder.begun()
        jobs = {
            seed: Job(settings | {"seed": seed}, str(folder.run(seed).path), keep_models, self._own)
            for seed in self.seeds
            if not (seed in begun and begun[seed].finished())
        }
        failures = self._run(jobs, folder, scheduler, progress) if jobs else {}
        folder.record(self.seeds)
        own = own_code(self._experiment)
        shared = {key: value for key, value in settings.items() if key != "seed"}
        trials = {
            seed: Experiment(seed=seed, **own, **shared).run(
                folder.run(seed).path, keep_models=keep_models
            )
            for seed in self.seeds
            if seed not in failures
        }
        if trials:
            write_report(folder.path)
        return StudyResult(folder.path, trials, failures)

    def _run(
        self, jobs: dict[int, Job], folder: StudyFolder, scheduler: Any, show: bool | Progress
    ) -> dict[int, str]:
        failures, done = {}, len(self.seeds) - len(jobs)
        for warning in self._experiment.warnings:
            warn(warning)
        check = replace(next(iter(jobs.values())), out=None)
        with (
            chosen(show) as progress,
            workers.cluster(check, scheduler, folder)
            if scheduler
            else workers.local(check, progress) as submit,
        ):
            folder.record(self.seeds)
            seeds = {submit(job): seed for seed, job in jobs.items()}
            progress("study", done, len(self.seeds))
            for count, future in enumerate(as_completed(seeds), done + 1):
                try:
                    future.result()
                except Exception as error:  # Dask has errors of its own, such as for a lost worker
                    failures[seeds[future]] = _reason(error)
                    _log.warning("Seed %s failed. %s", seeds[future], failures[seeds[future]])
                progress("study", count, len(self.seeds))
        return {seed: failures[seed] for seed in jobs if seed in failures}

    def _matched(self, folder: StudyFolder, keep_models: bool) -> dict[str, Any]:
        """The trials' settings. Every run is checked, so that no trial joins unlike ones."""
        config = self._experiment.config
        for seed, run in folder.begun().items():
            config = matched(configure(as_given(config), {"seed": seed}), run, keep_models)
        return as_given(config)


def _reason(error: Exception) -> str:
    if isinstance(error, CancelledError):
        return "Dask cancelled it, as happens when the scheduler is lost."
    return str(error) or type(error).__name__
