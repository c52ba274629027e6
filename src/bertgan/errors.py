"""The exceptions that callers can catch, and a helper for naming options in their messages."""

from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


def python_or_cli(python: str, command: str) -> str:
    """Return ``command`` when running as a command, and ``python`` when called from Python.

    >>> python_or_cli("max_length", "--max-length")
    'max_length'
    """
    return command if ON_COMMAND_LINE.get() else python


class BertganError(Exception):
    """An error that the user can fix. The message gives the cause and says what to do."""


class BadOption(BertganError):
    """An invalid option. The arguments are its name and the rest of the error's sentence."""

    def __str__(self) -> str:
        return " ".join(self.args)


class OutOfMemory(BertganError):
    """The device has no room for a model or a batch.

    A sampler or a causal model that raised it can be called again with fewer rows.
    """
