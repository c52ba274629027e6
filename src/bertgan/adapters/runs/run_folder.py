"""The run folder: the TrialStore port on disk."""

import re
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tomli_w
from filelock import FileLock, Timeout

from bertgan.adapters.files import outputs
from bertgan.adapters.files.files import (
    FORMAT,
    RESTORE,
    discard_unfinished,
    occupied,
    read_json,
    read_with_format,
    remove,
    replacing,
    write_json,
    write_text,
)
from bertgan.adapters.huggingface.cards import CARD
from bertgan.adapters.runs import migrate
from bertgan.adapters.runs.lines import Lines
from bertgan.adapters.runs.training_log import TrainingLog
from bertgan.domain.display import as_line, from_line
from bertgan.errors import BertganError
from bertgan.ports.metric import Evaluation
from bertgan.ports.store import Saveable

_LOCK = ".lock"
_SEEN = ".trained-on"
_PROMPTS = "samples/prompts.json"
_COMPARISON = "comparison.json"
_CANDIDATES = ("generator-before", "generator-control", "generator-after")
_MODELS = ("discriminator", "generator", *_CANDIDATES)
# This matches every path that a run may write, except the files inside its models' folders.
_RUN_FILES = re.compile(
    r"config\.toml|(manifest|results|errors|comparison)\.json|(training|critic|gan|control)\.jsonl"
    r"|(snapshot|critic|gan|control)\.npz|generator(-(before|control|after))?|discriminator"
    r"|\.lock|\.trained-on|samples(/prompts\.json)?|tensorboard(/\w+(/events\..*)?)?"
    r"|samples/(real|copy|baseline|before|control|after|fakes|selected)(@[\d.e+-]+)?\.txt"
)
# The manifest's keys that describe the machine, which may change when a run is resumed.
_MACHINE_KEYS = ("versions", "device", "precision", "training_precision")


class RunFolder(TrainingLog):
    """A trial's files. Logs and samples are appended to, and the others are replaced atomically."""

    def __init__(
        self, path: Path, generator: Sequence[Saveable] = (), discriminator: Sequence[Saveable] = ()
    ) -> None:
        """The last two are what is saved beside each model's weights, such as its tokeniser."""
        super().__init__(path / "training.jsonl", path / "snapshot.npz")
        self.path = path
        self.config = path / "config.toml"
        self.generator = path / "generator"
        self.discriminator = path / "discriminator"
        self.critic = TrainingLog(path / "critic.jsonl", path / "critic.npz")
        self._logs = {
            candidate: TrainingLog(path / f"{name}.jsonl", path / f"{name}.npz")
            for candidate, name in (("after", "gan"), ("control", "control"))
        }
        self._saved_with = {"discriminator": discriminator, "generator": generator}

    def holds_run(self) -> bool:
        """Return whether a run was begun here. A folder that holds anything else is refused."""
        if not occupied(self.path):
            return False
        names = {path.name for path in self.path.glob("[!.]*")}
        if "manifest.json" not in names:
            raise BertganError(
                f"{self.path} exists and is not a run: it has no manifest.json. Choose another "
                "folder, or restore that file if it was deleted."
            )
        self.manifest()  # refuses another program's file, or a later format
        if names == {"manifest.json"}:  # stopped between its first two writes
            return False
        if self.config.name not in names:
            raise BertganError(
                f"{self.config} is missing, so the run's settings are unknown. {RESTORE}"
            )
        return True

    def owns(self, file: Path) -> bool:
        """Return whether the path is one of the run's files, which need not exist yet."""
        name = file.relative_to(self.path).as_posix() if file.is_relative_to(self.path) else ""
        return bool(_RUN_FILES.fullmatch(name)) or outputs.is_output(self.path, file)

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
            discard_unfinished(self.path)
            yield

    def begin(self, settings: Mapping[str, Any], manifest: Mapping[str, Any]) -> None:
        """Write the manifest and the settings of a new run."""
        write_json(self.path / "manifest.json", {**manifest, "seconds": {}})
        self.write_settings(settings)

    def write_settings(self, settings: Mapping[str, Any]) -> None:
        """Store every setting, in sections."""
        write_text(self.config, tomli_w.dumps({"format": FORMAT, **settings}))

    def go_on(self, manifest: Mapping[str, Any]) -> None:
        """Record the machine on which a stopped run is resumed, and its models' current paths."""
        old = self.manifest()
        new = old | {key: manifest[key] for key in _MACHINE_KEYS}
        new["models"] = old["models"] | manifest["models"]
        if any(old.get(key, new[key]) != new[key] for key in _MACHINE_KEYS):
            previous = {key: old[key] for key in (*_MACHINE_KEYS, "seconds") if key in old}
            new["earlier"] = [*old.get("earlier", ()), previous]
        # The manifest is always rewritten, so that it has the current format before samples are
        # added.
        write_json(self.path / "manifest.json", new)

    def manifest(self) -> dict[str, Any]:
        return migrate.manifest(*read_with_format(self.path / "manifest.json"), self.path)

    def seen(self) -> set[str]:
        """Return the hashes of the texts that this run or its predecessors may have trained on."""
        return {line.decode().strip() for line in Lines(self.path / _SEEN).read()}

    def record_seen(self, fingerprints: Iterable[str]) -> None:
        write_text(self.path / _SEEN, "".join(f"{each}\n" for each in sorted(fingerprints)))

    def logs(self) -> list[TrainingLog]:
        return [self, self.critic, *self._logs.values()]

    def prompts(self) -> dict[str, list[str]]:
        """Map each prompt, in order, to its references. It is empty unless samples are answers."""
        if not self.manifest().get("prompts"):
            return {}
        cure = "Delete results.json, and the run's command makes it again."
        return dict(read_json(self.path / _PROMPTS, cure)["references"])

    def record_prompts(self, references: Mapping[str, Sequence[str]]) -> None:
        write_json(self.path / _PROMPTS, {"references": references})
        self._update_manifest({"prompts": len(references)})

    def samples_file(self, stage: str) -> Path:
        return self.path / "samples" / f"{stage}.txt"

    def samples(self, stage: str) -> list[str]:
        path = self.samples_file(stage)
        try:
            lines = [line.decode().rstrip("\r\n") for line in Lines(path).read()]
        except UnicodeDecodeError:
            raise BertganError(f"{path} is damaged: it is not UTF-8 text. {RESTORE}") from None
        begun = (self.path / "manifest.json").is_file()
        literal = self.manifest().get("literal_samples", ()) if begun else ()
        return [line if line in literal else from_line(line) for line in lines]

    def add_samples(self, stage: str, samples: Sequence[str]) -> None:
        lines = Lines(self.samples_file(stage))
        lines.add(map(as_line, samples))
        lines.flush()

    def evaluations(self) -> dict[str, Evaluation]:
        stages = self._stages("results.json", "it")
        return {stage: Evaluation(**fields) for stage, fields in stages.items()}

    def errors(self) -> dict[str, dict[str, float]]:
        """Return each stage's standard errors over its samples."""
        return self._stages("errors.json", "it and results.json")

    def finished(self) -> bool:
        return "after" in self.evaluations()

    def add_evaluation(
        self, stage: str, evaluation: Evaluation, errors: Mapping[str, float]
    ) -> None:
        write_json(self.path / "errors.json", {"stages": self.errors() | {stage: errors}})
        self._write_evaluations(self.evaluations() | {stage: evaluation})

    def save_models(self, generator: Saveable, discriminator: Saveable | None) -> None:
        Lines(self.log).flush()
        # Training again, perhaps on another device, need not give the same generator.
        contested = ["before"] if "generator-before" in self.manifest().get("saved", ()) else []
        self._delete_stages("after", "control", "fakes", "selected", *contested)
        for name in "discriminator", *_CANDIDATES:
            self._delete_model(name)
        for log in self.critic, *self._logs.values():
            log.drop_snapshot()
        self._update_manifest({"steps": len(Lines(self.log).read())})
        # The generator's folder comes last, because it marks training as finished.
        for name, model in ("discriminator", discriminator), ("generator", generator):
            if model:
                self._save(name, model)
        self.drop_snapshot()

    def save_critic(self, discriminator: Saveable) -> None:
        Lines(self.critic.log).flush()
        self._delete_stages("selected")
        self._update_manifest({"critic_steps": len(self.critic.training())})
        self._save("discriminator", discriminator)
        self.critic.drop_snapshot()

    def log_of(self, candidate: str) -> TrainingLog:
        return self._logs[candidate]

    def candidate(self, name: str) -> Path:
        return self.path / f"generator-{name}"

    def has_candidate(self, candidate: str) -> bool:
        return self.candidate(candidate).is_dir()

    def copy_generator(self, candidate: str) -> None:
        self._copy_model(self.generator.name, self.candidate(candidate).name)

    def save_candidate(
        self, candidate: str, generator: Saveable, discriminator: Saveable | None
    ) -> None:
        Lines((log := self._logs[candidate]).log).flush()
        self._delete_stages(candidate)
        self._update_manifest({f"{log.log.stem}_steps": len(log.training())})
        if discriminator:
            self._save("discriminator", discriminator)
        self._save(self.candidate(candidate).name, generator)
        log.drop_snapshot()

    def conclude(self, comparison: Mapping[str, Any]) -> None:
        write_json(self.path / _COMPARISON, comparison)
        self._copy_model(self.candidate(comparison["kept"]).name, self.generator.name)

    def comparison(self) -> dict[str, Any]:
        """Return how the preset ``gan``'s models compared. It is empty in any other run."""
        if "control" not in self.evaluations():
            return {}
        cure = "Delete results.json, and the run's command makes it again."
        return {k: v for k, v in read_json(self.path / _COMPARISON, cure).items() if k != "format"}

    def saved_models(self) -> list[Path]:
        return [
            self.path / name for name in _MODELS if (self.path / name / "config.json").is_file()
        ]

    def write_card(self, folder: Path, text: str) -> None:
        """Write a model's card, unless the user has put a file in its place."""
        if not (folder / CARD).exists() or self._has_own_card(folder):
            cards = self.manifest().get("cards", {})
            self._update_manifest({"cards": cards | {folder.name: zlib.crc32(text.encode())}})
            write_text(folder / CARD, text)

    def has_critic(self) -> bool:
        return self.discriminator.is_dir() or "selected" in self.evaluations()

    def trained(self) -> bool:
        # The models are large, and users delete them once a trial is over.
        return self.generator.is_dir() or self.finished()

    def tidy(self, keep_models: bool) -> None:
        """Delete what a finished trial no longer needs."""
        for log in self, self.critic, *self._logs.values():
            log.drop_snapshot()
        for name in () if keep_models else _MODELS:
            self._delete_model(name)

    def add_time(self, task: str, seconds: float) -> None:
        manifest = self.manifest()
        manifest["seconds"][task] = round(manifest["seconds"].get(task, 0) + seconds, 2)
        write_json(self.path / "manifest.json", manifest)

    def _stages(self, name: str, to_delete: str) -> dict[str, Any]:
        cure = f"Delete {to_delete}, and the run's command scores the samples again."
        path = self.path / name
        return dict(read_json(path, cure)["stages"]) if path.exists() else {}

    def _write_evaluations(self, stages: Mapping[str, Evaluation]) -> None:
        content = {stage: asdict(evaluation) for stage, evaluation in stages.items()}
        write_json(self.path / "results.json", {"stages": content})

    def _save(self, name: str, model: Saveable) -> None:
        with self._new_model(name) as unfinished:
            for each in model, *self._saved_with[name.partition("-")[0]]:
                each.save(unfinished)

    def _copy_model(self, source: str, name: str) -> None:
        files = self.manifest()["saved"][source]
        if not (self.path / name).is_dir():
            with self._new_model(name) as unfinished:
                for file in files:
                    shutil.copyfile(self.path / source / file, unfinished / file)
            return
        for file in files:  # the folder stays, since it may hold files of the user's own
            with replacing(self.path / name / file) as unfinished:
                shutil.copyfile(self.path / source / file, unfinished)
        self._update_manifest({"saved": self.manifest()["saved"] | {name: files}})

    @contextmanager
    def _new_model(self, name: str) -> Iterator[Path]:
        """Yield a new folder, which replaces any old model once it is whole."""
        with replacing(self.path / name) as unfinished:
            unfinished.mkdir()
            yield unfinished
            # The sizes later reveal whether one of a model's files is missing or truncated.
            sizes = {file.name: file.stat().st_size for file in sorted(unfinished.iterdir())}
            self._delete_model(name)
            self._update_manifest({"saved": self.manifest().get("saved", {}) | {name: sizes}})

    def _has_own_card(self, folder: Path) -> bool:
        written = self.manifest().get("cards", {}).get(folder.name)
        return (folder / CARD).is_file() and zlib.crc32((folder / CARD).read_bytes()) == written

    def _delete_model(self, name: str) -> None:
        """Delete a saved model, but no file that the user has put beside it."""
        folder = self.path / name
        saved = self.manifest().get("saved", {}).get(name, ())
        for path in [path for path in folder.glob("*") if path.name in saved]:
            remove(path)
        if self._has_own_card(folder):
            remove(folder / CARD)
        with suppress(OSError):
            folder.rmdir()

    def _delete_stages(self, *models: str) -> None:
        """Delete these stages' samples and scores, at every temperature."""
        stages = self.evaluations()
        kept = {stage: each for stage, each in stages.items() if not stage.startswith(models)}
        if len(kept) < len(stages):
            self._write_evaluations(kept)
        ours = re.compile(rf"({'|'.join(models)})(@[\d.e+-]+)?\.txt")
        for path in [path for path in self.path.glob("samples/*") if ours.fullmatch(path.name)]:
            remove(path)
        if (self.path / outputs.PAGE).exists():
            migrate.register_old_report(self.path)
            outputs.write_outputs(self.path, {outputs.PAGE: None})

    def _update_manifest(self, facts: Mapping[str, Any]) -> None:
        write_json(self.path / "manifest.json", self.manifest() | dict(facts))
