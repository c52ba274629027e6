"""A masked language model that is loaded once and used many times."""

import secrets
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bertgan.adapters.files.texts import strings
from bertgan.adapters.progress import chosen, warn
from bertgan.domain.filling import Fill
from bertgan.domain.sampling.state import Method
from bertgan.errors import BertganError
from bertgan.ports import Progress
from bertgan.services.augment import shortfall, variant_lists
from bertgan.services.drawing.steering import Guide, Steering, Words
from bertgan.services.fill import fill_blocks
from bertgan.services.generate import sample_blocks
from bertgan.services.loaded import LoadedModel
from bertgan.services.options import configured


class MaskedLM:
    """A model's weights and tokeniser, as :func:`load` gives them.

    Each call draws afresh, unless you give it a ``seed``. Several threads may share one model.
    Warnings go to the logger ``bertgan``.
    """

    def __init__(self, loaded: LoadedModel) -> None:
        self._loaded = loaded

    def generate(
        self,
        count: int = 5,
        *,
        length: int | tuple[int, int] | None = None,
        lengths_from: Iterable[str] | None = None,
        prefix: str = "",
        spaced: bool = False,
        prose: bool | None = None,
        sampler: str | Method | None = None,
        steps: int | None = None,
        top_k: int | None = None,
        temperature: float | None = None,
        guide: Guide | None = None,
        discriminator: str | Path | None = None,
        candidates: int | None = None,
        strength: float | None = None,
        include: Words = (),
        exclude: Words = (),
        batch_size: int | None = None,
        seed: int | None = None,
        progress: bool | Progress = False,
    ) -> list[str]:
        """Write ``count`` new texts.

        A generator that a run saved remembers its corpus's lengths, and often the run's
        ``sampler``, ``steps``, ``top_k`` and ``temperature``. They replace the defaults here.

        :param length: How many new tokens a text has: a number, or the least and the greatest.
            The default is 16.
        :param lengths_from: Make the samples as long as these texts, in place of ``length``.
        :param prefix: The words that every sample begins with.
        :param spaced: Put a space around every punctuation mark, as in ``don ' t``.
        :param prose: Keep to sentences of words and plain punctuation, and draw again a text that
            reads like a list. This is the default, except for a generator that a run fine-tuned
            and for a method of your own.
        :param sampler: The name of a sampling method, which is ``sweep`` by default, or a method
            of your own.
        :param steps: How many times the model is run on each sample. By default the sampler
            chooses.
        :param top_k: Draw each token from this many of the likeliest, by default 100. Some
            samplers ignore it in their first steps.
        :param temperature: Below 1 gives safer text, and above 1 more varied text. Default: 1.
        :param guide: Steer towards a label of a Hugging Face classifier, as ``"CLASSIFIER:LABEL"``.
            Or a function that takes a list of texts and returns a number for each: a text that
            scores 1 more becomes e (2.7) times as likely.
        :param discriminator: Prefer the texts that this discriminator takes for real. Give its
            folder, or its run's.
        :param candidates: Draw this many texts for each one that is kept. The default is 8, or 6
            if a guide steers ``sweep`` or ``gibbs``. With those, 1 still steers, and is fastest.
        :param strength: Multiplies the scores of the guide and the discriminator. By default a
            function's count as they are, a classifier's steer firmly, and a discriminator keeps
            the best candidate.
        :param include: Words or phrases that every text must have. The model chooses where.
        :param exclude: Words or phrases that the model must not write, in any letter case.
        :param batch_size: How many samples to work on at once. By default it suits the device.
        :param seed: The same seed gives the same texts.
        :param progress: Show progress on standard error, or pass it to a function of a task's
            name, its work done and its work in all.
        """
        with chosen(progress) as show:
            blocks = sample_blocks(
                Steering(
                    self._loaded, guide, discriminator, candidates, strength, include, exclude
                ),
                show,
                count=count,
                length=length,
                lengths_from=lengths_from,
                prefix=prefix,
                spaced=spaced,
                prose=prose,
                sampler=sampler,
                steps=steps,
                top_k=top_k,
                temperature=temperature,
                batch_size=batch_size,
                seed=_or_fresh(seed),
            )
            return [sample for block in blocks for sample in block]

    def fill(
        self,
        texts: str | Iterable[str],
        count: int = 1,
        *,
        mask_share: float | None = None,
        words: Iterable[str] | None = None,
        min_log_prob: float | None = None,
        top_k: int = 20,
        temperature: float = 1.0,
        guide: Guide | None = None,
        discriminator: str | Path | None = None,
        candidates: int | None = None,
        strength: float | None = None,
        include: Words = (),
        exclude: Words = (),
        batch_size: int | None = None,
        seed: int | None = None,
        progress: bool | Progress = False,
    ) -> list[Fill]:
        """Fill the gaps of a text, or of each of several, ``count`` times.

        On any model, ``[MASK]`` is a gap of one token and ``[MASK:3]`` a gap of three. With
        ``[MASK:1-3]`` the model chooses how many.

        :param mask_share: Make the gaps at random, from this share of each text's words.
        :param words: The only words that may fill a gap.
        :param min_log_prob: Drop a fill if any new token's log-probability is below this, such
            as -6.

        The other arguments are those of :meth:`generate`.
        """
        with chosen(progress) as show:
            blocks = fill_blocks(
                Steering(
                    self._loaded, guide, discriminator, candidates, strength, include, exclude
                ),
                show,
                _listed(texts),
                count=count,
                mask_share=mask_share,
                words=words,
                min_log_prob=min_log_prob,
                top_k=top_k,
                temperature=temperature,
                batch_size=batch_size,
                seed=_or_fresh(seed),
            )
            return [each for block in blocks for each in block]

    def augment(
        self,
        texts: str | Iterable[str],
        count: int = 1,
        *,
        share: float = 0.15,
        keep: str | Iterable[str] = (),
        change: str | Iterable[str] = (),
        check: str | Path | None = None,
        top_k: int = 20,
        temperature: float = 1.0,
        batch_size: int | None = None,
        seed: int | None = None,
        progress: bool | Progress = False,
    ) -> list[list[str]]:
        """For each text, a list of ``count`` variants in which a few words are replaced.

        They differ from the text and from each other. If too few can be found, the list is
        shorter and a warning says so. Names, numbers, negations, links, placeholders, markup and
        emoji stay as they are.

        :param share: The share of a text's words to replace. At least one always is.
        :param keep: Further words or phrases that are never replaced.
        :param change: Let ``"names"``, ``"numbers"`` or ``"negations"`` be replaced too.
        :param check: The name or folder of a Hugging Face classifier. A variant is kept only if
            the classifier gives it the label that it gives the original text, and about as surely.

        The other arguments are those of :meth:`generate`.
        """
        with chosen(progress) as show:
            found = list(
                variant_lists(
                    self._loaded,
                    show,
                    _listed(texts),
                    count=count,
                    share=share,
                    keep=keep,
                    change=change,
                    check=check,
                    top_k=top_k,
                    temperature=temperature,
                    batch_size=batch_size,
                    seed=_or_fresh(seed),
                )
            )
        places = [f"texts[{number}]" for number in range(len(found))]
        for warning in shortfall(count, list(map(len, found)), places):
            warn(warning)
        return found


def load(
    model: str | Path | Any = None,
    *,
    tokenizer: Any = None,
    backend: str | None = None,
    device: str | None = None,
    precision: str | None = None,
) -> MaskedLM:
    """Load a masked language model, to generate, fill and augment with many times.

    :param model: A Hugging Face name, a folder, or a transformers model in memory, which is
        copied as it is now. The default is ``google-bert/bert-base-uncased``.
    :param tokenizer: The transformers tokeniser of a model in memory.
    :param backend: ``torch``, which is the default, or ``jax``.
    :param device: ``cpu``, ``cuda`` or ``cuda:N``. The default is a GPU if there is one.
    :param precision: ``float32``, ``bfloat16`` or, on a CPU, ``int8``. The default is bfloat16 on
        a GPU that has it.
    """
    where = {"backend": backend, "device": device, "precision": precision}
    if isinstance(model, str | Path | None):
        if tokenizer is not None:
            raise BertganError("A name or a folder has its own tokeniser. Leave out tokenizer.")
        return _whole(LoadedModel(configured(model=model, **where)))
    if not all(hasattr(each, "save_pretrained") for each in (model, tokenizer)):
        raise BertganError(
            "Give a model's name or folder, or else a transformers model with its tokeniser, as "
            "in load(model, tokenizer=tokenizer)."
        )
    # Every backend reads the same files, so they are the one way in.
    with TemporaryDirectory(ignore_cleanup_errors=True) as parent:
        folder = Path(parent, type(model).__name__)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return _whole(LoadedModel(configured(model=folder, **where)))


def _whole(loaded: LoadedModel) -> MaskedLM:
    """Load every part now, so that a fault shows here and no later call waits."""
    _ = loaded.tokenizer.spelling, loaded.sampler
    return MaskedLM(loaded)


def _or_fresh(seed: int | None) -> int:
    return secrets.randbits(32) if seed is None else seed


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else strings(texts, "texts")
