"""The one error of this package."""


class CannotRun(Exception):
    """Something on this machine stops Casekeep. The message says what, and what to do about it."""
