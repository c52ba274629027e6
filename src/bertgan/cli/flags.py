"""Generating a command's flags from request classes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from pydantic.fields import FieldInfo
from typer import Option

from bertgan.api.keywords import public_options
from bertgan.errors import BadOption, BertganError
from bertgan.requests import HIDDEN, Request

Command = Callable[..., None]

#: Maps each option to its metavar in the help. A metavar in a list marks a repeatable flag. A
#: boolean flag has its spellings in place of a metavar.
FLAGS: dict[str, str | list[str]] = {
    "count": "N",
    "length": "L|MIN-MAX",
    "max_length": "L",
    "prefix": "TEXT",
    "spaced": "--spaced",
    "prose": "--prose/--no-prose",
    "sampler": "NAME",
    "steps": "T",
    "top_k": "K",
    "top_p": "P",
    "temperature": "X",
    "mask_share": "X",
    "min_log_prob": "X",
    "share": "X",
    "keep": ["TEXT"],
    "change": ["KIND"],
    "check": "CLASSIFIER",
    "guide": "CLASSIFIER:LABEL",
    "discriminator": "DIR",
    "candidates": "N",
    "strength": "X",
    "include": ["WORD"],
    "exclude": ["WORD"],
    "judge": "MODEL",
    "embedder": "MODEL",
    "bleu_order": "N",
    "cased": "--cased/--no-cased",
    "tokens": "NAME",
    "equal_counts": "--equal-counts/--no-equal-counts",
    "equal_lengths": "--equal-lengths",
    "batch_size": "B",
    "seed": "N",
    "backend": "NAME",
    "device": "NAME",
    "precision": "NAME",
}


def flags(*requests: type[Request]) -> Callable[[Command], Command]:
    """Add a flag for each option of these requests.

    The command gets the flags that were given as ``**options``, and the request validates them.
    """

    def decorate(command: Command) -> Command:
        *explicit, _ = inspect.signature(command).parameters.values()
        options = public_options(*requests)
        added = {name: options[name] for name in FLAGS if name in options}

        @wraps(command)
        def run(**values: Any) -> None:
            try:
                command(**{k: v for k, v in values.items() if v is not None or k not in added})
            except BadOption as error:
                name, problem = error.args
                raise BertganError(f"--{name.replace('_', '-')} {problem}") from None

        explicit = [each.replace(kind=each.KEYWORD_ONLY) for each in explicit]
        parameters = [*explicit[:1], *(_flag(*each) for each in added.items()), *explicit[1:]]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    metavar = FLAGS[name]
    help = field.description or ""
    hidden = help == HIDDEN
    spellings = [*(["-n"] if name == "count" else []), f"--{name.replace('_', '-')}"]
    kind: Any
    if isinstance(metavar, list):
        kind = list[str]
        flag = Option(*spellings, metavar=metavar[0], help=f"{help} Repeatable.", hidden=hidden)
    elif metavar.startswith("--"):
        kind = bool
        default = " This is the default." if field.default is True else ""
        flag = Option(metavar, help=help + default, hidden=hidden)
    else:
        kind = str
        has_default = field.default and not field.default_factory
        default = f" Default: {field.default}." if has_default else ""
        flag = Option(*spellings, metavar=metavar, help=help + default, hidden=hidden)
    annotation = Annotated[kind | None, flag]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
