"""What the owner of a kind of record keeps in step with it, such as the hashes by which it is looked up."""

from collections.abc import Callable

from retention.models import Record

Follower = Callable[[Record, Record], None]

_followers: dict[str, Follower] = {}


def register(kind: str, follower: Follower) -> None:
    _followers[kind] = follower


def follow(old: Record, new: Record) -> None:
    """Call this in the transaction that replaces `old` with `new`. The follower may refuse the change."""
    if follower := _followers.get(old.kind):
        follower(old, new)
