"""One transmission: get permission, call the function once, and say what came of it."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any
from uuid import uuid4

import httpx

from casekeep_client.errors import Blocked, CasekeepError, OutcomeUnknown, Unavailable
from casekeep_client.shapes import Attempt, Effect, Result
from casekeep_client.steps import Steps, call
from casekeep_client.transport import Json
from casekeep_client.values import evidence
from casekeep_client.work import Work, logger

ACCEPTED = ("acknowledged", "succeeded")
UNSENT = {"result": "not_sent"}


@dataclass(frozen=True)
class Permission:
    attempt_id: str
    effect: Effect
    brokered: bool
    seconds: float
    asked_at: tuple[float, float]

    def require_time(self) -> None:
        # The monotonic clock stands still while a machine sleeps, and the other can be set back.
        if any(now - then >= self.seconds for now, then in zip(_clocks(), self.asked_at, strict=True)):
            raise TooLate


class TooLate(Exception):
    """The permission ran out before the function began."""


@dataclass(frozen=True)
class Sender:
    work: Work
    outcome: str
    send: Callable[[Effect], Any]
    rejects: tuple[type[Exception], ...]
    readback: Callable[[Effect], Any] | None
    correlation: str | None
    secrets: Sequence[str]

    def ask(self, proposal_id: str) -> Steps[Permission]:
        lease, path = self.work.require_lease(), f"/proposals/{proposal_id}/dispatch"
        dispatch = partial(self.work.under, lease, path, {}, key=str(uuid4()))
        asked_at = _clocks()
        try:
            reply = yield from dispatch()
        except BaseException as error:
            if isinstance(error, Unavailable) or not isinstance(error, CasekeepError):
                self.work.owed[self.outcome] = partial(self._disown, dispatch)
            raise
        # A replay means that the reply with the permission was lost. Only this call knows the key, so nobody sent.
        seconds = 0 if reply["replayed"] and not reply["brokered"] else reply["send_within"]
        return Permission(reply["id"], Effect.read(reply), reply["brokered"], seconds, asked_at)

    def hand_back(self, permission: Permission) -> Steps[None]:
        self.work.owed[self.outcome] = partial(self._post, permission.attempt_id, "report", UNSENT)
        yield from self.work.tell(self.outcome)

    def transmit(self, permission: Permission) -> Steps[Result[Any] | None]:
        """None if it was too late to begin."""
        try:
            value = yield from call(partial(self.send, permission.effect), first=permission.require_time)
        except TooLate:
            yield from self.hand_back(permission)
            return None
        except Exception as error:
            return (yield from self._after_error(permission, error))
        except GeneratorExit:
            raise
        except BaseException as interruption:
            yield from self._report(permission, result="no_response", error=type(interruption).__name__)
            raise
        if (status := _http_status(value)) and status >= 400:
            answered = RuntimeError(f"The function returned a response with HTTP status {status}.")
            return (yield from self._after_error(permission, answered))
        receipt = evidence(value, self.secrets)
        named = receipt.get(self.correlation) if isinstance(receipt, dict) else None
        correlation_id = None if named is None else str(named).strip()[:2000] or None
        attempt = yield from self._report(permission, result="accepted", receipt=receipt, correlation_id=correlation_id)
        if attempt is None:
            result = Result[Any](
                effect=permission.effect, receipt=receipt, status="unreported", attempt_id=permission.attempt_id
            )
        else:
            result = result_of((yield from self.look(attempt, permission.effect)), permission.effect)
        return replace(result, called=True, value=value)

    def look(self, attempt: Attempt, effect: Effect) -> Steps[Attempt]:
        """The attempt, once the caller's readback has had its say. A look that goes wrong changes nothing."""
        if self.readback is None or attempt.status not in ("in_flight", "acknowledged", "unknown"):
            return attempt
        try:
            seen = yield from call(partial(self.readback, effect))
            if seen is not None and not isinstance(seen, Mapping):
                raise TypeError("`readback` must return a dict of the fields that the destination holds, or None.")
            said = {
                "found": True,
                "evidence": "The worker's readback found it.",
                "observed": evidence(seen, self.secrets),
            }
            # Never `found: false`: under a reviewer's token that would count, and a send may still be on its way.
            nothing = {"found": None, "evidence": "The worker's readback found nothing."}
            return (yield from self._post(attempt.id, "verify", nothing if seen is None else said))
        except Exception as error:
            logger.warning("“%s” was not verified. %s", self.outcome, self._described(error))
            return attempt

    def _after_error(self, permission: Permission, error: Exception) -> Steps[Result[Any]]:
        rejected = _is_rejection(error, self.rejects)
        said = {"error": self._described(error), "http_status": _http_status(error)}
        attempt = yield from self._report(permission, result="rejected" if rejected else "no_response", **said)
        if attempt is None:
            raise OutcomeUnknown(self.outcome, permission.attempt_id, "unreported") from error
        if attempt.status == "failed":
            raise error
        attempt = yield from self.look(attempt, permission.effect)
        return replace(result_of(attempt, permission.effect, cause=error), called=True)

    def _report(self, permission: Permission, **said: Any) -> Steps[Attempt | None]:
        """None if Casekeep could not be told. It is then told by the next call, or at the end of the block."""
        telling = self.work.owed[self.outcome] = partial(self._post, permission.attempt_id, "report", said)
        try:
            attempt = yield from telling()
        except CasekeepError as error:
            logger.warning("Attempt %s was not reported as %s. %s", permission.attempt_id, said["result"], error)
            return None
        del self.work.owed[self.outcome]
        return attempt

    def _disown(self, dispatch: Callable[[], Steps[Json]]) -> Steps[None]:
        """A dispatch got no answer. If it made an attempt after all, repeating it says which."""
        attempt = (yield from self.work.read()).outcomes[self.outcome].attempt
        if attempt and attempt.status in ("in_flight", "unknown") and not attempt.brokered:
            try:
                reply = yield from dispatch()
            except Blocked:
                return  # The attempt is another sender's.
            yield from self._post(reply["id"], "report", UNSENT)

    def _post(self, attempt_id: str, route: str, body: Json) -> Steps[Attempt]:
        return Attempt.read((yield from self.work.transport.request("POST", f"/attempts/{attempt_id}/{route}", body)))

    def _described(self, error: Exception) -> Any:
        return evidence(f"{type(error).__name__}: {error}", self.secrets)


def result_of(attempt: Attempt, effect: Effect, *, cause: Exception | None = None) -> Result[Any]:
    if attempt.status not in ACCEPTED:
        raise OutcomeUnknown(attempt.outcome, attempt.id, attempt.status, attempt.next_step) from cause
    return Result(effect=effect, receipt=attempt.receipt, status=attempt.status, attempt_id=attempt.id)


def _is_rejection(error: Exception, listed: tuple[type[Exception], ...]) -> bool:
    """Listing a library's base class does not make its time-outs and broken connections into answers."""
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    unanswered = isinstance(error, httpx.RequestError) or "Timeout" in names or "Connection" in names
    return type(error) in listed if unanswered else isinstance(error, listed)


def _clocks() -> tuple[float, float]:
    return time.monotonic(), time.time()


def _http_status(answer: object) -> int | None:
    """Where httpx, requests and the usual SDKs put it, on a response or on an exception."""
    for place in ("status_code", "http_status", "response.status_code"):
        # It is anybody's object, and nothing that it does may keep the report from being made.
        with suppress(Exception):
            if isinstance(status := attrgetter(place)(answer), int) and 100 <= status <= 599:
                return status
    return None
