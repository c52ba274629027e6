"""What a user sees of a result, or a folder, less what may change."""

import csv
import json
from contextlib import suppress
from dataclasses import asdict


def evaluation(fields):
    """Without the wording of its warnings."""
    fields = fields if isinstance(fields, dict) else asdict(fields)
    return fields | {"warnings": type(fields["warnings"]).__name__}


def evaluations(named):
    return {name: evaluation(each) for name, each in named.items()}


def result(trial):
    return {
        "samples": trial.samples,
        "stages": evaluations(trial.stages),
        "training": trial.training,
        "rows": trial.rows,
        "sentences": trial.sentences,
    }


def brief(trial):
    """The samples, scores and log, for trials that differ from another only in how they train."""
    scores = {stage: each.scores for stage, each in trial.stages.items()}
    return {"samples": trial.samples, "scores": scores, "training": trial.training}


def report(folder):
    """The tables' files, and the cells of each CSV by row and column."""
    tables = {path.name: _table(path) for path in sorted(folder.glob("tables/*.csv"))}
    return {"page": (folder / "report.html").is_file(), "files": files(folder / "tables")} | tables


def files(folder):
    found = (path for path in sorted(folder.rglob("[!.]*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): "present" for path in found}


def lines(path):
    return path.read_text("utf-8").splitlines()


def read_json(path):
    return json.loads(path.read_text("utf-8"))


def _table(path):
    table = {}
    for number, row in enumerate(csv.DictReader(lines(path))):
        names = [row[key] for key in ("score", "run", "model", "temperature") if key in row]
        key = number if "seed" in row else " ".join(names)
        table[key] = {column: _cell(text) for column, text in row.items()}
    return table


def _cell(text):
    with suppress(ValueError):
        return float(text)
    return text
