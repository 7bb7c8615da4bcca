"""Exponential back-off, for everything that is tried again after a failure."""

from datetime import timedelta


def backoff(retries: int, *, first: timedelta, longest: timedelta) -> timedelta:
    """How long to wait: `first` before the first retry, and twice as long before each later one, up to `longest`."""
    return min(first * (1 << min(retries, 20)), longest)
