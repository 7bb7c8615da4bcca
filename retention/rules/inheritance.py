"""What a derived record takes from its parents."""

from collections.abc import Iterable, Sequence

from core.errors import Invalid
from retention.rules.vocabulary import DERIVED_KINDS, Lifetime, Sensitivity


def shared_purposes(limits: Iterable[Sequence[str]]) -> list[str]:
    """The purposes that every limit allows. An empty list is no limit, so an empty overlap cannot be stored."""
    sets = [set(limit) for limit in limits if limit]
    if not sets:
        return []
    if shared := set.intersection(*sets):
        return sorted(shared)
    raise Invalid({"purposes": "This record and its parents share no purpose. Derive it from fewer parents."})


def narrowed(purposes: Sequence[str], limits: Iterable[Sequence[str]]) -> list[str]:
    """`shared_purposes` for a record that exists already. A limit that would leave it none is passed over."""
    for limit in limits:
        if purposes_meet(purposes, limit):
            purposes = shared_purposes([purposes, limit])
    return list(purposes)


def purposes_meet(one: Sequence[str], other: Sequence[str]) -> bool:
    return not one or not other or not set(one).isdisjoint(other)


def strictest(levels: Iterable[str]) -> Sensitivity:
    return max(map(Sensitivity, levels), key=list(Sensitivity).index, default=Sensitivity.INTERNAL)


def follows_parents(kind: str, lifetime: str) -> bool:
    """Whether it expires with its first parent. Anything else was selected on purpose, and keeps its own lifetime."""
    return kind in DERIVED_KINDS and lifetime in (Lifetime.WORKING, Lifetime.WORKFLOW)
