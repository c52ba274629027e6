"""How a saved generator writes like its corpus: the lengths, and the sampling that suits it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from bertgan.config.settings import Count, MethodName, Positive
from bertgan.errors import BertganError

_FILE = "sampling.json"


#: For a model that remembers nothing.
LENGTH = 16


class Style(BaseModel):
    """The file ``sampling.json`` in a generator's folder."""

    #: How many of the corpus's sentences have each number of tokens.
    lengths: dict[Count, Annotated[int, Field(ge=1, le=10**8)]] = {}
    sampler: MethodName | None = None
    steps: Count | None = None
    burn_in_share: Annotated[float, Field(ge=0, le=1)] | None = None
    top_k: Count | None = None
    temperature: Positive | None = None
    #: Whether ``generate`` keeps to prose. If this is left out, only where ``sampler`` is too.
    prose: bool | None = None

    @classmethod
    def of(cls, folder: Path) -> "Style":
        """An empty one, if the folder has none."""
        if not (path := folder / _FILE).is_file():
            return cls()
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            problem = error.errors()[0]
            where = ".".join(map(str, problem["loc"]))
            raise BertganError(
                f"{path} is damaged ({where}{where and ': '}{problem['msg']}). Mend it, or delete "
                "it to sample with the usual settings."
            ) from None

    def save(self, folder: Path) -> None:
        ordered = self.model_copy(update={"lengths": dict(sorted(self.lengths.items()))})
        text = ordered.model_dump_json(indent=2, exclude_none=True)
        (folder / _FILE).write_text(text + "\n", "utf-8")

    def under(self, options: dict[str, Any]) -> dict[str, Any]:
        """The caller's options, with these settings in place of those that were left out."""
        given = {k for k, v in options.items() if v is not None}
        remembered = self.model_dump(exclude={"lengths", "prose"}, exclude_none=True)
        if "sampler" in given and options["sampler"] != self.sampler:
            given |= {"steps", "burn_in_share"}
        if "top_k" in given:  # which a remembered burn-in might ignore
            given.add("burn_in_share")
        return options | {key: value for key, value in remembered.items() if key not in given}

    def lengths_after(self, taken: int, room: int) -> list[int]:
        """The number of tokens that each sentence has after its first ``taken``, if any."""
        left = {n - taken: count for n, count in sorted(self.lengths.items()) if n > taken}
        return [min(n, room) for n, count in left.items() for _ in range(count)]
