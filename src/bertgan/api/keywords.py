"""Generating a function's keyword arguments and their documentation from request classes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pydantic.fields import FieldInfo

from bertgan.requests import HIDDEN, Request

Function = TypeVar("Function", bound=Callable[..., Any])


def public_options(*requests: type[Request]) -> dict[str, FieldInfo]:
    """Return the options that users may give, with a request's own before those it inherits."""
    return {
        name: request.model_fields[name]
        for request in requests
        for kind in request.__mro__
        for name in inspect.get_annotations(kind)
        if name in request.model_fields and request.model_fields[name].description
    }


def with_options(*requests: type[Request]) -> Callable[[Function], Function]:
    """Replace ``**options`` in a function's signature by the options of these requests.

    Each option that is not hidden also gets a ``:param:`` line in the docstring.
    """

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        options = public_options(*requests)
        *explicit, _ = signature.parameters.values()
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None if field.default_factory else field.default,
            )
            for name, field in options.items()
            if name not in signature.parameters
        ]
        signature = signature.replace(parameters=[*explicit, *keywords])

        @wraps(function)
        def checked(*arguments: Any, **given: Any) -> Any:
            signature.bind(*arguments, **given)  # raises TypeError for an unknown keyword
            return function(*arguments, **given)

        text = inspect.cleandoc(function.__doc__ or "")
        lines = [
            f":param {name}: {field.description}"
            for name, field in options.items()
            if field.description != HIDDEN and f":param {name}:" not in text
        ]
        checked.__doc__ = "\n".join([text if ":param" in text else f"{text}\n", *lines])
        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Function, checked)

    return decorate
