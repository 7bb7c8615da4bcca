"""What the client raises. Every error has a stable `code`, and a message that gives the remedy."""

from collections.abc import Iterable, Mapping
from typing import Any

from casekeep_client.shapes import Blocker, Effect, Proposal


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


class _ReviewError(Blocked):
    def __init__(self, blockers: Iterable[Blocker], proposal: Proposal, reason: str | None = None) -> None:
        super().__init__(blockers)
        self.proposal, self.reason = proposal, reason
        if reason:
            self.args = (f"{self}\nThe reviewer wrote: {reason!r}",)


class ApprovalPending(_ReviewError):
    """`proposal` awaits a reviewer. Nothing was sent. Call again later, or pass `wait`."""


class ChangesRequested(_ReviewError):
    """A reviewer sent `proposal` back, with a `reason`. Nothing was sent. Call again with other arguments."""


class Refused(_ReviewError):
    """A reviewer refused `proposal`, with a `reason`. Nothing was sent."""


class Declined(Refused):
    """A reviewer said no to `proposal` alone, with a `reason`. Nothing was sent. You may ask for something else."""


class OutcomeUnknown(CasekeepError):
    """The effect may have happened. It will not be sent again until someone has shown that it did not."""

    code = "outcome_unknown"

    def __init__(self, outcome: str, attempt_id: str, attempt_status: str, remedy: str | None = None) -> None:
        self.outcome, self.attempt_id, self.attempt_status = outcome, attempt_id, attempt_status
        remedy = remedy or "Do not send it again."
        super().__init__(f"“{outcome}” may or may not have happened: its attempt is {attempt_status}. {remedy}")


class Failed(CasekeepError):
    """The effect did not happen. Calling again makes a new attempt."""

    code = "failed"


class DifferentEffect(CasekeepError):
    """The outcome already has `effect`, which is not what this call asked for. This call sent nothing."""

    code = "different_effect"

    def __init__(self, outcome: str, asked: Effect, effect: Effect, *, was: str) -> None:
        self.outcome, self.asked, self.effect = outcome, asked, effect
        super().__init__(
            f"“{outcome}” was {was} with other fields ({', '.join(asked.differences(effect))}), so this call sent "
            "nothing. If a second effect is meant, give it an `outcome` key of its own."
        )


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
