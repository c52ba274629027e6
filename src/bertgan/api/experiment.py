"""Experiment: a trial's settings, run in a folder."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from bertgan.adapters.files import corpora
from bertgan.adapters.progress import chosen, silent, warn
from bertgan.adapters.report.folders import has_page, read_arms, write_page
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import settings_in, stored_settings
from bertgan.bootstrap import find_backend
from bertgan.config import Config, configure, flatten, ignored_warnings, is_complete, preset
from bertgan.config.layers import defaults
from bertgan.domain.sampling.own import OwnPlan
from bertgan.domain.sampling.state import Method
from bertgan.domain.training.loop import Objective
from bertgan.errors import BertganError
from bertgan.paths import expanded
from bertgan.ports import Metric, Progress
from bertgan.services.own import OwnCode
from bertgan.services.trial import places
from bertgan.services.trial.building import load_trial
from bertgan.services.trial.inputs import Inputs
from bertgan.services.trial.layering import layered
from bertgan.services.trial.matching import matched
from bertgan.services.trial.result import Result, read_result
from bertgan.services.trial.running import run_trial, store_settings

__all__ = ["Experiment", "Result"]


class Experiment:
    """One trial: sample and score, train, then sample and score again.

    Settings are keywords, with a dictionary for a section. Any that you leave out have their
    defaults, which fine-tune bert-base on the corpus with no adversary.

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
        own = OwnCode(metrics, plan, sampler, objective)
        given = corpora.with_listed_texts(flatten(settings))
        #: Your own metrics, as given.
        self.metrics: tuple[Metric, ...] = tuple(own.metrics)
        #: Your own plan function, as given.
        self.plan: OwnPlan | None = plan
        #: Your own sampling method, as given.
        self.sampler: Method | None = sampler
        #: Your own training objective, as given.
        self.objective: Objective | None = objective
        base, settings = layered({}, given | own.names())
        config = configure(settings)
        find_backend(config.backend)
        #: The validated settings, read-only, with paths made absolute. Those that follow from the
        #: corpus or the model are settled when a run begins, and stored in its ``config.toml``.
        self.config: Config = configure(settings, places.anchored(config))
        #: A warning for each setting that you changed but that this trial does not use.
        self.warnings: list[str] = self._ignored(base, {} if is_complete(given) else given)

    @classmethod
    def from_preset(cls, name: str = "quick", /, **settings: Any) -> Self:
        """Start from a preset, such as ``tiny``, ``quick``, ``thesis`` or ``finetune``."""
        return cls._over(preset(name), flatten(settings))

    @classmethod
    def from_file(cls, path: str | Path, /, **settings: Any) -> Self:
        """Start from a TOML file, such as a run's ``config.toml``. Keywords change settings."""
        own, given = settings_in(Path(path)), corpora.with_listed_texts(flatten(settings))
        return cls._over(own, given) if is_complete(own) else cls._over({}, own | given)

    def download(self) -> dict[str, Path]:
        """Fetch every model and corpus, so that a run needs no network. Returns where each is."""
        inputs = Inputs(self.config)
        paths = {name: corpus.path for name, corpus in inputs.files.items() if corpus.path}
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
        anything but this same trial is refused with a :class:`BertganError`. Only the device,
        ``sampling.batch_size`` and the paths of moved files may differ. Without
        ``keep_models``, the trained models are deleted at the end. Progress goes to standard
        error, or to a function that is called as ``progress(task, done, total)``.
        """
        folder = RunFolder(expanded(out))
        config = self._config_in(folder, keep_models)
        if working := not folder.finished():
            own = self._own_code()
            for warning in self.warnings:
                warn(warning)
            with chosen(progress) as shown:
                run_trial(config, own, folder.path, shown, progress is True)
        else:
            with suppress(BertganError):  # a folder that cannot be written to still opens
                store_settings(configure(stored_settings(folder)), folder)
        folder.tidy(keep_models)
        if working or not has_page(folder.path):
            write_page(read_arms([folder.path]), folder.path)
        return read_result(folder)

    def finished_in(self, out: str | Path) -> bool:
        """Whether the folder holds this trial, finished.

        :raises BertganError: If it holds anything else, or some of its results are damaged.
        """
        folder = RunFolder(expanded(out))
        self._config_in(folder, keep_models=False)
        return folder.finished()

    def _config_in(self, folder: RunFolder, keep_models: bool) -> Config:
        return matched(self.config, folder, keep_models) if folder.holds_run() else self.config

    @classmethod
    def _over(cls, base: Mapping[str, Any], changes: Mapping[str, Any]) -> Self:
        changes = corpora.with_listed_texts(changes)
        own = OwnCode(**{role: changes.pop(role) for role in vars(OwnCode()) if role in changes})
        base, settings = layered(base, changes | own.names())
        # Complete settings lie over nothing, so no preset or earlier run is applied again.
        experiment = cls(**vars(own), **defaults() | settings)
        experiment.warnings = experiment._ignored(base, changes)
        return experiment

    def _ignored(self, base: Mapping[str, Any], changes: Mapping[str, Any]) -> list[str]:
        return ignored_warnings(self.config, base, changes)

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
