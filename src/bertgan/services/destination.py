"""Refusing an output that would replace an input, or a file that a model or a run relies on."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from bertgan.adapters.files.corpora import checksum
from bertgan.adapters.files.tables import require_other_file
from bertgan.adapters.runs.run_folder import RunFolder
from bertgan.adapters.runs.stored import settings_in
from bertgan.adapters.runs.study_folder import StudyFolder
from bertgan.errors import BertganError
from bertgan.paths import expand_user

# A new file of these kinds could change how a model loads, as a tokenizer.json does.
_MODEL_SUFFIXES = (".json", ".txt", ".model", ".safetensors")
_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")


def require_safe_file(
    out: Path, inputs: Mapping[str, Path | None], models: Iterable[object]
) -> None:
    """Refuse ``out`` if writing it would lose anything but an earlier output.

    ``inputs`` are the command's files by role, such as ``test``. ``models`` are its options that
    may name the folder of a model or a run.
    """
    for role, path in inputs.items():
        require_other_file(path, out := expand_user(out), role)
    folders = [expand_user(each).resolve() for each in models if isinstance(each, str | Path)]
    names = list(_link_chain(out))
    for name in names:
        if _is_model(name.parent) and (
            os.path.lexists(name) or name.suffix.lower() in _MODEL_SUFFIXES
        ):
            raise _overwrite_error(out, f"belongs to the model in {name.parent}")
    for folder in filter(_is_model, folders):
        if any(_is_same_file(out, file) for file in folder.iterdir()):
            raise _overwrite_error(out, f"belongs to the model in {folder}")
    ancestors = [folder for name in names for folder in name.parents[:2]]
    for run in _runs([*ancestors, *folders, *(folder.parent for folder in folders)]):
        run_files = filter(run.owns, run.path.glob("**/*"))
        if any(map(run.owns, names)) or any(_is_same_file(out, file) for file in run_files):
            raise _overwrite_error(out, f"belongs to the run in {run.path}")
        if _is_corpus(out, run):
            raise _overwrite_error(out, f"is a corpus or the test file of the run in {run.path}")
    for study in map(StudyFolder, ancestors):
        if _is_study(study.path) and any(map(study.owns, names)):
            raise _overwrite_error(out, f"belongs to the study in {study.path}")


def require_safe_folder(out: Path, subject: Path | None = None) -> None:
    """Refuse to write tables into a run or study folder, unless it is the report's ``subject``."""
    if out.resolve() != subject and (_is_run(out) or _is_study(out)):
        raise BertganError(
            f"{out} is a run or a study, and its own report would be replaced. Choose another "
            f"folder, such as {out / 'compared'}."
        )


def _overwrite_error(out: Path, reason: str) -> BertganError:
    return BertganError(f"{out} {reason}. Write the output to another file.")


def _link_chain(path: Path) -> Iterator[Path]:
    """Yield the absolute path, and then the target of each symbolic link in turn.

    A model in Hugging Face's cache is a folder of links, which ``resolve`` would skip over.
    """
    yield (path := path.parent.resolve() / path.name)
    if os.path.islink(path):  # noqa: PTH114
        yield from _link_chain(path.parent / path.readlink())


def _is_same_file(out: Path, file: Path) -> bool:
    with suppress(OSError):
        return out.resolve().samefile(file)
    return False


def _is_model(folder: Path) -> bool:
    configured = os.path.isfile(folder / "config.json")  # noqa: PTH113 (a name may be too long)
    return configured and any(any(folder.glob(pattern)) for pattern in _WEIGHTS)


def _is_run(folder: Path) -> bool:
    return all(os.path.isfile(folder / name) for name in ("manifest.json", "config.toml"))  # noqa: PTH113


def _is_study(folder: Path) -> bool:
    return any(map(_is_run, folder.glob("seed-*")))


def _runs(folders: list[Path]) -> Iterator[RunFolder]:
    """Yield the runs in these folders, and the earlier runs whose generators they started from."""
    seen = set[Path]()
    while folders:
        if (folder := folders.pop(0)) not in seen and _is_run(folder):
            seen.add(folder)
            yield (run := RunFolder(folder))
            with suppress(BertganError, KeyError):  # a damaged run's generator can still be used
                folders.append(Path(settings_in(run.config)["model"]).parent)


def _is_corpus(out: Path, run: RunFolder) -> bool:
    """Return whether the run read this file. A moved corpus is recognised by its checksum."""
    with suppress(BertganError, KeyError, OSError):
        settings = settings_in(run.config)
        sources = (
            *settings["data.corpora"],
            settings["data.test"],
            f"prompts={settings['gan.prompts']}",
        )
        files = {name: Path(file) for name, _, file in (each.partition("=") for each in sources)}
        if any(_is_same_file(out, file) for file in files.values()):
            return True
        corpora = run.manifest()["corpora"].items()
        moved = [each["sha256"] for name, each in corpora if not files.get(name, Path()).is_file()]
        return bool(moved) and checksum(out.resolve()) in moved
    return False
