"""Brings what an earlier release stored to today's format. Nothing else knows of older ones.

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

# The last setting of each section. Only a file that a run stored has them all.
_MARKS = (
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
# How format 1 ran, where it had no setting to say so.
_IMPLIED = {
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
# What the first runs of format 2 lack as well.
_WITHOUT_PROMPTS = {"data.prompt_column": "", "found.pairs": 0}
# What format 3 added.
_BEFORE_3 = {"data.test_texts": [], "found.cased": False, "found.by_position": True}
_MODEL_FILE = re.compile(r"(config|.*token.*|vocab|merges)\.(json|txt)|.*\.(safetensors|model)")
# How the reports' tables begin, in CSV, Markdown and LaTeX.
_TABLE = re.compile(
    rb"(\| |\\begin\{tabular\}\S+\s+\\hline\s+)?(score[ ,|&]+run|run[ ,|&]+(seed|model|pairs))",
    re.IGNORECASE,
)


def settings(stored: Mapping[str, Any]) -> dict[str, Any]:
    """A run's dotted settings, with the values that it ran with. Other settings are unchanged."""
    if not all(key in stored for key in _MARKS):
        return dict(stored)
    stored = _WITHOUT_PROMPTS | _BEFORE_3 | dict(stored)
    if "format" in stored:
        return stored
    by_thesis = stored.get("data.batching") == "by-length" and stored.get("data.whole_words")
    following = {
        "preset": "thesis" if by_thesis else "",
        "critic.strength": 1.0 if stored.get("critic.samples") else 1000.0,
        "sampling.spaced": stored["scoring.tokens"] != "treebank",
        "scoring.judge_cased": stored.get("scoring.cased", False),
    }
    return {"format": FORMAT} | _IMPLIED | following | dict(stored)


def manifest(stored: Mapping[str, Any], format: int, run: Path) -> dict[str, Any]:
    """A run's manifest, with the steps that it trained and the sizes of its models' files."""
    stored = {"rows": {}, **stored}
    if format < 3 and (literal := _like_json(run)):
        stored = {**stored, "literal_samples": literal}
    models = [run / name for name in ("discriminator", "generator") if (run / name).is_dir()]
    if "steps" in stored or not (
        run / "generator" in models or (run / "samples/after.txt").exists()
    ):
        return dict(stored)
    added: dict[str, Any] = {"saved": {model.name: _sizes(model) for model in models}}
    with suppress(OSError, ValueError, KeyError):  # whoever reads the settings reports their damage
        training = tomllib.loads((run / "config.toml").read_text("utf-8-sig"))["training"]
        added["steps"] = training["epochs"] * int(training["batches"])
    return added | dict(stored)


def list_report(folder: Path) -> None:
    """List the page and tables of a report of format 1 as bertgan's, so that they can be renewed.

    Nothing shows whether they were edited, so a copy of each is kept.
    """
    files = [folder / outputs.PAGE] if outputs.has_unlisted_page(folder) else []
    stored = any(any(folder.glob(each)) for each in ("manifest.json", "seed-*/manifest.json"))
    if stored and not (folder / outputs.LIST).exists():
        files += [
            p for p in folder.glob("tables/*") if p.is_file() and _TABLE.match(p.read_bytes())
        ]
    if files:
        names = (f"tables-format-1{f'-{number}' * (number > 1)}" for number in count(1))
        copies = next(folder / name for name in names if not os.path.lexists(folder / name))
        for path in files:
            with replacing(copies / path.name) as copy:
                shutil.copyfile(path, copy)
        outputs.adopt(folder, [path.relative_to(folder).as_posix() for path in files])


def set_aside_training(run: Path) -> Path | None:
    """Move away the unfinished training of a run on pairs of format 2, and return its new folder.

    Its model read text in another encoding, so the training cannot go on.
    """
    stored, format = read_with_format(run / "manifest.json")
    if format > 2 or not stored.get("prompts") or (run / "generator").is_dir():
        return None
    files = [path for name in ("snapshot.npz", "training.jsonl") if (path := run / name).exists()]
    for path in files:
        (folder := run / "training-format-2").mkdir(exist_ok=True)
        path.rename(folder / path.name)
    return folder if files else None


def _like_json(run: Path) -> list[str]:
    """The samples that only happen to read like those that format 3 writes as JSON strings."""
    lines = (
        line for path in run.glob("samples/*.txt") if path.is_file() for line in Lines(path).read()
    )
    quoted = {line.decode(errors="replace").rstrip("\r\n") for line in lines if line[:1] == b'"'}
    return sorted(line for line in quoted if from_line(line) != line)


def _sizes(model: Path) -> dict[str, int]:
    files = (path for path in sorted(model.iterdir()) if _MODEL_FILE.fullmatch(path.name))
    return {path.name: path.stat().st_size for path in files}
