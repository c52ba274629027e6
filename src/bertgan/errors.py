"""The exceptions that callers need to catch."""


class BertganError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""


class OutOfMemory(BertganError):
    """The device has no room for a model or a batch.

    A sampler or a causal model that raised it can be called again with fewer rows.
    """
