"""The one exception that callers need to catch."""


class BertganError(Exception):
    """Something that the user can put right. The message names the cause and the cure."""
