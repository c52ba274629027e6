"""Reports, from run and study folders."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bertgan.adapters.files.outputs import PAGE, publish
from bertgan.adapters.report.arms import Arm, Outcome
from bertgan.adapters.runs import damage, migrate
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import INCIDENTAL, MODELS, stored_settings
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.config import PRESETS, Config, configure, described, preset
from bertgan.errors import BertganError
from bertgan.paths import expanded

# Files may move between trials, so the manifest's checksums are compared in place of these.
_PATHS = ("data.corpora", "data.test", "training.start_from", *MODELS.values())


def write_report(
    *folders: str | Path, out: str | Path | None = None, seeds: Iterable[int] = ()
) -> Path:
    """Report on a run or a study, or on several side by side. Returns the page's path.

    Writes ``report.html``, and each table as CSV, Markdown and LaTeX under ``tables/``, into
    ``out``. That is by default the one folder, or ``comparison`` for several. The report names
    unfinished seeds, and any of ``seeds`` that a study lacks. Raises :class:`BertganError` if
    a study's trials differ in their settings or signatures, or if one has lost a file.
    """
    # These bring in matplotlib and SciPy, which are slow to import.
    from bertgan.adapters.report import formats, summary

    arms = read_arms(folders, seeds)
    where = expanded(out or (folders[0] if len(folders) == 1 else "comparison"))
    # An earlier report may have had more tables than this one.
    tables = dict.fromkeys((*summary.SCORE_TABLES, summary.CURVES, summary.CRITIC)) | {
        table.name: table for table in (summary.sample_table(arms), *summary.score_tables(arms))
    }
    files = {
        f"tables/{name}.{suffix}": written(table) if table else None
        for name, table in tables.items()
        for suffix, written in formats.FORMATS.items()
    }
    return write_page(arms, where, files)


def write_page(
    arms: Sequence[Arm], folder: Path, tables: Mapping[str, str | None] | None = None
) -> Path:
    from bertgan.adapters.report.page import page

    migrate.list_tables(folder)
    publish(folder, {**(tables or {}), PAGE: page(arms)})
    return folder / PAGE


def has_page(folder: Path) -> bool:
    """Whether the folder's ``report.html`` is there, down to its last line."""
    page = folder / PAGE
    return page.is_file() and page.read_bytes().rstrip().endswith(b"</html>")


def read_arms(folders: Sequence[str | Path], seeds: Iterable[int] = ()) -> list[Arm]:
    """The finished trials of each folder, named by enough of its path to tell it from the rest."""
    if not (paths := list(dict.fromkeys(expanded(f).resolve() for f in folders))):
        raise BertganError("Name at least one run or study folder.")
    common, expected = os.path.commonpath([path.parent for path in paths]), list(seeds)
    return [_arm(path, str(path.relative_to(common)), expected) for path in paths]


def _arm(path: Path, name: str, expected: Sequence[int]) -> Arm:
    study, missing = StudyFolder(path), []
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
            f"{path} has no finished trial: no results.json has the scores after training. Give "
            "its command again to finish it."
        )

    configs = [configure(stored_settings(run)) for run in runs]
    facts = [_facts(run, config) for run, config in zip(runs, configs, strict=True)]
    first: dict[str, tuple[Any, RunFolder]] = {}
    for run, config, these in zip(runs, configs, facts, strict=True):
        if seeds and run.path != study.run(config.seed).path:
            raise BertganError(f"{run.path} holds a run of seed {config.seed}. Rename or move it.")
        for key, value in these.items():  # a user's metric may give a score in some trials only
            expected_value, other = first.setdefault(key, (value, run))
            if value != expected_value:
                raise BertganError(
                    f"The trials in {path} cannot be pooled: {key} is {expected_value!r} in "
                    f"{other.path.name} and {value!r} in {run.path.name}. Move one away."
                )
        damage.check_results(run)
    trials = [
        Outcome(
            config.seed,
            run.evaluations(),
            run.errors(),
            run.all_samples(),
            run.training(),
            run.critic.training(),
        )
        for run, config in zip(runs, configs, strict=True)
    ]
    config = configs[0]
    changes, departures = (_departures(config, each) for each in ("thesis", config.preset))
    return Arm(
        name, trials, missing, changes, config.sampling.temperature, config.preset, departures
    )


def _departures(config: Config, name: str) -> dict[str, Any]:
    """The settings that differ from a preset's, or else from the defaults."""
    base = preset(name) if name in PRESETS else {}
    usual = _settings(configure(base, {"found": config.found.model_dump()}))
    return {key: value for key, value in _settings(config).items() if value != usual[key]}


def _settings(config: Config) -> dict[str, Any]:
    others = "seed", "preset", "found.", *INCIDENTAL
    return {key: value for key, value in described(config).items() if not key.startswith(others)}


def _facts(run: RunFolder, config: Config) -> dict[str, Any]:
    """All that must agree between trials that are pooled."""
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
