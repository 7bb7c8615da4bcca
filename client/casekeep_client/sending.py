"""One transmission: get permission, call the function once, and report the result."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self
from uuid import uuid4

import httpx

from casekeep_client import lazy_values, receipts
from casekeep_client.calls import Call
from casekeep_client.errors import Blocked, CasekeepError, Failed, Invalid, OutcomeUnknown, TooLarge, Unavailable
from casekeep_client.session import CaseSession, logger
from casekeep_client.shapes import Attempt, Blocker, Effect, Outcome, Result
from casekeep_client.steps import Steps, call
from casekeep_client.transport import Json
from casekeep_client.values import evidence

ACCEPTED = ("acknowledged", "succeeded")
NOT_SENT_REPORT = {"result": "not_sent"}
# An exception class, or a test of what the function returned.
Rejection = type[Exception] | Callable[[Any], bool]


@dataclass(frozen=True)
class Permission:
    attempt_id: str
    effect: Effect
    is_write: bool
    brokered: bool
    seconds: float
    asked_at: tuple[float, float]
    would_block: Sequence[str]

    @classmethod
    def read(cls, said: Json, asked_at: tuple[float, float]) -> Self:
        return cls(
            attempt_id=said["id"],
            effect=Effect.read(said),
            is_write=said["kind"] == "write",
            brokered=said["brokered"],
            # A replay means that the reply with the permission was lost. Only this call knows the key, so nobody sent.
            seconds=0 if said["replayed"] and not said["brokered"] else said["send_within"],
            asked_at=asked_at,
            would_block=said["would_block"] or (),
        )

    def require_unexpired(self) -> None:
        # The monotonic clock stands still while a machine sleeps, and the other can be set back.
        if any(now - then >= self.seconds for now, then in zip(_clocks(), self.asked_at, strict=True)):
            raise TooLate


@dataclass(frozen=True)
class NoPermission:
    """The answer to a first dispatch that was blocked, or whose outcome already had a proposal."""

    outcome: Outcome
    proposed: bool
    blocked: Blocked


class TooLate(Exception):
    """The permission ran out before the function began."""


@dataclass(frozen=True)
class Sender:
    session: CaseSession
    outcome: str
    call: Call
    rejects: Sequence[Rejection]
    readback: Callable[[Effect], Any] | None
    correlation: str | None

    def request_permission(self, proposal_id: str) -> Steps[Permission]:
        asked_at = _clocks()
        return Permission.read((yield from self._dispatch(f"/proposals/{proposal_id}/dispatch", {})), asked_at)

    def request_first_permission(self, fields: Json) -> Steps[Permission | NoPermission]:
        """Add the outcome, propose these fields and dispatch them, unless the outcome already has a proposal."""
        asked_at = _clocks()
        reply = yield from self._dispatch(f"{self.session.path}/dispatch", fields)
        if reply["permission"]:
            return Permission.read(reply["permission"], asked_at)
        blocked = Blocked(map(Blocker.read, reply["blockers"]))
        return NoPermission(Outcome.read(reply["outcome"]), reply["proposal"] is not None, blocked)

    def report_not_sent(self, permission: Permission) -> Steps[None]:
        self._queue_report(permission, NOT_SENT_REPORT)
        yield from self.session.send_pending_report(self.outcome)

    def transmit(self, permission: Permission) -> Steps[Result[Any] | None]:
        """Call the function and report its result. None if the permission ran out before it could begin."""
        try:
            value = yield from call(partial(self.call.send, permission.effect), first=permission.require_unexpired)
        except TooLate:
            yield from self.report_not_sent(permission)
            return None
        except Exception as error:
            return (yield from self._after_error(permission, error, rejected=_is_rejection(error, self.rejects)))
        except GeneratorExit:
            raise
        except BaseException as interruption:
            yield from self._report(permission, result="no_response", error=type(interruption).__name__)
            raise
        if lazy_error := lazy_values.unfinished(value):
            never_began = lazy_values.never_began(value, self.call.function)
            lazy_values.discard(value)
            if never_began:
                yield from self.report_not_sent(permission)
                raise lazy_error
            return (yield from self._after_error(permission, lazy_error, rejected=False))
        return (yield from self._after_return(permission, value))

    def verify(self, attempt: Attempt, effect: Effect) -> Steps[Attempt]:
        """Run the caller's readback, report what it found, and return the attempt. A failure changes nothing."""
        if self.readback is None or attempt.status not in ("in_flight", "acknowledged", "unknown"):
            return attempt
        try:
            seen = yield from call(partial(self.readback, effect))
            if seen is not None and not isinstance(seen, Mapping):
                lazy_values.discard(seen)
                raise TypeError("`readback` must return a dict of the fields that the destination holds, or None.")
            body = {
                "found": True,
                "evidence": "The worker's readback found it.",
                "observed": evidence(seen, self.call.secrets),
            }
            # Never `found: false`: under a reviewer's token that would count, and a send may still be on its way.
            not_found = {"found": None, "evidence": "The worker's readback found nothing."}
            return Attempt.read((yield from self._post(attempt.id, "verify", not_found if seen is None else body)))
        except Exception as error:
            logger.warning("“%s” was not verified. %s", self.outcome, self._describe(error))
            return attempt

    def _after_return(self, permission: Permission, value: Any) -> Steps[Result[Any]]:
        receipt, status = evidence(value, self.call.secrets), receipts.http_status(value)
        failure = Failed(f"The function returned a failure: {str(receipt)[:1000]}")
        rejected = self._is_declared_rejection(value)
        unreadable = permission.is_write and receipts.lost_its_fields(value, receipt) and receipts.says_failed(value)
        if rejected or unreadable or (status or 0) >= 400:
            body = {"receipt": receipt, "http_status": status}
            return (yield from self._after_error(permission, failure, rejected=rejected, **body))
        identifier = receipt.get(self.correlation) if isinstance(receipt, dict) else None
        correlation_id = None if identifier is None else str(identifier).strip()[:2000] or None
        attempt = yield from self._report(permission, result="accepted", receipt=receipt, correlation_id=correlation_id)
        if attempt is None:
            if permission.is_write and receipts.says_failed(receipt):
                raise OutcomeUnknown(self.outcome, permission.attempt_id, "unreported") from failure
            result = Result[Any](
                effect=permission.effect, receipt=receipt, status="unreported", attempt_id=permission.attempt_id
            )
        elif attempt.status == "failed":
            raise failure
        else:
            result = result_of((yield from self.verify(attempt, permission.effect)), permission.effect)
        return replace(result, called=True, value=value, would_block=permission.would_block)

    def _is_declared_rejection(self, value: Any) -> bool:
        try:
            return any(test(value) is True for test in self.rejects if not isinstance(test, type))
        except Exception as error:
            logger.warning("A test in `rejects` raised on the result of “%s”. %s", self.outcome, self._describe(error))
            return False

    def _after_error(
        self, permission: Permission, error: Exception, *, rejected: bool, **answer: Any
    ) -> Steps[Result[Any]]:
        body = {"error": self._describe(error), "http_status": receipts.http_status(error), **answer}
        attempt = yield from self._report(permission, result="rejected" if rejected else "no_response", **body)
        if attempt is None:
            raise OutcomeUnknown(self.outcome, permission.attempt_id, "unreported") from error
        if attempt.status == "failed":
            raise error
        attempt = yield from self.verify(attempt, permission.effect)
        return replace(result_of(attempt, permission.effect, cause=error), called=True)

    def _report(self, permission: Permission, **body: Any) -> Steps[Attempt | None]:
        """Report the result. None if that failed: the next call, or the end of the block, then tries again."""
        send_report = self._queue_report(permission, body)
        try:
            attempt = yield from send_report()
        except CasekeepError as error:
            logger.warning("Attempt %s was not reported as %s. %s", permission.attempt_id, body["result"], error)
            return None
        del self.session.pending_reports[self.outcome]
        return attempt

    def _queue_report(self, permission: Permission, body: Json) -> Callable[[], Steps[Attempt]]:
        send_report = partial(self._post_report, permission.attempt_id, body)
        self.session.pending_reports[self.outcome] = send_report
        return send_report

    def _dispatch(self, path: str, body: Json) -> Steps[Json]:
        dispatch = partial(self.session.post_with_lease, self.session.require_lease(), path, body, key=str(uuid4()))
        try:
            return (yield from dispatch())
        except BaseException as error:
            if isinstance(error, Unavailable) or not isinstance(error, CasekeepError):
                self.session.pending_reports[self.outcome] = partial(self._cancel_lost_dispatch, dispatch)
            raise

    def _cancel_lost_dispatch(self, dispatch: Callable[[], Steps[Json]]) -> Steps[None]:
        """Repeat a dispatch that got no answer, to learn whether it made an attempt, and report that as not sent."""
        try:
            outcome = yield from self.session.outcome(self.outcome)
            attempt = outcome.attempt if outcome else None
            if not attempt or attempt.status not in ("in_flight", "unknown") or attempt.brokered:
                return
            reply = yield from dispatch()
        except (Blocked, Invalid, TooLarge):
            return  # It made no attempt. Any that there is, is another sender's.
        # A first dispatch holds its permission in a field, which is null if it made no attempt.
        if permission := reply.get("permission", reply):
            yield from self._post_report(permission["id"], NOT_SENT_REPORT)

    def _post_report(self, attempt_id: str, body: Json) -> Steps[Attempt]:
        reply = yield from self._post(attempt_id, "report", body | {"echo": False})
        # A report comes back only if Casekeep kept something other than what was sent.
        sent = {} if reply["receipts"] else {name: body.get(name) for name in ("receipt", "error", "correlation_id")}
        return Attempt.read(reply | sent)

    def _post(self, attempt_id: str, route: str, body: Json) -> Steps[Json]:
        return self.session.transport.request("POST", f"/attempts/{attempt_id}/{route}", body)

    def _describe(self, error: Exception) -> Any:
        return evidence(f"{type(error).__name__}: {error}", self.call.secrets)


def result_of(attempt: Attempt, effect: Effect, *, cause: Exception | None = None) -> Result[Any]:
    if attempt.status not in ACCEPTED:
        raise OutcomeUnknown(attempt.outcome, attempt.id, attempt.status, attempt.next_step) from cause
    return Result(
        effect=effect,
        receipt=attempt.receipt,
        status=attempt.status,
        attempt_id=attempt.id,
        would_block=attempt.would_block or (),
    )


def _is_rejection(error: Exception, rejects: Sequence[Rejection]) -> bool:
    """Whether `rejects` covers the error. Listing a base class does not cover time-outs and broken connections."""
    listed = tuple(each for each in rejects if isinstance(each, type))
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    unanswered = isinstance(error, httpx.RequestError) or "Timeout" in names or "Connection" in names
    return type(error) in listed if unanswered else isinstance(error, listed)


def _clocks() -> tuple[float, float]:
    return time.monotonic(), time.time()
