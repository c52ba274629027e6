"""The study folder: a run folder for each seed."""

import re
from collections.abc import Sequence
from pathlib import Path

from bertgan.adapters.files.files import read_json, write_json
from bertgan.adapters.files.outputs import is_output
from bertgan.adapters.runs.run_folder import RunFolder


class StudyFolder:
    """A study's files. ``study.json`` is optional, so separate ``seed-N`` runs form a study too."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.plan = path / "study.json"

    def run(self, seed: int) -> RunFolder:
        return RunFolder(self.path / f"seed-{seed}")

    def seeds(self) -> list[int]:
        """Return the seeds in ``study.json``, in order, and then any others that have a folder."""
        cure = "Delete it: the study's command writes it again."
        planned = read_json(self.plan, cure)["seeds"] if self.plan.is_file() else []
        names = (re.fullmatch(r"seed-(0|[1-9][0-9]*)", p.name) for p in self.path.glob("seed-*/"))
        return list(dict.fromkeys([*planned, *sorted(int(name[1]) for name in names if name)]))

    def begun(self) -> dict[int, RunFolder]:
        """Return the runs that have begun, by seed."""
        return {seed: run for seed in self.seeds() if (run := self.run(seed)).holds_run()}

    def owns(self, file: Path) -> bool:
        """Return whether the path is ``study.json`` or a part of the study's report."""
        return file == self.plan or is_output(self.path, file)

    def record(self, seeds: Sequence[int]) -> None:
        """Note which seeds were asked for."""
        write_json(self.plan, {"seeds": list(seeds)})
