"""Exceptions whose message is shown to the user."""


class SetupError(Exception):
    """A configuration or environment error, as opposed to an error in a media file."""


class UsageError(Exception):
    """Invalid command-line arguments."""


class ConflictError(Exception):
    """The stored state differs from what the request expected. Nothing was changed."""
