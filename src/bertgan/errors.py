"""The exceptions that callers need to catch."""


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
