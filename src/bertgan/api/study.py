"""Study: one experiment over many seeds."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bertgan.api.experiment import Experiment
from bertgan.ports.store import Progress
from bertgan.services.study.running import StudyResult, checked_seeds, run_study

__all__ = ["Study", "StudyResult"]


class Study:
    """An experiment, run once for each seed. The default is the 20 seeds of Longwill (2020).

    >>> Study(Experiment.from_preset("tiny"), seeds=range(3)).seeds
    (0, 1, 2)
    """

    def __init__(self, experiment: Experiment, seeds: Iterable[int] | None = None) -> None:
        self._setup = experiment._setup()
        #: The seeds, in the order in which their trials are started.
        self.seeds: tuple[int, ...] = checked_seeds(seeds)
        #: The default output folder of ``bertgan study``: ``runs/NAME-study``.
        self.folder: Path = Path(f"runs/{experiment._name}-study")

    def run(
        self,
        out: str | Path,
        *,
        scheduler: Any = None,
        keep_models: bool = True,
        progress: bool | Progress = True,
    ) -> StudyResult:
        """Run the trials that are unfinished in the folder ``out``, each in its own process.

        Trials run on this machine, one to a device, unless ``scheduler`` is the address of a
        Dask scheduler or a Dask cluster. A trial that fails does not stop the others, and raises
        nothing: see :attr:`StudyResult.failures`. The other arguments are those of
        :meth:`Experiment.run`.
        """
        return run_study(self._setup, self.seeds, out, scheduler, bool(keep_models), progress)
