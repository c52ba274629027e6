"""The generation defaults that are saved with a generator: sample lengths and sampling options."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from bertgan.config.fields import Count
from bertgan.errors import BertganError
from bertgan.requests import Generate, GenerationDefaults

_FILE = "sampling.json"


class SavedDefaults(GenerationDefaults):
    """The contents of ``sampling.json``, which is like transformers' ``GenerationConfig``."""

    #: A histogram of the training corpus: the number of sentences of each length in tokens.
    lengths: dict[Count, Annotated[int, Field(ge=1, le=10**8)]] = Field(default={})

    @classmethod
    def read(cls, folder: Path) -> "SavedDefaults":
        """Read a model folder's defaults. They are empty if it has no ``sampling.json``."""
        if not (path := folder / _FILE).is_file():
            return cls()
        try:
            return cls.of(dict(json.loads(path.read_bytes())))
        except (BertganError, ValueError, TypeError, RecursionError) as error:
            raise BertganError(
                f"{path} is damaged ({str(error).rstrip('.')}). Mend it, or delete it to sample "
                "with the usual settings."
            ) from None

    def save(self, folder: Path) -> None:
        given = self.model_dump(exclude={"lengths"}, exclude_unset=True)
        given = {"lengths": dict(sorted(self.lengths.items())), **given}
        (folder / _FILE).write_text(json.dumps(given, indent=2) + "\n", "utf-8")

    def apply_to(self, request: Generate) -> Generate:
        """Return the request, with the saved defaults for the options that it leaves out."""
        given = request.given()
        saved = self.given()
        # A generator with a saved sampler was fine-tuned, and so needs no prose constraints.
        saved.setdefault("prose", False if "sampler" in saved else None)
        ignored = {"lengths"}
        if "sampler" in given and given["sampler"] != saved.get("sampler"):
            ignored |= {"steps", "burn_in_share"}
        if given.keys() & {"top_k", "top_p"}:  # a saved burn-in would ignore these options
            ignored.add("burn_in_share")
        kept = {name: value for name, value in saved.items() if name not in ignored}
        return request.model_copy(update=kept | given)

    def lengths_after(self, prefix_length: int, max_length: int) -> list[int]:
        """Return how many tokens follow the prefix in each corpus sentence longer than it."""
        left = {
            n - prefix_length: count
            for n, count in sorted(self.lengths.items())
            if n > prefix_length
        }
        return [min(n, max_length) for n, count in left.items() for _ in range(count)]
