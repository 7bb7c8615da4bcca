"""The errors that callers see. Each has a stable code, and a message that gives the remedy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Blocker:
    """One thing that stands in the way, and how to clear it."""

    code: str
    message: str
    remedy: str
    cleared_by: str
    outcome: str | None = None
    retry_after: int | None = None
    # The sources that it is about, as indexes into the case's list of them, because a URI is content.
    sources: tuple[int, ...] | None = None
    # The identifier of the wait that it is about.
    wait: str | None = None

    def as_json(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return {name: value for name, value in fields.items() if value is not None}


class Problem(Exception):
    status = 400
    code = "invalid"
    title = "The request is not valid"

    def __init__(self, detail: str, *, code: str | None = None, retry_after: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.retry_after = retry_after

    def as_json(self) -> dict[str, Any]:
        """The RFC 9457 problem details."""
        problem = {
            "type": f"urn:casekeep:problem:{self.code}",
            "title": self.title,
            "status": self.status,
            "code": self.code,
            "detail": self.detail,
        }
        return problem if self.retry_after is None else {**problem, "retry_after": self.retry_after}


class Invalid(Problem):
    """Bad input, by field: `Invalid({"amount": "Give a positive amount."})`."""

    def __init__(self, errors: Mapping[str, str | Sequence[str]]) -> None:
        self.errors = {field: [texts] if isinstance(texts, str) else list(texts) for field, texts in errors.items()}
        super().__init__(" ".join(f"{field}: {' '.join(texts)}" for field, texts in self.errors.items()))

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "errors": self.errors}


class Unauthenticated(Problem):
    status, code, title = 401, "unauthenticated", "A valid token is needed"


class Forbidden(Problem):
    status, code, title = 403, "forbidden", "You may not do this"


class NotFound(Problem):
    status, code, title = 404, "not_found", "Not found"


class MethodNotAllowed(Problem):
    status, code, title = 405, "method_not_allowed", "This route does not take that method"


class Conflict(Problem):
    status, code, title = 409, "conflict", "This does not fit the present state"


class StaleRevision(Conflict):
    code, title = "stale_revision", "This has changed since you saw it"

    def __init__(self, what: str, *, seen: int, current: int) -> None:
        super().__init__(f"You saw revision {seen} of this {what}, which is now at {current}. Read it again first.")
        self.current = current

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "revision": self.current}


class Blocked(Conflict):
    code, title = "blocked", "Something stands in the way"

    def __init__(self, blockers: Iterable[Blocker]) -> None:
        self.blockers = list(blockers)
        waits = [blocker.retry_after for blocker in self.blockers if blocker.retry_after is not None]
        detail = " ".join(f"{blocker.message} {blocker.remedy}" for blocker in self.blockers)
        super().__init__(detail, retry_after=max(waits, default=None))

    def as_json(self) -> dict[str, Any]:
        return {**super().as_json(), "blockers": [blocker.as_json() for blocker in self.blockers]}


class Erased(Problem):
    status, code, title = 410, "erased", "This content is no longer available"


class TooLarge(Problem):
    status, code, title = 413, "too_large", "The request is too large"


class IdempotencyMismatch(Problem):
    status, code, title = 422, "idempotency_mismatch", "This key was used for another request"


class RateLimited(Problem):
    status, code, title = 429, "rate_limited", "Too many requests"


class Unavailable(Problem):
    status, code, title = 503, "unavailable", "Casekeep cannot answer just now"
