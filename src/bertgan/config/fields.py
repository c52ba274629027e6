"""The types of settings, and the base class of their sections."""

import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from bertgan.domain.sampling.methods import METHODS

#: The most steps that training may take, and the most sentences that it may batch in advance.
MOST_IN_TRAINING = 5_000_000

Count = Annotated[int, Field(ge=1, le=10**9)]
Length = Count | tuple[Count, Count]
Positive = Annotated[float, Field(gt=0)]
Beta = Annotated[float, Field(ge=0, lt=1)]
Order = Annotated[int, Field(ge=1, le=8)]
Name = Annotated[str, Field(min_length=1)]
#: Texts, or pairs of a prompt and an answer.
Listed = tuple[str | tuple[str, str], ...]
if TYPE_CHECKING:
    MethodName = str
else:
    MethodName = Literal[tuple(METHODS)]


class Section(BaseModel):
    """A group of settings. A method's group also says when that method is not in use."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @staticmethod
    def unused(config: Any) -> str:
        """Return why a trial with this ``Config`` ignores these settings, or else ``""``."""
        return ""


def ranged(others: str = "") -> WrapValidator:
    """Return a validator that reads ``8-20`` as a range. ``others`` ends its error message."""

    def check(length: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        if isinstance(length, str) and re.fullmatch(r"\d+-\d+", length):
            length = length.split("-")
        with suppress(ValidationError):
            length = validate(length)
            if not isinstance(length, tuple) or length[0] <= length[1]:
                return length
        raise ValueError(f"it should be a number from 1 up, or a range such as 8-20{others}")

    return WrapValidator(check)
