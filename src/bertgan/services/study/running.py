"""Running the unfinished trials of a study."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import CancelledError, Future, as_completed
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bertgan.adapters.files.files import occupied
from bertgan.adapters.progress import progress_context, warn
from bertgan.adapters.runs.result import Result
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.config import as_given, configure
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.ports.store import Progress
from bertgan.services.report import Report
from bertgan.services.study import workers
from bertgan.services.study.jobs import Job, serialize_code
from bertgan.services.trial.matching import matched
from bertgan.services.trial.running import run_trial
from bertgan.services.trial.setup import Setup
from bertgan.thesis.published import SEEDS

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class StudyResult:
    """The result or the failure of each seed's trial."""

    #: The study folder, which holds ``report.html`` if any trial finished.
    folder: Path
    #: The finished trials, by seed.
    trials: dict[int, Result]
    #: Why each of the other trials failed, by seed.
    failures: dict[int, str]


def checked_seeds(given: Iterable[int] | None) -> tuple[int, ...]:
    if isinstance(given, str) or not isinstance(given, Iterable | None):
        raise BertganError(f"seeds must be a list of numbers, such as [1, 2, 3], not {given!r}.")
    seeds = tuple(configure({"seed": seed}).seed for seed in (SEEDS if given is None else given))
    if not seeds:
        raise BertganError("A study needs at least one seed.")
    if duplicates := [seed for seed, count in Counter(seeds).items() if count > 1]:
        raise BertganError(f"The seed {duplicates[0]} is given more than once.")
    return seeds


def run_study(
    setup: Setup,
    seeds: Sequence[int],
    out: str | Path,
    scheduler: Any,
    keep_models: bool,
    show: bool | Progress,
) -> StudyResult:
    folder = StudyFolder(expand_user(out).resolve())
    code = serialize_code(setup.own)
    if not folder.seeds() and occupied(folder.path):
        raise BertganError(f"{out} exists and is not a study. Choose another folder.")
    settings = as_given(setup.config)
    begun = folder.begun()
    # Every existing run is checked, so that no trial is pooled with ones of other settings.
    for seed, run in begun.items():
        settings = as_given(matched(configure(settings, {"seed": seed}), run, keep_models))
    jobs = {
        seed: Job(settings | {"seed": seed}, str(folder.run(seed).path), keep_models, code)
        for seed in seeds
        if not (seed in begun and begun[seed].finished())
    }
    failures = {}
    if jobs:
        for warning in setup.warnings:
            warn(warning)
        check = replace(next(iter(jobs.values())), out=None)
        with (
            progress_context(show) as progress,
            workers.cluster(check, scheduler, folder)
            if scheduler
            else workers.local(check, progress) as submit,
        ):
            folder.record(seeds)
            futures = {submit(job): seed for seed, job in jobs.items()}
            failures = _failures(futures, len(seeds), progress)
    folder.record(seeds)
    trials = {}
    for seed in (seed for seed in seeds if seed not in failures):
        finished = Setup(configure(settings, {"seed": seed}), setup.own)
        trials[seed] = run_trial(finished, folder.run(seed).path, keep_models, show)
    if trials:
        Report(folder.path).write()
    return StudyResult(folder.path, trials, failures)


def _failures(futures: dict[Future[int], int], total: int, progress: Progress) -> dict[int, str]:
    """Wait for the trials, and return the reason for each failure, by seed."""
    reasons = {}
    done = total - len(futures)
    progress("study", done, total)
    for count, future in enumerate(as_completed(futures), done + 1):
        try:
            future.result()
        except CancelledError:
            reasons[future] = "Dask cancelled it, as happens when the scheduler is lost."
        except Exception as error:  # Dask has errors of its own, such as for a lost worker
            reasons[future] = str(error) or type(error).__name__
        if future in reasons:
            _log.warning("Seed %s failed. %s", futures[future], reasons[future])
        progress("study", count, total)
    return {seed: reasons[future] for future, seed in futures.items() if future in reasons}
