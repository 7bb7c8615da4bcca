"""What the client raises. Every error has a stable `code`, and a message that gives the remedy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Blocker:
    """One thing that stands in the way, and how to clear it."""

    code: str
    message: str
    remedy: str
    cleared_by: str
    outcome: str | None = None
    retry_after: int | None = None

    @classmethod
    def read(cls, said: Mapping[str, Any]) -> Self:
        return cls(**{name: said[name] for name in cls.__dataclass_fields__ if name in said})


class CasekeepError(Exception):
    """`status` is the HTTP status and `problem` the whole reply, if Casekeep answered."""

    code = "error"
    status: int | None = None
    problem: Mapping[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Task queues pickle exceptions, and the default would call each constructor with the message alone.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class Invalid(CasekeepError):
    code = "invalid"

    @property
    def errors(self) -> dict[str, list[str]]:
        """The messages for each field."""
        return dict(self.problem.get("errors") or {})


class Unauthenticated(CasekeepError):
    code = "unauthenticated"


class Forbidden(CasekeepError):
    code = "forbidden"


class NotFound(CasekeepError):
    code = "not_found"


class Conflict(CasekeepError):
    """The request does not fit the present state."""

    code = "conflict"


class Blocked(Conflict):
    code = "blocked"

    def __init__(self, blockers: Iterable[Blocker]) -> None:
        self.blockers = tuple(blockers)
        super().__init__("\n".join(f"{each.message} {each.remedy} ({each.code})" for each in self.blockers))

    @property
    def codes(self) -> frozenset[str]:
        return frozenset(blocker.code for blocker in self.blockers)


class Erased(CasekeepError):
    code = "erased"


class TooLarge(CasekeepError):
    code = "too_large"


class Unavailable(CasekeepError):
    """Casekeep could not be reached, or could not answer, for as long as the client retried."""

    code = "unavailable"


BY_STATUS: dict[int, type[CasekeepError]] = {
    400: Invalid,
    401: Unauthenticated,
    403: Forbidden,
    404: NotFound,
    409: Conflict,
    410: Erased,
    413: TooLarge,
    429: Unavailable,
    502: Unavailable,
    503: Unavailable,
    504: Unavailable,
}


def error_of(status: int, problem: Mapping[str, Any]) -> CasekeepError:
    error: CasekeepError
    if problem.get("blockers"):
        error = Blocked(map(Blocker.read, problem["blockers"]))
    else:
        error = BY_STATUS.get(status, CasekeepError)(problem["detail"])
    error.status, error.code, error.problem = status, problem.get("code", error.code), problem
    return error
