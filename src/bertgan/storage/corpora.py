"""Corpora: the thesis's two, the one that ships with the package, and users' files."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bertgan.errors import BertganError
from bertgan.storage.rows import Reading
from bertgan.storage.texts import STDIN, from_list, read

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
    path: Path | None
    sha256: str
    #: How many rows were read, kept, and dropped for each reason.
    rows: dict[str, int]


def load_corpora(sources: Sequence[str], reading: Reading | None = None) -> dict[str, Corpus]:
    """Corpora by name. A source is ``wiki103``, ``tbc``, ``starter``, ``FILE`` or ``NAME=FILE``."""
    corpora = {}
    for source in sources:
        name, file = _parts(source)
        if name in corpora or name in ("", "self"):
            raise BertganError(
                f"The corpus {source!r} needs a name of its own, and not 'self'. Write NAME=FILE."
            )
        corpora[name] = (
            read_corpus(Path(file).expanduser(), reading) if file else read_corpus(_locate(name))
        )
    return corpora


def of_texts(texts: Iterable[str], name: str, sentences: bool = False) -> Corpus:
    """A corpus of a caller's own strings."""
    found = from_list(texts, name, sentences)
    return Corpus(found.texts, None, _digest(found.texts), found.rows)


def anchored(source: str) -> str:
    """The source, such that it means the same from any working directory."""
    name, file = _parts(source)
    if Path(file) == STDIN:
        raise BertganError(
            "Standard input must be the only corpus: --corpus -, or else data.texts."
        )
    return f"{name}={Path(file).expanduser().resolve()}" if file else source


def _parts(source: str) -> tuple[str, str]:
    """A name, and a file unless the corpus is built in."""
    path = Path(source).expanduser()
    if source not in ("starter", *_PUBLISHED) and (path == STDIN or os.path.isfile(path)):  # noqa: PTH113
        return "input" if path == STDIN else path.stem.replace("=", "-"), source
    name, _, file = source.partition("=")
    return name, file


def read_corpus(path: Path, reading: Reading | None = None) -> Corpus:
    found = read(path, reading)
    sentences, sha256 = found.texts, _sha256(path) if path.is_file() else _digest(found.texts)
    # Known by checksum, so that a published corpus scores the same under any name.
    for known in _PUBLISHED.values():
        if known.sha256 == sha256:
            sentences = [
                " ".join(known.replacements.get(word, word) for word in sentence.split())
                for sentence in sentences
            ]
    return Corpus(sentences, path, sha256, found.rows)


def _locate(name: str) -> Path:
    if name == "starter":
        return _STARTER
    if name not in _PUBLISHED:
        raise BertganError(
            f"There is no corpus or file {name!r}. Use wiki103, tbc, starter, FILE or NAME=FILE."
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


def _digest(texts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()


def _sha256(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
