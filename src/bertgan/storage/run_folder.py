"""The run folder: the TrialStore port on disk."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from bertgan.errors import BertganError
from bertgan.ports import Evaluation, Saveable

FORMAT = 1
_LOCK = ".lock"
_UNFINISHED = ".unfinished"


class RunFolder:
    """Files are replaced whole, so that a stopped run leaves each one old or new, never torn."""

    def __init__(self, path: Path, tokenizer: Saveable | None = None) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.generator = path / "generator"
        self._tokenizer = tokenizer

    def holds_run(self) -> bool:
        """Whether a run was begun here. A folder that holds anything else is refused."""
        if (self.path / "manifest.json").is_file():
            self.manifest()  # refuses another program's file, or a later format
            return self.config.is_file()
        if self.path.exists() and (
            not self.path.is_dir() or any(not p.name.startswith(".") for p in self.path.iterdir())
        ):
            raise BertganError(f"{self.path} exists and is not a run. Choose another folder.")
        return False

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Create the folder if need be, and keep other processes out."""
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / _LOCK, timeout=0))
            except Timeout:
                raise BertganError(
                    f"Another process is running in {self.path}. Wait, or choose another folder."
                ) from None
            except OSError as error:
                raise BertganError(
                    f"Cannot write to {self.path}: {error.strerror}. Choose another folder."
                ) from None
            yield

    def begin(self, settings: Mapping[str, Any], manifest: Mapping[str, Any]) -> None:
        """Record what a new run is."""
        self._write_json("manifest.json", {**manifest, "seconds": {}})
        _write(self.config, tomli_w.dumps(settings))

    def manifest(self) -> dict[str, Any]:
        return self._read_json("manifest.json")

    def samples(self, stage: str) -> list[str]:
        path = self._samples(stage)
        return path.read_text("utf-8").split("\n")[:-1] if path.exists() else []

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        _write(self._samples(stage), "".join(f"{s}\n" for s in (*self.samples(stage), *samples)))

    def evaluations(self) -> dict[str, Evaluation]:
        if not (self.path / "results.json").exists():
            return {}
        stages = self._read_json("results.json")["stages"]
        return {stage: Evaluation(**fields) for stage, fields in stages.items()}

    def add_evaluation(self, stage: str, evaluation: Evaluation) -> None:
        stages = self.evaluations() | {stage: evaluation}
        self._write_json("results.json", {"stages": {k: asdict(v) for k, v in stages.items()}})

    def training(self) -> list[dict[str, Any]]:
        lines = (self.path / "training.jsonl").read_text("utf-8").splitlines()
        return [json.loads(line) for line in lines]

    def write_training(self, records: Sequence[Mapping[str, object]]) -> None:
        _write(self.path / "training.jsonl", "".join(f"{json.dumps(r)}\n" for r in records))

    def save_models(self, generator: Saveable, discriminator: Saveable) -> None:
        # The generator's folder comes last, because it marks training as finished.
        for name, model in ("discriminator", discriminator), ("generator", generator):
            folder, unfinished = self.path / name, self.path / f".{name}{_UNFINISHED}"
            for stale in folder, unfinished:
                shutil.rmtree(stale, ignore_errors=True)
            unfinished.mkdir()
            model.save(unfinished)
            if self._tokenizer:
                self._tokenizer.save(unfinished)
            unfinished.rename(folder)

    def trained(self) -> bool:
        # The models are large, and users delete them once a trial is over.
        return self.generator.is_dir() or "after" in self.evaluations()

    def add_time(self, task: str, seconds: float) -> None:
        manifest = self.manifest()
        manifest["seconds"][task] = round(manifest["seconds"].get(task, 0) + seconds, 2)
        self._write_json("manifest.json", manifest)

    def _samples(self, stage: str) -> Path:
        return self.path / "samples" / f"{stage}.txt"

    def _read_json(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            content = dict(json.loads(path.read_text("utf-8")))
        except (TypeError, ValueError) as error:
            raise BertganError(f"{path} is damaged ({error}). Choose another folder.") from None
        if "format" not in content:
            raise BertganError(f"{path} was not written by bertgan. Choose another folder.")
        if (found := content.pop("format")) != FORMAT:
            raise BertganError(
                f"{path} has format {found}, and this bertgan reads format {FORMAT}. Upgrade "
                "bertgan, or choose another folder."
            )
        return content

    def _write_json(self, name: str, content: Mapping[str, Any]) -> None:
        _write(self.path / name, json.dumps({"format": FORMAT, **content}, indent=2) + "\n")


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    unfinished = path.with_name(f".{path.name}{_UNFINISHED}")
    with unfinished.open("w", encoding="utf-8", newline="\n") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)
