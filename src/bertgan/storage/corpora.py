"""Corpora: the thesis's two, the one that ships with the package, and users' files."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bertgan.errors import BertganError
from bertgan.storage.texts import read_texts

_URL = (
    "https://raw.githubusercontent.com/nyu-dl/bert-gen/"
    "795580ab7c51f0f6e3d02ae30014d8a343ea7d0a/data/"
)


@dataclass(frozen=True)
class _Published:
    file: str
    sha256: str
    #: Words that the thesis replaces.
    replacements: Mapping[str, str]


# Wang and Cho's (2019) excerpts of WikiText-103 (Merity et al., 2016) and of the Toronto
# BookCorpus (Zhu et al., 2015).
_PUBLISHED = {
    "wiki103": _Published(
        "wiki103.5k.txt",
        "09b319d15b4d897a4c1fe4e9d9cd186aa7ae58a225bf6b689383136192301322",
        {"@@UNKNOWN@@": "[UNK]"},
    ),
    "tbc": _Published(
        "tbc.5k.txt",
        "ee1bda42d7e63739eeb1399be3c09c10e85e3e7e52235c5e3b80046878fa546c",
        {"``": '"', "''": '"'},
    ),
}
_STARTER = Path(__file__).parents[1] / "data" / "starter.txt"


@dataclass(frozen=True)
class Corpus:
    """Sentences, and the file that they came from with its checksum."""

    sentences: list[str]
    path: Path
    sha256: str


def load_corpora(sources: Sequence[str]) -> dict[str, Corpus]:
    """Corpora by name. A source is ``wiki103``, ``tbc``, ``starter`` or ``NAME=FILE``."""
    corpora = {}
    for source in sources:
        name, _, file = source.partition("=")
        if name in corpora or name in ("", "self"):
            raise BertganError(f"The corpus {source!r} needs a name of its own, and not 'self'.")
        corpora[name] = _read(Path(file).expanduser() if file else _locate(name))
    return corpora


def anchored(source: str) -> str:
    """The source, such that it means the same from any working directory."""
    name, _, file = source.partition("=")
    return f"{name}={Path(file).expanduser().resolve()}" if file else source


def _read(path: Path) -> Corpus:
    sentences, sha256 = read_texts(path), _sha256(path)
    # Known by checksum, so that a published corpus scores the same under any name.
    for known in _PUBLISHED.values():
        if known.sha256 == sha256:
            sentences = [
                " ".join(known.replacements.get(word, word) for word in sentence.split())
                for sentence in sentences
            ]
    return Corpus(sentences, path, sha256)


def _locate(name: str) -> Path:
    if name == "starter":
        return _STARTER
    if name not in _PUBLISHED:
        raise BertganError(
            f"There is no corpus {name!r}. Use wiki103, tbc, starter, or NAME=FILE for your own."
        )
    known = _PUBLISHED[name]
    if not (folder := os.environ.get("BERTGAN_DATA_DIR")):
        return _download(known)
    path = Path(folder).expanduser() / known.file
    if not path.is_file() or _sha256(path) != known.sha256:
        problem = "has the wrong checksum" if path.is_file() else "does not exist"
        raise BertganError(
            f"{path} {problem}. Save {_URL}{known.file} there, or unset BERTGAN_DATA_DIR."
        )
    return path


def _download(known: _Published) -> Path:
    import pooch  # slow to import, and scoring local files has no use for it

    url = _URL + known.file
    try:
        return Path(pooch.retrieve(url, known.sha256, known.file, pooch.os_cache("bertgan")))
    except (OSError, ValueError) as error:
        reason = "its checksum is wrong" if isinstance(error, ValueError) else type(error).__name__
        raise BertganError(
            f"Could not download {url} ({reason}). Fetch it by other means, and set "
            "BERTGAN_DATA_DIR to the folder that holds it."
        ) from error


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
