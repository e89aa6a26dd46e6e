"""The error for a user's own mistake."""


class InputError(ValueError):
    """Input that cannot be analysed. The command line prints the message with no traceback."""
