"""Upgrading what an earlier release stored to the current format. No other module handles this.

Formats 1 and 2 lack the settings that were added since, and never wrote a sample as a JSON string.
The oldest manifests lack some facts. The functions that fill them in change no file, so that a
folder on a read-only disk opens too.
"""

import os
import re
import shutil
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from bertgan.adapters.files import outputs
from bertgan.adapters.files.files import FORMAT, read_with_format, replacing
from bertgan.adapters.runs.lines import Lines
from bertgan.domain.display import from_line

# These are the last settings of each section. Only a configuration that a run stored has them all.
_STORED_RUN_KEYS = (
    "model",
    "data.max_ids",
    "sampling.batch_size",
    "baseline.model",
    "training.generator.clip",
    "training.discriminator.clip",
    "validation.steps",
    "scoring.tokens",
    "own.metrics",
)
# These values reproduce format 1's behaviour, for the settings that it lacked.
_FORMAT_1_DEFAULTS = {
    "data.test": "",
    "data.whole_texts": False,
    "training.clipping": "twice",
    "training.early_epsilon": True,
    "training.warmup": 0.0,
    "training.patience": 0,
    "training.start_from": "",
    "training.rewards": "sentences",
    "critic.samples": 0,
    "critic.token_epochs": 1,
    "critic.epochs": 1,
    "critic.candidates": 8,
    "own.sampler": "",
    "own.objective": "",
    "found.longest": 0,
    "found.texts": 0,
    "found.width": 0,
    "found.unspaced": False,
}
# The earliest runs of format 2 also lack these settings.
_EARLY_FORMAT_2_DEFAULTS = {"data.prompt_column": "", "found.pairs": 0}
# Format 3 added these settings.
_FORMAT_2_DEFAULTS = {
    "data.test_texts": [],
    "critic.model": "generator",
    "found.cased": False,
    "found.by_position": True,
    "found.architecture": "masked",
    "found.fine_tuned": False,
    "gan.enabled": False,
    "gan.prompts": "",
    "gan.rewards": ["recovery", "consensus", "realism"],
}
_MODEL_FILE = re.compile(r"(config|.*token.*|vocab|merges)\.(json|txt)|.*\.(safetensors|model)")
# This matches the start of a report's table, in CSV, Markdown or LaTeX.
_TABLE = re.compile(
    rb"(\| |\\begin\{tabular\}\S+\s+\\hline\s+)?(score[ ,|&]+run|run[ ,|&]+(seed|model|pairs))",
    re.IGNORECASE,
)


def settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Add the settings that an older run lacks, with the values that it effectively ran with.

    Settings that were not stored by a run, such as a user's own file, are returned unchanged.
    """
    if stored.get("format") not in (None, 1, 2) or not all(
        key in stored for key in _STORED_RUN_KEYS
    ):
        return dict(stored)
    stored = _EARLY_FORMAT_2_DEFAULTS | _FORMAT_2_DEFAULTS | dict(stored)
    stored.setdefault(
        "training.order", "left-to-right" if stored["data.prompt_column"] else "masked"
    )
    stored = dict.fromkeys(("gan.steps", "gan.batch_size", "gan.rate"), "auto") | stored
    if "format" in stored:
        return stored
    by_thesis = stored.get("data.batching") == "by-length" and stored.get("data.whole_words")
    derived = {
        "preset": "thesis" if by_thesis else "",
        "critic.strength": 1.0 if stored.get("critic.samples") else 1000.0,
        "sampling.spaced": stored["scoring.tokens"] != "treebank",
        "scoring.judge_cased": stored.get("scoring.cased", False),
    }
    return {"format": FORMAT} | _FORMAT_1_DEFAULTS | derived | dict(stored)


def manifest(stored: Mapping[str, Any], format: int, run: Path) -> dict[str, Any]:
    """Return a run's manifest, adding its step count and model file sizes if it lacks them."""
    stored = {"rows": {}, **stored}
    if format < 3 and (literal := _literal_samples(run)):
        stored = {**stored, "literal_samples": literal}
    models = [run / name for name in ("discriminator", "generator") if (run / name).is_dir()]
    if "steps" in stored or not (
        run / "generator" in models or (run / "samples/after.txt").exists()
    ):
        return dict(stored)
    added: dict[str, Any] = {"saved": {model.name: _sizes(model) for model in models}}
    with suppress(OSError, ValueError, KeyError):  # a damaged config.toml is reported elsewhere
        training = tomllib.loads((run / "config.toml").read_text("utf-8-sig"))["training"]
        added["steps"] = training["epochs"] * int(training["batches"])
    return added | dict(stored)


def register_old_report(folder: Path) -> None:
    """Record the page and tables of a format 1 report as bertgan's, so that they can be replaced.

    There is no way to tell whether the user edited them, so a copy of each is kept.
    """
    files = [folder / outputs.PAGE] if outputs.has_unlisted_page(folder) else []
    stored = any(any(folder.glob(each)) for each in ("manifest.json", "seed-*/manifest.json"))
    if stored and not (folder / outputs.OUTPUT_LIST).exists():
        files += [
            p for p in folder.glob("tables/*") if p.is_file() and _TABLE.match(p.read_bytes())
        ]
    if files:
        names = (f"tables-format-1{f'-{number}' * (number > 1)}" for number in count(1))
        copies = next(folder / name for name in names if not os.path.lexists(folder / name))
        for path in files:
            with replacing(copies / path.name) as copy:
                shutil.copyfile(path, copy)
        outputs.record_outputs(folder, [path.relative_to(folder).as_posix() for path in files])


def set_aside_training(run: Path) -> Path | None:
    """Move aside the unfinished training of a format 2 run on prompts and answers.

    Its models used another text encoding, so the training cannot be resumed. Return the folder that
    the files were moved to, or ``None`` if there was nothing to move.
    """
    stored, format = read_with_format(run / "manifest.json")
    if format > 2 or not stored.get("prompts") or (run / "discriminator").is_dir():
        return None
    trained = (run / "generator").is_dir()
    names = ("critic.npz", "critic.jsonl") if trained else ("snapshot.npz", "training.jsonl")
    files = [path for name in names if (path := run / name).exists()]
    for path in files:
        (folder := run / "training-format-2").mkdir(exist_ok=True)
        path.rename(folder / path.name)
    return folder if files else None


def _literal_samples(run: Path) -> list[str]:
    """Return the old samples that look like format 3's JSON strings, and must not be decoded."""
    lines = (
        line for path in run.glob("samples/*.txt") if path.is_file() for line in Lines(path).read()
    )
    quoted = {line.decode(errors="replace").rstrip("\r\n") for line in lines if line[:1] == b'"'}
    return sorted(line for line in quoted if from_line(line) != line)


def _sizes(model: Path) -> dict[str, int]:
    files = (path for path in sorted(model.iterdir()) if _MODEL_FILE.fullmatch(path.name))
    return {path.name: path.stat().st_size for path in files}
