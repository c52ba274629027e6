"""Loading corpora: published ones, the one that ships with the package, and the user's files."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bertgan.adapters.files.pairs import Pair, has_capitals, listed_pairs, read_pairs
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.texts import STDIN, as_string_list, from_list, read
from bertgan.errors import BertganError, python_or_cli
from bertgan.paths import expand_user
from bertgan.thesis.text import REPLACED

_GITHUB = "https://raw.githubusercontent.com"
_BERT_GEN = f"{_GITHUB}/nyu-dl/bert-gen/795580ab7c51f0f6e3d02ae30014d8a343ea7d0a/data"
_TEXYGEN = f"{_GITHUB}/geek-ai/Texygen/3104e22ac75f3cc2070da2bf5e2da6d2bef149ad/data"
_E2E = f"{_GITHUB}/tuetschek/e2e-dataset/ab0d967dd5729ce455ef14ba9ffafc456a335264"


@dataclass(frozen=True)
class _Published:
    url: str
    #: The file's checksum, or ``None`` if only the commit in the URL pins its contents.
    sha256: str | None

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


# These are Wang and Cho's (2019) excerpts of WikiText-103 (Merity et al., 2016) and of the Toronto
# BookCorpus (Zhu et al., 2015).
_PUBLISHED = {
    "wiki103": _Published(
        f"{_BERT_GEN}/wiki103.5k.txt",
        "09b319d15b4d897a4c1fe4e9d9cd186aa7ae58a225bf6b689383136192301322",
    ),
    "tbc": _Published(
        f"{_BERT_GEN}/tbc.5k.txt",
        "ee1bda42d7e63739eeb1399be3c09c10e85e3e7e52235c5e3b80046878fa546c",
    ),
    # These are Texygen's (Zhu et al., 2018) selections of MS COCO's captions (Chen et al., 2015).
    "coco": _Published(
        f"{_TEXYGEN}/image_coco.txt",
        "2c0fd1f0f43aac6a9dc3926a535516ccf395de535e15ac1fd17cd569420736f5",
    ),
    "coco-test": _Published(
        f"{_TEXYGEN}/testdata/test_coco.txt",
        "72e25c9fb4d2cd43182ac602c92f6ffc377762147f9709572943b0b09174bcae",
    ),
    # These are the E2E challenge's records and descriptions (Novikova, Dušek and Rieser, 2017).
    "e2e": _Published(f"{_E2E}/trainset.csv", None),
    "e2e-dev": _Published(
        f"{_E2E}/devset.csv", "fc26b78cdb849c80545f513b223d1e051138b43882eeb79e3eb153e689c864f9"
    ),
    "e2e-test": _Published(
        f"{_E2E}/testset_w_refs.csv",
        "edc8db685e39bb9824d5bd70c18b1c9b0412d14b527aa960e2d1c8251ee15ccd",
    ),
}
# The E2E challenge defines its scores on lower case.
_UNCASED = ("e2e-dev", "e2e-test")
_BUILT_IN = ("starter", *_PUBLISHED)
_STARTER = Path(__file__).parents[2] / "data" / "starter.txt"


@dataclass(frozen=True)
class Corpus:
    """A corpus's sentences, with the path and checksum of the file that they came from."""

    sentences: list[str]
    path: Path | None
    sha256: str
    #: How many rows were read, kept, and dropped for each reason.
    rows: dict[str, int]
    #: The (prompt, answer) pairs, if the sentences are answers to prompts.
    pairs: Sequence[Pair] = ()

    @property
    def cased(self) -> bool:
        """Whether answers are scored against this corpus case-sensitively by default."""
        uncased = (_PUBLISHED[name].sha256 for name in _UNCASED)
        return self.sha256 not in uncased and has_capitals(self.pairs)


def load_corpora(
    sources: Sequence[str], reading: Reading | None = None, prompt_column: str = ""
) -> dict[str, Corpus]:
    """Load corpora and return them by name. A source is a built-in name, FILE or NAME=FILE."""
    corpora = {}
    for source in sources:
        name, file = _split_source(source)
        if name in corpora or name in ("", "self"):
            raise BertganError(
                f"The corpus {source!r} needs a name of its own, and not 'self'. Write NAME=FILE."
            )
        path = expand_user(file) if file else _locate(name)
        if prompt_column:
            pairs, rows = read_pairs(path, reading or Reading(), prompt_column)
            answers = [pair.answer for pair in pairs]
            sha256 = checksum(path) if path.is_file() else _digest(answers)
            corpora[name] = Corpus(answers, path, sha256, rows, pairs)
        else:
            corpora[name] = read_corpus(path, reading if file or path.suffix == ".csv" else None)
    return corpora


def of_texts(texts: Iterable[str], name: str, sentences: bool = False) -> Corpus:
    """Build a corpus from strings in memory."""
    found = from_list(texts, name, sentences)
    return Corpus(found.texts, None, _digest(found.texts), found.rows)


def of_pairs(rows: Sequence[Sequence[str]], name: str) -> Corpus:
    """Build a corpus from (prompt, answer) pairs in memory."""
    pairs = listed_pairs(rows, name)
    sha256 = _digest([json.dumps(pair[:2]) for pair in pairs])
    counts = {"read": len(pairs), "kept": len(pairs)}
    return Corpus([pair.answer for pair in pairs], None, sha256, counts, pairs)


def load_references(
    references: Mapping[str, Iterable[str] | Path] | Iterable[str] | Path | None,
) -> dict[str, Corpus]:
    """Load the ``references`` argument of the Python API as corpora, keyed by name.

    A list of texts is named ``reference``, and a ``Path`` is named by its file's stem.
    """
    if references is None or isinstance(references, str):
        return load_corpora([] if references is None else [references])
    if isinstance(references, Path):
        references = {_name(references): references}
    elif not isinstance(references, Mapping):
        texts = as_string_list(references, "references")
        if texts and set(texts) <= set(_BUILT_IN):
            raise BertganError(
                "A list of references holds the texts themselves. For a built-in corpus, give "
                f"its name alone: {texts[0]!r}."
            )
        references = {"reference": texts}
    if "self" in references:
        raise BertganError('Give the references a name other than "self", as in {"mine": texts}.')
    return {
        name: read_corpus(expand_user(texts)) if isinstance(texts, Path) else of_texts(texts, name)
        for name, texts in references.items()
    }


def anchored(source: str, called: str = "") -> str:
    """Return the source with an absolute path, so that it works from any working directory.

    If the source is a file and ``called`` is given, that becomes the corpus's name.
    """
    name, file = _split_source(source)
    if Path(file) == STDIN:
        raise BertganError(
            "Standard input cannot be one of several corpora. "
            + python_or_cli("Put the texts in data.texts.", "Give --corpus - alone.")
        )
    if os.path.exists(path := expand_user(file)) and path.is_fifo():  # noqa: PTH110
        raise BertganError(
            f"{file} is a pipe, and a run must be able to read its corpus again. Save it to a "
            f"file, or {python_or_cli('put its texts in data.texts', 'pipe it to --corpus -')}."
        )
    return f"{called or name}={path.resolve()}" if file else source


def _split_source(source: str) -> tuple[str, str]:
    """Return (name, file), where the file is empty for a built-in corpus.

    An existing file takes precedence over a built-in corpus of the same name.
    """
    path = expand_user(source)
    # Unlike Path's methods, these do not raise for a name that is too long.
    readable = path == STDIN or (os.path.exists(path) and not os.path.isdir(path))  # noqa: PTH110, PTH112
    if readable:
        return _name(path), source
    name, _, file = source.partition("=")
    return name, file


def _name(path: Path) -> str:
    return "input" if path == STDIN else path.stem.replace("=", "-")


def read_corpus(path: Path, reading: Reading | None = None) -> Corpus:
    """Read a corpus from a file, a pipe or standard input."""
    found = read(path, reading)
    sentences = found.texts
    sha256 = checksum(path) if path.is_file() else _digest(found.texts)
    # A published corpus is recognised by its checksum, so it scores the same under any file name.
    for name, words in REPLACED.items():
        if _PUBLISHED[name].sha256 == sha256:
            sentences = [" ".join(words.get(w, w) for w in each.split()) for each in sentences]
    return Corpus(sentences, path, sha256, found.rows)


def _locate(name: str) -> Path:
    if name == "starter":
        return _STARTER
    if name not in _PUBLISHED:
        raise BertganError(
            f"There is no corpus or file {name!r}. Use {', '.join(_BUILT_IN)}, FILE or NAME=FILE."
        )
    known = _PUBLISHED[name]
    if not (folder := os.environ.get("BERTGAN_DATA_DIR")):
        return _download(known)
    path = expand_user(folder) / known.file
    if not path.is_file() or known.sha256 not in (None, checksum(path)):
        problem = "has the wrong checksum" if path.is_file() else "does not exist"
        raise BertganError(f"{path} {problem}. Save {known.url} there, or unset BERTGAN_DATA_DIR.")
    return path


def _download(known: _Published) -> Path:
    import pooch  # pooch is slow to import, and only downloads need it

    url = known.url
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


def checksum(path: Path) -> str:
    """Return the file's SHA-256, as recorded in a run's manifest."""
    return hashlib.sha256(path.read_bytes()).hexdigest()
