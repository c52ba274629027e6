"""Turns the options of a request into a command's flags."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from pydantic.fields import FieldInfo
from typer import Option

from bertgan.api.keywords import offered
from bertgan.errors import BadOption, BertganError
from bertgan.requests import Request

Command = Callable[..., None]

#: What a flag's value is called in the help. A name in a list may be repeated, and a switch has
#: its spellings in place of a name.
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
    """The command's ``**options`` are the flags that were given. The request checks their text."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        options = offered(*requests)
        added = {name: options[name] for name in FLAGS if name in options}

        @wraps(command)
        def run(**values: Any) -> None:
            try:
                command(**{k: v for k, v in values.items() if v is not None or k not in added})
            except BadOption as error:
                name, problem = error.args
                raise BertganError(f"--{name.replace('_', '-')} {problem}") from None

        own = [each.replace(kind=each.KEYWORD_ONLY) for each in own]
        parameters = [*own[:1], *(_flag(*each) for each in added.items()), *own[1:]]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    value, help = FLAGS[name], field.description or ""
    spellings = [*(["-n"] if name == "count" else []), f"--{name.replace('_', '-')}"]
    kind: Any
    if isinstance(value, list):
        kind, flag = list[str], Option(*spellings, metavar=value[0], help=f"{help} Repeatable.")
    elif value.startswith("--"):
        kind, flag = (
            bool,
            Option(value, help=help + " This is the default." * (field.default is True)),
        )
    else:
        usual = f" Default: {field.default}." if field.default and not field.default_factory else ""
        kind, flag = str, Option(*spellings, metavar=value, help=help + usual)
    annotation = Annotated[kind | None, flag]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
