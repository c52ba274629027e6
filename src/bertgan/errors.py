"""The exceptions that callers need to catch, and how their messages name an option."""

from contextvars import ContextVar

ON_COMMAND_LINE = ContextVar("on_command_line", default=False)


def worded(python: str, command: str) -> str:
    """A part of a message, for those who called a function or for those who typed a command."""
    return command if ON_COMMAND_LINE.get() else python


class BertganError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""


class BadOption(BertganError):
    """Its arguments are the option's name and the rest of a sentence about its value."""

    def __str__(self) -> str:
        return " ".join(self.args)


class OutOfMemory(BertganError):
    """The device has no room for a model or a batch.

    A sampler or a causal model that raised it can be called again with fewer rows.
    """
