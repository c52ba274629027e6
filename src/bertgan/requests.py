"""What a caller may ask of each job. Every option is declared here, with its default and its check.

Python's keywords, the commands' flags, their help and a generator's ``sampling.json`` all come from
these classes. An option that is ``None`` counts as not given. A field with no description is
internal, and gets no keyword or flag.
"""

import secrets
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    ValidationError,
    field_validator,
    model_validator,
)

from bertgan.config.automatic import ANSWER_CANDIDATES
from bertgan.config.fields import Count, Length, MethodName, Positive, ranged
from bertgan.domain.sampling.methods import METHODS
from bertgan.errors import BadOption, BertganError

#: The default seed of a call that loads its own model, so that its results are reproducible.
SEED = 9
#: An option with this description is accepted, but is left out of the help and docstrings.
HIDDEN = "(hidden)"
_TOP_K = "Sample each token from this many of the likeliest."
_EXCLUDE = "A word or phrase that the model must not write."

Share = Annotated[float, Field(gt=0, le=1)]
_one_or_many = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Words = Annotated[list[str], _one_or_many]
Texts = SkipValidation[Iterable[str] | Path]
#: A user's function that takes a list of texts and returns one value for each.
Function = Callable[[list[str]], Any]


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Validate the options, and raise ``BadOption`` for the first invalid one.

        >>> Generate.of({"top_k": np.int64(5), "steps": None}).given()
        {'top_k': 5}
        """
        given = {name: _to_python(value) for name, value in options.items() if value is not None}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            name, *_ = (problems := error.errors())[0]["loc"]
            reasons = (each["msg"] for each in problems if each["loc"][0] == name)
            reason = ", or ".join(dict.fromkeys(reasons)).replace("Input should", "it should")
            reason = reason.replace("Value error, ", "")
            raise BadOption(str(name), f"is {given[str(name)]!r:.80}: {reason}.") from None

    def given(self) -> dict[str, Any]:
        """Return the options that were set explicitly."""
        return {name: value for name, value in self if name in self.model_fields_set}


def _to_python(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


class DeviceOptions(Request):
    """The backend and the device. They are validated as the settings of the same names."""

    backend: str = option(
        "torch", "The library that runs the model: torch, jax, or a backend from another package."
    )
    device: str = option("auto", "Where to run: cpu, cuda, cuda:N, or auto for a GPU if any.")


class Load(DeviceOptions):
    precision: str = option(
        "auto",
        "The number format: float32, bfloat16 or, on a CPU, int8. With auto it is bfloat16 where "
        "the GPU or CPU makes that much faster, and otherwise float32.",
    )


class SamplingOptions(Request):
    """The options for sampling a token from the model's distribution."""

    top_k: Count = option(20, _TOP_K)
    temperature: Positive = option(1.0, "Below 1 gives safer text, and above 1 more varied text.")


class ProgressOptions(Request):
    progress: bool | Callable[[str, int, int], None] | None = option(
        None,
        "Whether to show progress on standard error. By default only a long call does. This may "
        "also be a function, which is called as progress(task, done, total).",
    )


class BatchOptions(ProgressOptions):
    batch_size: Count | Literal["auto"] = option(
        "auto", "How many texts to process at once. With auto it is chosen to fit in memory."
    )
    seed: int = Field(
        default_factory=lambda: secrets.randbits(32),
        description="The same seed gives the same texts. A command uses 9 unless told otherwise.",
        ge=0,
        lt=2**32,
    )


class SteeringOptions(BatchOptions):
    guide: str | Path | Function | None = option(
        None, "Steer towards a label of a Hugging Face classifier, given as CLASSIFIER:LABEL."
    )
    discriminator: str | Path | None = option(
        None,
        "Prefer the texts that a discriminator rates as real. Give its folder, or its run's "
        "folder.",
    )
    candidates: Annotated[int, Field(ge=1, le=1000)] | None = option(
        None,
        "How many texts to sample for each one that is kept. The default is 8, or 6 with a guide "
        "and the sampler sweep or gibbs. Only in that case is 1 allowed: it still steers, by "
        "Metropolis-Hastings, and is fastest.",
    )
    strength: Annotated[float, Field(gt=0, le=1e6)] | None = option(
        None,
        "The weight of the guide's or the discriminator's score. Higher values give less variety. "
        "By default a guide steers firmly, and a discriminator keeps the best candidate.",
    )
    include: Words = option((), "A word or phrase that every text must have.")
    exclude: Words = option((), _EXCLUDE)
    stream: Callable[[Any], Any] | None = option(
        None, "A function, such as print, to call with each result as soon as it is ready."
    )

    @model_validator(mode="after")
    def _check_scorer(self) -> Self:
        no_scorer = self.guide is None and self.discriminator is None
        if no_scorer and (self.candidates or self.strength not in (None, 1)):
            raise BertganError(
                "The candidates and the strength need something to judge the texts. Give a guide "
                "or a discriminator too."
            )
        return self


class GenerationDefaults(SamplingOptions):
    """The options of ``generate`` that a generator's ``sampling.json`` may set defaults for."""

    sampler: MethodName = "sweep"
    steps: Count | None = option(
        None, "The number of forward passes for each sample. The default depends on the sampler."
    )
    burn_in_share: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Count = option(100, f"{_TOP_K} Some samplers ignore it in their first steps.")
    top_p: Share = option(
        1.0,
        "Nucleus sampling: among the top k tokens, keep the smallest set that has this fraction "
        "of their probability.",
    )
    prose: bool | None = option(
        None,
        "Allow only words and plain punctuation, and resample any text that reads like a list "
        "rather than a sentence. This is the default, except for a generator that a run "
        "fine-tuned.",
    )


class Generate(SteeringOptions, GenerationDefaults):
    count: Count = option(5, "How many texts to write.")
    length: Annotated[Length | None, ranged()] = option(
        None, "How many new tokens a text has: a number, or a range such as 6-12. Default: 16."
    )
    lengths_from: Texts | None = option(None, "Make the samples as long as these texts.")
    prefix: str = option("", "The words that every sample begins with.")
    spaced: bool = option(False, "Put a space around every punctuation mark, as in: don ' t.")
    sampler: Any = option("sweep", f"The sampling method: {', '.join(METHODS)}.")
    special_tokens: bool = False

    @field_validator("sampler")
    @classmethod
    def _check_sampler(cls, sampler: Any) -> Any:
        if isinstance(sampler, str) and sampler not in METHODS:
            raise ValueError(f"it should be one of {', '.join(METHODS)}")
        return sampler

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if self.length and self.lengths_from is not None:
            raise BertganError("Give a length or the texts to take lengths from, not both.")
        return self


class Fill(SteeringOptions, SamplingOptions):
    count: Count = option(1, "How many different fills to make of each text.")
    mask_share: Share | None = option(
        None,
        "Make the gaps at random, from this share of each text's words. For training data, use "
        "augment instead.",
    )
    words: Texts | None = option(None, "The only words that may fill a gap.")
    min_log_prob: Annotated[float, Field(le=0, allow_inf_nan=True)] | None = option(
        None, "Drop a fill if any new token's log-probability is below this, such as -6."
    )


class Answer(BatchOptions):
    count: int = option(1, "How many different answers to give to each prompt.", ge=1, le=100)
    temperature: Positive | None = option(
        None,
        "Sample answers at this temperature, instead of using beam search. Below 1 gives safer "
        "answers, and above 1 more varied ones.",
    )
    top_k: Count = option(
        100, "With a temperature, sample each token from this many of the likeliest."
    )
    max_length: Count | None = option(
        None,
        "The maximum number of tokens in an answer. A truncated answer ends in [...]. The default "
        "is about 1.5 times the longest training answer.",
    )
    guide: str | Path | Function | None = option(
        None, "Prefer answers with a label of a Hugging Face classifier, given as CLASSIFIER:LABEL."
    )
    discriminator: str | Path | None = option(
        None,
        "Prefer the answers that a discriminator rates as right for their prompt. Give its "
        "folder, or its run's folder.",
    )
    candidates: Annotated[int, Field(ge=1, le=100)] | None = option(
        None,
        "How many answers to choose among: the number of beams or, with a temperature, the number "
        "of samples for each answer. Default: 5 beams or 1 sample, or "
        f"{ANSWER_CANDIDATES} with a guide or a discriminator.",
    )
    strength: Annotated[float, Field(gt=0, le=1e6)] = option(
        1.0,
        "The weight of a guide's or a discriminator's score, relative to an answer's likelihood.",
    )
    # This option exists only to be refused with advice.
    include: Words = option((), HIDDEN)
    exclude: Words = option((), _EXCLUDE)
    stream: Callable[[Any], Any] | None = option(
        None, "A function, such as print, to call with each prompt's answers when they are ready."
    )

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        has_scorer = self.guide is not None or self.discriminator is not None
        given = self.given()
        if self.include:
            raise BadOption("include", "does not work with answers. Put the word in the prompt.")
        if "top_k" in given and not self.temperature:
            raise BadOption("top_k", "is for answers that are drawn. Give a temperature too.")
        if "strength" in given and not has_scorer:
            raise BadOption("strength", "needs a guide or a discriminator. Give one too.")
        if has_scorer and self.candidates == 1:
            raise BadOption("candidates", "is 1, which leaves nothing to choose from. Give more.")
        return self


class Augment(BatchOptions, SamplingOptions):
    count: int = option(
        1, "The most variants to make of each text. Fewer are made if few fit.", ge=1, le=10_000
    )
    share: Share = option(
        0.1,
        "The share of a text's words to change, if that many can be. At least one changes.",
    )
    keep: Words = option((), "A word or phrase that is never changed.")
    exclude: Words = option((), _EXCLUDE)
    change: Annotated[
        list[Literal["names", "numbers", "negations", "questions", "meaning"]], _one_or_many
    ] = option(
        (),
        "What else may change: names, numbers, negations, questions (question words) or meaning. "
        "With meaning, the model chooses any word that fits, even an opposite.",
    )
    top_k: Count = option(
        5, "Where the model chooses a word, draw it from this many of the likeliest."
    )
    check: str | Path | Function | None = option(
        None,
        "Keep a variant only if this Hugging Face classifier gives it the same label as its "
        "source, with about the same confidence.",
    )


class Score(ProgressOptions, DeviceOptions):
    """The options of ``score``. Those that are also trial settings are validated as settings."""

    training: Texts | None = option(
        None, "The text that the model was trained on, to measure how much the samples copy it."
    )
    judge: str | Path = option(
        "none",
        "The language model that measures perplexity, such as openai-community/gpt2 or "
        "fairseq:PATH.",
    )
    embedder: str | Path = option(
        "none",
        "The model that turns texts into vectors for MAUVE and the Fréchet distance, such as "
        "distilbert/distilbert-base-uncased.",
    )
    bleu_order: Annotated[
        int | list[int],
        BeforeValidator(lambda n: n.replace(",", " ").split() if isinstance(n, str) else n),
    ] = option(4, "The longest n-gram that BLEU counts, or several, such as 2,3,4,5.")
    cased: bool = option(
        False,
        "Make the n-gram scores and the embedder case-sensitive. The scores of answers are "
        "case-sensitive by default if the references have capitals.",
    )
    tokens: str = option(
        "auto",
        "How to split text into tokens: punctuation (at white space and around each mark), "
        "characters, treebank (as the Texygen benchmark does) or space (at white space only, with "
        "the judge reading lower case). With auto it is punctuation, or characters if the text has "
        "no spaces.",
    )
    metrics: list[Any] = option((), "Your own metrics.")


class Compare(Score):
    equal_counts: bool = option(
        True,
        "Score only as many samples of each set as the smallest has, since diversity scores depend "
        "on the number of samples.",
    )
    equal_lengths: bool = option(False, "Also truncate the sets' samples to matching lengths.")
