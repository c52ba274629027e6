"""Generating, filling, answering and augmenting: with a loaded model, or in one call."""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from bertgan import requests
from bertgan.adapters.files.prompts import PromptTable, read_prompts
from bertgan.adapters.files.rows import Reading
from bertgan.adapters.files.tables import STDOUT
from bertgan.adapters.files.texts import as_string_list
from bertgan.api.keywords import with_options
from bertgan.config import configure
from bertgan.domain.filling import Fill
from bertgan.errors import BertganError
from bertgan.requests import SEED, Answer, Augment, Generate, Load
from bertgan.services import answer as answering
from bertgan.services import augment as augmenting
from bertgan.services.destination import require_safe_file
from bertgan.services.fill import fills
from bertgan.services.generate import generate_samples
from bertgan.services.loaded import FastestPrecision, LoadedModel

T = TypeVar("T")


class MaskedLM:
    """A model's weights and tokeniser, as :func:`load` returns them.

    Each call uses a new random seed, unless you give it a ``seed``. Several threads may share one
    model. It can be pickled, and is then loaded again from its files. Warnings go to the logger
    ``bertgan``.
    """

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded = loaded

    @with_options(Generate)
    def generate(self, count: int = 5, **options: Any) -> list[str]:
        """Write ``count`` new texts.

        A generator that a run saved has its own generation defaults: its corpus's lengths, and
        often the run's sampling options. Those replace the defaults here.

        :param sampler: The name of a sampling method, or a method of your own.
        :param guide: Steer towards a label of a Hugging Face classifier, as ``"CLASSIFIER:LABEL"``.
            This may also be a function that takes a list of texts and returns a score for each. A
            text's probability is multiplied by ``exp(strength * score)``.
        """
        request = Generate.of(options | {"count": count})
        return _collect(generate_samples(self._loaded, request), request.stream)

    @with_options(requests.Fill)
    def fill(self, texts: str | Iterable[str], count: int = 1, **options: Any) -> list[Fill]:
        """Fill the gaps of a text, or of each of several, in ``count`` different ways.

        On any model, ``[MASK]`` is a gap of one token and ``[MASK:3]`` a gap of three. With
        ``[MASK:1-3]`` the model chooses how many. If a text has fewer fills, a warning says so.
        """
        request = requests.Fill.of(options | {"count": count})
        return _collect(fills(self._loaded, _as_list(texts), request), request.stream)

    @with_options(Answer)
    def answer(
        self, prompts: str | Iterable[str], count: int = 1, **options: Any
    ) -> list[list[str]]:
        """Return a list of ``count`` different answers for each prompt, best first.

        The model must be the generator of a run that was trained on prompts and answers. If too
        few answers can be found, the list is shorter and a warning says so.

        :param guide: Prefer answers with a label of a Hugging Face classifier, as
            ``"CLASSIFIER:LABEL"``. This may also be a function that takes a list of answers and
            returns a score for each.
        """
        request = Answer.of(options | {"count": count})
        return answering.of_table(self._loaded, PromptTable(_as_list(prompts, "prompts")), request)

    @with_options(Augment)
    def augment(
        self,
        texts: Any,
        count: int = 1,
        *,
        column: str | int | None = None,
        label_column: str | int | None = None,
        **options: Any,
    ) -> Any:
        """Return a list of ``count`` variants of each text, which say the same in other words.

        A few words are replaced by synonyms. If too few fit, the list is shorter, or empty, and
        a warning says so. Names, numbers, negations, question words, links, placeholders, markup
        and emoji stay as they are.

        ``check`` may also be a function that takes a list of texts and returns a label for each.

        :param texts: A text, a list of texts, or a pandas or Polars frame. A frame gives a frame
            of the same kind, with a row for each variant and every other column copied.
        :param column: The frame's text column. The default is the only one, or ``text``.
        :param label_column: The frame's column of labels. Most variants then begin with their
            label's name, so use them only for training. Numbers and codes are not used.
        """
        request = Augment.of(options | {"count": count})
        if hasattr(type(texts), "columns"):
            text, label = ("" if name is None else str(name) for name in (column, label_column))
            return augmenting.of_frame(self._loaded, texts, Reading(text), label, request)
        if (column, label_column) != (None, None):
            raise BertganError(
                "Only a pandas or Polars frame has columns. Leave out column and label_column."
            )
        return augmenting.of_texts(self._loaded, _as_list(texts), request)

    def __repr__(self) -> str:
        model, backend = self._loaded.checkpoint, self._loaded.backend
        return (
            f"<MaskedLM {model.name!r}: {model.config.get('model_type')}, up to "
            f"{self._loaded.room} tokens, {self._loaded.config.backend} on {backend.device}, "
            f"{backend.precision}>"
        )

    def __deepcopy__(self, memo: object) -> "MaskedLM":
        return self  # the model is immutable

    def __reduce__(self) -> tuple[Any, ...]:
        folder, config = self._loaded.checkpoint.folder, self._loaded.config
        if not folder.is_dir():
            raise BertganError(
                "A model that was loaded from memory cannot be pickled. Save it with "
                "save_pretrained, and load that folder."
            )
        name = str(folder.resolve()) if Path(config.model).is_dir() else config.model
        return partial(load, **config.model_dump(include=set(Load.model_fields))), (name,)


@with_options(Load)
def load(model: str | Path | Any = None, *, tokenizer: Any = None, **options: Any) -> MaskedLM:
    """Load a language model, to generate, fill, answer or augment with many times.

    :param model: A Hugging Face name, a folder, or a transformers model in memory, which is
        copied as it is now. The default is ``google-bert/bert-base-uncased``.
    :param tokenizer: The transformers tokeniser of a model in memory.
    """
    if isinstance(model, str | Path | None):
        if tokenizer is not None:
            raise BertganError("A name or a folder has its own tokeniser. Leave out tokenizer.")
        return _load_eagerly(_lazy_model(model, options))
    if not all(hasattr(each, "save_pretrained") for each in (model, tokenizer)):
        raise BertganError(
            "Give a model's name or folder, or else a transformers model with its tokeniser, as "
            "in load(model, tokenizer=tokenizer)."
        )
    # Every backend loads from files, so a model in memory is saved to a temporary folder first.
    with TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        folder = Path(parent, type(model).__name__)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return _load_eagerly(_lazy_model(folder, options))


@with_options(Generate, Load)
def generate(count: int = 5, *, model: str | Path | None = None, **options: Any) -> list[str]:
    """Load a model, which is bert-base unless you name another, and write ``count`` new texts.

    The same call always gives the same texts, because ``seed`` is 9 unless you give another.
    To generate many times, :func:`load` the model once, and call :meth:`MaskedLM.generate`.
    """
    return MaskedLM(_lazy_model(model, options)).generate(count, **_request_options(options))


@with_options(requests.Fill, Load)
def fill(
    texts: str | Iterable[str], count: int = 1, *, model: str | Path | None = None, **options: Any
) -> list[Fill]:
    """Load a model, and fill each ``[MASK]`` of a text or of several, ``count`` times.

    The same call always gives the same fills, because ``seed`` is 9 unless you give another.
    To fill many times, :func:`load` the model once, and call :meth:`MaskedLM.fill`.
    """
    return MaskedLM(_lazy_model(model, options)).fill(texts, count, **_request_options(options))


@with_options(Answer, Load)
def answer(
    prompts: str | Iterable[str] | Path,
    count: int = 1,
    *,
    model: str | Path,
    reading: Reading | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> list[list[str]]:
    """Load a model that was trained to answer, and give ``count`` answers to each prompt.

    The same call always gives the same answers, because ``seed`` is 9 unless you give another.
    To answer many times, :func:`load` the model once, and call :meth:`MaskedLM.answer`.

    :param prompts: A prompt, a list of them, or the ``Path`` of a file. A blank line or row of a
        file gets an empty list.
    :param reading: How to read that file, as in ``Reading(column="question")``.
    :param out: A table to write too, with every column of the prompts and then ``answer``. Its
        suffix gives its format: CSV, TSV, JSON, JSON Lines or Parquet.
    """
    request = Answer.of(_request_options(options) | {"count": count})
    loaded = _lazy_model(model, options)
    if out is not None:
        guide = str(request.guide).rpartition(":")[0] or None
        file = prompts if isinstance(prompts, Path) else None
        require_safe_file(Path(out), {"input": file}, [model, request.discriminator, guide])
    if isinstance(prompts, Path):
        trained = loaded.answering.record.column if loaded.answering else ""
        table = read_prompts(prompts, reading or Reading(), trained)
    else:
        table = PromptTable(_as_list(prompts, "prompts"))
    return answering.of_table(loaded, table, request, None if out is None else Path(out))


@with_options(Augment, Load)
def augment(
    texts: Any,
    count: int = 1,
    *,
    column: str | int | None = None,
    label_column: str | int | None = None,
    model: str | Path | None = None,
    **options: Any,
) -> Any:
    """Load a model, and make ``count`` variants of each text, or of each row of a frame.

    Texts give a list of variants for each. A pandas or Polars frame gives a frame of the same kind.
    The same call always gives the same variants, because ``seed`` is 9 unless you give another.
    To augment many times, :func:`load` the model once, and call :meth:`MaskedLM.augment`.

    :param column: The frame's text column. The default is the only one, or ``text``.
    :param label_column: The frame's column of labels, as for :meth:`MaskedLM.augment`.
    """
    loaded = MaskedLM(_lazy_model(model, options))
    options = _request_options(options)
    return loaded.augment(texts, count, column=column, label_column=label_column, **options)


@with_options(Augment, Load)
def augment_file(
    file: str | Path,
    out: str | Path = STDOUT,
    count: int = 1,
    *,
    reading: Reading | None = None,
    label_column: str = "",
    test: str | Path | None = None,
    model: str | Path | None = None,
    **options: Any,
) -> augmenting.Written:
    """Write ``count`` variants of each row of a file to ``out``, with every other column kept.

    The variants are those of :meth:`MaskedLM.augment`, and ``seed`` is 9 unless you give another.

    :param out: Where to write, in the input's format. The default is standard output.
    :param reading: How to read the file, as in ``Reading(column="review")``.
    :param label_column: The column of labels, as for :meth:`MaskedLM.augment`.
    :param test: A file of other rows with the same columns. The result's ``test`` then gives a
        quick classifier's accuracy on them, with the variants and with as many copies.
    """
    request = Augment.of(_request_options(options) | {"count": count})
    loaded = _lazy_model(model, options)
    reading = reading or Reading()
    tested = None if test is None else Path(test)
    if Path(out) != STDOUT:
        require_safe_file(Path(out), {"input": Path(file), "test": tested}, [model, request.check])
    return augmenting.of_file(loaded, Path(file), reading, label_column, Path(out), tested, request)


def _lazy_model(model: str | Path | None, options: dict[str, Any]) -> LoadedModel:
    """Return a model that loads its parts on first use, so that a bad request fails quickly."""
    load_request = Load.of({name: options.get(name) for name in Load.model_fields})
    return FastestPrecision(
        configure(load_request.given(), {} if model is None else {"model": model})
    )


def _request_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that are not about loading the model, with a fixed default seed."""
    given = {k: v for k, v in options.items() if k not in Load.model_fields and v is not None}
    return {"seed": SEED} | given


def _load_eagerly(loaded: LoadedModel) -> MaskedLM:
    """Load every part now, so that any error is raised here and no later call waits."""
    if loaded.checkpoint.masked:
        _ = loaded.tokenizer.spelling
    for writing in filter(None, (loaded.answering, loaded.plain_writing)):
        _ = writing.template, writing.tokenizer.encode(["a"])
    _ = loaded.weights
    return MaskedLM(loaded)


def _collect(results: Iterable[T], stream: Callable[[T], Any] | None) -> list[T]:
    found = []
    for each in results:
        found.append(each)
        if stream:
            stream(each)
    return found


def _as_list(texts: str | Iterable[str], name: str = "texts") -> list[str]:
    return [texts] if isinstance(texts, str) else as_string_list(texts, name)
