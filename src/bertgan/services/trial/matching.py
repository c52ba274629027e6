"""Checking that a run folder matches some settings, even if the run's input files have moved.

Nothing here uses the network or loads a model, so a finished run opens without either.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bertgan.adapters.files import corpora
from bertgan.adapters.huggingface import checkpoints
from bertgan.adapters.runs import damage
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import MODELS, SPEED_ONLY_SETTINGS, stored_settings
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.config import Config, configure, described, refitted
from bertgan.errors import BertganError
from bertgan.paths import expand_user
from bertgan.services.trial.data import PROMPTS, TEST
from bertgan.thesis import fairseq


def anchored(config: Config) -> dict[str, Any]:
    """Return the settings that hold paths, with each path made absolute."""
    judges = fairseq if config.scoring.judge.startswith(fairseq.PREFIX) else checkpoints
    start = config.training.start_from and _absolute(config.training.start_from)
    own_critic = (
        critic := config.critic.model
    ) != "generator" and "critic.model" not in config.automatic
    return {
        "model": str(Path(start, "generator")) if start else checkpoints.anchored(config.model),
        "training.start_from": start,
        "data.test": "texts"
        if config.data.test_texts
        else config.data.test and corpora.anchored(config.data.test, TEST),
        "gan.prompts": config.gan.prompts and _absolute(config.gan.prompts),
        "baseline.model": checkpoints.anchored(config.baseline.model),
        "scoring.judge": judges.anchored(config.scoring.judge),
        "data.corpora": ["texts"]
        if config.data.texts
        else [corpora.anchored(source) for source in config.data.corpora],
    } | ({"critic.model": checkpoints.anchored(critic)} if own_critic else {})


def matched(config: Config, run: RunFolder, keep_models: bool) -> Config:
    """Return the settings to resume a run with. Refuse it if it is another trial's, or is damaged.

    They are the run's stored settings, except for the device, the sampling batch size and the paths
    of any files that moved.
    """
    stored = stored_settings(run)
    begun = configure(stored)
    ours = described(refitted(config, begun.found)) | {"preset": begun.preset}
    theirs = described(begun)
    allowed = {key: ours[key] for key in SPEED_ONLY_SETTINGS} | _same_inputs(ours, theirs, run)
    # "auto" accepts whichever precision the run used.
    if ours["training.precision"] == "auto":
        allowed["training.precision"] = theirs["training.precision"]
    if keys := [key for key in ours if ours[key] != theirs[key] and key not in allowed]:
        listed = "; ".join(f"{key} is {theirs[key]!r}, not {ours[key]!r}" for key in keys[:3])
        more = f"; and {len(keys) - 3} more" if len(keys) > 3 else ""
        raise BertganError(
            f"{run.path} holds a run with other settings ({listed}{more}). Choose another folder "
            f"or, to open that run, give its own settings: {run.config}."
        )
    check_unchanged(_on_disk(theirs | allowed), run)
    damage.check_results(run)
    if keep_models or not run.finished():
        damage.check_models(run)
    return configure(stored, allowed)


def _same_inputs(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], run: RunFolder
) -> dict[str, Any]:
    """Return the value to use for each setting that names the run's own files by another path."""
    found: dict[str, Any] = {}
    manifest = run.manifest()
    for role, model in manifest["models"].items():
        now, was = ours[key := MODELS[role]], theirs[key]
        if now != was and (_revision(now) or _remembered(_absolute(now), run)) == model["revision"]:
            found[key] = now if now.startswith(fairseq.PREFIX) else _absolute(now)
        elif _absolute(now) == was:  # a relative path stays as typed if its folder is gone
            found[key] = was
    if "model" in found and ours["training.start_from"] and theirs["training.start_from"]:
        found["training.start_from"] = ours["training.start_from"]
    if test := _same_corpus(ours["data.test"], theirs["data.test"], run):
        found["data.test"] = test
    if (prompts := manifest["corpora"].get(PROMPTS)) and _sha256(ours["gan.prompts"]) == prompts[
        "sha256"
    ]:
        found["gan.prompts"] = ours["gan.prompts"]
    sources, stored = ours["data.corpora"], theirs["data.corpora"]
    if len(sources) == len(stored):
        pairs = zip(sources, stored, strict=True)
        if all(same := [_same_corpus(now, was, run) for now, was in pairs]):
            found["data.corpora"] = same
    return found


def _on_disk(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the inputs' checksums in a manifest's format, with ``None`` for a missing input."""
    files = dict(source.partition("=")[::2] for source in _sources(settings))
    return {
        "corpora": {name: {"sha256": _sha256(file)} for name, file in files.items()},
        "models": {
            role: {"name": settings[key], "revision": _revision(settings[key])}
            for role, key in MODELS.items()
        },
    }


def check_unchanged(now: Mapping[str, Any], run: RunFolder) -> None:
    """Refuse the run if a checksum or a revision in the manifest ``now`` differs from its own."""
    manifest = run.manifest()
    for kind, noun, mark in ("corpora", "corpus", "sha256"), ("models", "model", "revision"):
        for key, was in manifest[kind].items():
            if (each := now[kind].get(key)) and each[mark] not in (None, was[mark]):
                raise BertganError(
                    f"The {noun} {each.get('name', key)!r} has changed since the run in "
                    f"{run.path} began. Restore it, or choose another folder."
                )


def revisions(run: RunFolder) -> dict[str, str]:
    """Map each model's name to the revision that the run, or else its study, began with."""
    for each in run, *_study(run):
        # A run that has not begun has no manifest.
        with suppress(BertganError):
            return {m["name"]: m["revision"] for m in each.manifest()["models"].values()}
    return {}


def _sources(settings: Mapping[str, Any]) -> list[str]:
    """Return the corpora, and the test set if it is a file."""
    test = settings.get("data.test", "")
    prompts = [f"{PROMPTS}={settings['gan.prompts']}"] * bool(settings.get("gan.prompts"))
    return [*settings["data.corpora"], *([test] if "=" in test else []), *prompts]


def _study(run: RunFolder) -> list[RunFolder]:
    """Return the runs of the study that this one belongs to, if any."""
    study = StudyFolder(run.path.parent)
    if not (run.path.name.startswith("seed-") and study.plan.is_file()):
        return []
    return [study.run(seed) for seed in study.seeds()]


def _remembered(path: str, run: RunFolder) -> str | None:
    """Return the checksum that a trial of the same study recorded for a path that may be gone."""
    for each in _study(run):
        # A run that has not begun has no manifest.
        with suppress(BertganError):
            manifest = each.manifest()
            known = {model["name"]: model["revision"] for model in manifest["models"].values()}
            for source in _sources(stored_settings(each)):
                name, _, file = source.partition("=")
                known[file] = manifest["corpora"][name]["sha256"]
            if path and path in known:
                return str(known[path])
    return None


def _same_corpus(now: str, was: str, run: RunFolder) -> str | None:
    """Return the source to use if ``now`` is the corpus stored as ``was``, or else ``None``."""
    name, _, file = was.partition("=")
    if now == was or _absolute(now) == file:
        return was
    # A path stays as typed, with no name before it, if its file is gone.
    given, _, moved = now.partition("=") if "=" in now else (name, "", _absolute(now))
    # A corpus named after its file keeps its first name, which is in the keys of its scores.
    named = given in (name, Path(moved).stem.replace("=", "-"))
    # The suffix must match too, because it decides how the file is parsed.
    if not (file and named and Path(moved).suffix.lower() == Path(file).suffix.lower()):
        return None
    checksum = _sha256(moved) or _remembered(moved, run)
    return f"{name}={moved}" if checksum == run.manifest()["corpora"][name]["sha256"] else None


def _absolute(path: str) -> str:
    return str(expand_user(path).resolve())


def _sha256(file: str) -> str | None:
    try:
        return hashlib.sha256(Path(file).read_bytes()).hexdigest() if Path(file).is_file() else None
    except OSError:
        return None


def _revision(name: str) -> str | None:
    """Return the checksum of a local model's files, or ``None`` if there are no such files."""
    with suppress(BertganError, OSError):
        if name.startswith(fairseq.PREFIX):
            return fairseq.FairseqJudge(name).revision
        if Path(name).is_absolute():
            return checkpoints.fetch(name).revision
    return None
