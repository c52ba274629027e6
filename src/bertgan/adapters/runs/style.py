"""How a saved generator writes like its corpus: the lengths, and the sampling that suits it."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import Field

from bertgan.config.settings import Count
from bertgan.errors import BertganError
from bertgan.requests import Generate, Habits

_FILE = "sampling.json"


class Style(Habits):
    """The file ``sampling.json`` in a generator's folder."""

    #: How many of the corpus's sentences have each number of tokens.
    lengths: dict[Count, Annotated[int, Field(ge=1, le=10**8)]] = Field(default={})

    @classmethod
    def read(cls, folder: Path) -> "Style":
        """An empty one, if the folder has none."""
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

    def under(self, request: Generate) -> Generate:
        """The request, with what is remembered in place of the options that it leaves out."""
        given, remembered = request.given(), self.given()
        # A generator that remembers its sampler has learnt its corpus, and needs no help.
        remembered.setdefault("prose", False if "sampler" in remembered else None)
        stale = {"lengths"}
        if "sampler" in given and given["sampler"] != remembered.get("sampler"):
            stale |= {"steps", "burn_in_share"}
        if given.keys() & {"top_k", "top_p"}:  # which a remembered burn-in might ignore
            stale.add("burn_in_share")
        kept = {name: value for name, value in remembered.items() if name not in stale}
        return request.model_copy(update=kept | given)

    def lengths_after(self, taken: int, room: int) -> list[int]:
        """The number of tokens that each sentence has after its first ``taken``, if any."""
        left = {n - taken: count for n, count in sorted(self.lengths.items()) if n > taken}
        return [min(n, room) for n, count in left.items() for _ in range(count)]
