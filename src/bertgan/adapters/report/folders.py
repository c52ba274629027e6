"""Run and study folders, read as the arms of a report."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bertgan.adapters.report.arms import Arm
from bertgan.adapters.runs import damage
from bertgan.adapters.runs.result import read_result
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import MODELS, SPEED_ONLY_SETTINGS, stored_settings
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.config import PRESETS, Config, configure, described, preset
from bertgan.config.automatic import by_thesis
from bertgan.domain.training.own import BOOKKEEPING
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.thesis.published import THESIS_ONLY_CURVE

# Files may move between trials, so the manifest's checksums are compared in place of these.
_PATHS = ("data.corpora", "data.test", "gan.prompts", "training.start_from", *MODELS.values())


def read_arms(folders: Sequence[str | Path], seeds: Iterable[int] = ()) -> list[Arm]:
    """Read each folder's finished trials as an arm, named by its path below the common parent."""
    if not (paths := list(dict.fromkeys(expand_user(f).resolve() for f in folders))):
        raise BertganError("Name at least one run or study folder.")
    common = os.path.commonpath([path.parent for path in paths])
    expected = list(seeds)
    return [_arm(path, str(path.relative_to(common)), expected) for path in paths]


def _arm(path: Path, name: str, expected: Sequence[int]) -> Arm:
    study = StudyFolder(path)
    missing = []
    if seeds := study.seeds():
        planned = {seed: study.run(seed) for seed in (*seeds, *expected)}
        missing = [seed for seed, run in planned.items() if not run.finished()]
        runs = [run for seed, run in planned.items() if seed not in missing]
    elif (path / "manifest.json").is_file():
        runs = [run for run in [RunFolder(path)] if run.holds_run() and run.finished()]
    else:
        raise BertganError(
            f"{path} is not a run, which has a manifest.json, nor a study, which has a folder "
            "seed-N for each seed."
        )
    if not runs:
        raise BertganError(
            f"{path} has no finished trial: no results.json has the scores after training. Run "
            "it again to finish it."
        )

    trials = []
    first: dict[str, tuple[Any, str]] = {}  # each fact's first value, and the run that had it
    for run in runs:
        config = configure(stored_settings(run))
        if seeds and run.path != study.run(config.seed).path:
            raise BertganError(f"{run.path} holds a run of seed {config.seed}. Rename or move it.")
        # A user's metric may give a score in some trials only.
        for key, value in _pooling_facts(run, config).items():
            theirs, other = first.setdefault(key, (value, run.path.name))
            if value != theirs:
                raise BertganError(
                    f"The trials in {path} cannot be pooled: {key} is {theirs!r} in {other} and "
                    f"{value!r} in {run.path.name}. Move one away."
                )
        damage.check_results(run)
        trials.append(read_result(run, config.seed))
    base = preset(config.preset) if config.preset in PRESETS else {}
    defaults = _settings(configure(base, {"found": config.found.model_dump()}))
    changes = {key: value for key, value in _settings(config).items() if value != defaults[key]}
    curves = THESIS_ONLY_CURVE if by_thesis(config) else {}
    if config.own.objective:
        curves = {key: key for step in trials[0].training for key in step if key not in BOOKKEEPING}
    return Arm(name, trials, missing, changes, config.preset, config.sampling.temperature, curves)


def _settings(config: Config) -> dict[str, Any]:
    others = "seed", "preset", "found.", *SPEED_ONLY_SETTINGS
    return {key: value for key, value in described(config).items() if not key.startswith(others)}


def _pooling_facts(run: RunFolder, config: Config) -> dict[str, Any]:
    """Return the settings, checksums and signatures that must match for trials to be pooled."""
    manifest = run.manifest()
    signatures = {
        f"the signature of {score} ({stage})": signature
        for stage, evaluation in run.evaluations().items()
        for score, signature in evaluation.signatures.items()
    }
    settings = {key: value for key, value in _settings(config).items() if key not in _PATHS}
    models, corpora = manifest["models"], manifest["corpora"]
    return (
        settings
        | {"data.corpora": list(corpora)}
        | {f"corpora.{name}.sha256": corpus["sha256"] for name, corpus in corpora.items()}
        | {f"models.{role}.revision": model["revision"] for role, model in models.items()}
        | signatures
    )
