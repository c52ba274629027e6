"""Experiment: a trial's settings, run in a folder."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from bertgan.adapters.runs.result import Result
from bertgan.config import PRESETS, Config, preset
from bertgan.domain.sampling.own import OwnPlan
from bertgan.domain.sampling.state import Method
from bertgan.domain.training.own import UserObjective
from bertgan.paths import expand_user
from bertgan.ports import Metric
from bertgan.ports.store import Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial import running
from bertgan.services.trial.setup import Setup, continued, set_up, source_of

__all__ = ["PRESETS", "Experiment", "Result"]


class Experiment:
    """One trial: sample and score, train, then sample and score again.

    Settings are keyword arguments, with a dictionary for a section. Any that you leave out have
    their defaults, which fine-tune bert-base on the corpus with the masked-LM loss alone.

    ``data.corpora`` and ``data.test`` may be a data frame or a list of pairs, in place of files.

    >>> Experiment.from_preset("quick", seed=1, sampling={"count": 8}).config.sampling.count
    8

    :param metrics: Your own metrics, computed in addition to the built-in ones.
    :param plan: Your own order of sampling: ``plan(length, steps, rng)`` gives, for each step,
        the positions (from 0) to redraw.
    :param sampler: Your own sampling method, which chooses positions from the current text.
    :param objective: Your own training objective, in place of ``training.estimator``.
    :raises BertganError: For an unknown setting or a bad value.
    """

    def __init__(
        self,
        /,
        *,
        metrics: Iterable[Metric] = (),
        plan: OwnPlan | None = None,
        sampler: Method | None = None,
        objective: UserObjective | None = None,
        **settings: Any,
    ) -> None:
        own = {"metrics": metrics, "plan": plan, "sampler": sampler, "objective": objective}
        self._initialize(set_up(settings | own))

    def _initialize(self, setup: Setup, name: str = "") -> Self:
        config, own = setup.config, setup.own
        self._name = name or config.preset or "finetune"
        start = config.training.start_from
        #: Your own metrics, as given.
        self.metrics: tuple[Metric, ...] = tuple(own.metrics)
        #: Your own plan function, as given.
        self.plan: OwnPlan | None = own.plan
        #: Your own sampling method, as given.
        self.sampler: Method | None = own.sampler
        #: Your own training objective, as given.
        self.objective: UserObjective | None = own.objective
        #: The validated settings, read-only, with paths made absolute. Settings that depend on the
        #: corpus or the model are resolved when a run begins, and stored in its ``config.toml``.
        self.config: Config = config
        #: A warning for each setting that you changed but that this trial does not use.
        self.warnings: list[str] = list(setup.warnings)
        #: The default output folder of ``bertgan run``: ``runs/NAME-SEED``, or ``RUN-continued``.
        self.folder: Path = continued(start) if start else Path(f"runs/{self._name}-{config.seed}")
        return self

    @classmethod
    def from_preset(cls, name: str = "quick", /, **settings: Any) -> Self:
        """Start from a preset, such as ``tiny``, ``quick`` or ``finetune``."""
        return cls(**{"preset": preset(name)["preset"]} | settings)

    @classmethod
    def from_file(cls, path: str | Path, /, **settings: Any) -> Self:
        """Start from a TOML file, such as a run's ``config.toml``. Keywords change settings."""
        return cls.__new__(cls)._initialize(set_up(settings, Path(path)), Path(path).stem)

    @classmethod
    def from_source(
        cls, source: str | None = None, /, out: str | Path | None = None, **settings: Any
    ) -> Self:
        """Start from a preset or a ``.toml`` file, as ``bertgan run SOURCE --out OUT`` does.

        The default source is ``quick``. With ``training.start_from``, it is that run's settings or,
        if that run has been deleted, the settings of the run that has begun in ``out``.
        """
        if (source := source_of(source, out, settings)) is None:
            return cls(**settings)
        start = cls.from_file if source.lower().endswith(".toml") else cls.from_preset
        return start(source, **settings)

    def download(self) -> dict[str, Path]:
        """Fetch every model and corpus, so that a run needs no network, and return their paths."""
        return running.download(self.config)

    def check(self) -> None:
        """Check the settings, corpora and models as :meth:`run` does, without running the trial.

        :raises BertganError: If :meth:`run` would refuse to start.
        """
        running.check(self._setup())

    def run(
        self, out: str | Path, *, keep_models: bool = True, progress: bool | Progress = True
    ) -> Result:
        """Run the trial in the folder ``out``, or resume it if it was stopped there.

        Settings, corpora and models are checked before any long work. A folder that holds
        anything but this same trial is refused with a :class:`BertganError`. Only the device,
        ``sampling.batch_size`` and the paths of moved files may differ. Without
        ``keep_models``, the trained models are deleted at the end. Progress goes to standard
        error, or to a function that is called as ``progress(task, done, total)``.
        """
        return running.run_trial(self._setup(), expand_user(out), keep_models, progress)

    def finished_in(self, out: str | Path) -> bool:
        """Return whether the folder holds this trial, finished.

        :raises BertganError: If it holds anything else, or some of its results are damaged.
        """
        return running.finished(self.config, expand_user(out))

    def __repr__(self) -> str:
        config, data = self.config, self.config.data
        kind = "pairs" if data.prompt_column else "texts"
        corpus = f"{len(data.texts):,} {kind}" if data.texts else ", ".join(map(repr, data.corpora))
        objective = "your own objective" if self.objective else config.training.estimator
        return (
            f"<Experiment {self._name!r}: {config.model!r} to train on {corpus} by {objective}, "
            f"seed {config.seed}>"
        )

    def _setup(self) -> Setup:
        own = OwnCode(self.metrics, self.plan, self.sampler, self.objective)
        return Setup(self.config, own, self.warnings)
