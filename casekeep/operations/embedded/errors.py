"""The error that operations raise."""


class CannotRun(Exception):
    """Something on this machine stops Casekeep. The message says what, and what to do about it."""
