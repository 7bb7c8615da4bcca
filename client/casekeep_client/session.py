"""Opening a case, renewing its lease, and releasing it."""

import logging
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict
from urllib.parse import quote
from uuid import UUID

from casekeep_client.errors import Blocked, CasekeepError, NotFound
from casekeep_client.shapes import Blocker, Event, Outcome, RecoveryRecord
from casekeep_client.steps import Steps, run, with_lock
from casekeep_client.transport import Json, Transport

logger = logging.getLogger("casekeep_client")

# A lease lasts five minutes.
HEARTBEAT_SECONDS = 60.0
# A worker's own success causes these blockers. When restarted, it must still get in to read its receipts.
FINISHED_CODES = {"case_closed", "budget_spent"}
STOPPING_CODES = {"case_cancelled", "frozen", "deadline_passed", "lease_held"}


class CaseOptions(TypedDict, total=False):
    id: str | UUID
    reference: str | int | UUID
    # These describe a new case. Once it exists, only further subjects and a tighter budget count.
    objective: str
    subjects: Sequence[str]
    outcomes: Sequence[Mapping[str, Any]]
    conversation: str
    environment: str
    owner: str
    target: str
    purposes: Sequence[str]
    deadline: datetime
    budget: Mapping[str, Any]
    # These go with each resume.
    takeover: bool
    provider: str
    model: str


class CaseSession:
    """One client's lease on one case. Every `with` block on that case shares it, so that none fences another."""

    def __init__(self, transport: Transport, id: str) -> None:
        self.transport, self.id, self.path = transport, id, f"/cases/{id}"
        self.lease: str | None = None
        # Why there is no lease, if Casekeep has said.
        self.blockers: tuple[Blocker, ...] = ()
        self.during_pause: tuple[Event, ...] = ()
        self.open_blocks = 0
        self.lock = threading.Lock()
        # For each outcome, a report on its last attempt that has yet to reach Casekeep.
        self.pending_reports: dict[str, Callable[[], Steps[object]]] = {}
        self._outcome_locks: dict[str, threading.Lock] = {}
        self._released = threading.Event()

    def outcome_lock(self, outcome: str) -> threading.Lock:
        return self._outcome_locks.setdefault(outcome, threading.Lock())

    def read(self) -> Steps[RecoveryRecord]:
        return RecoveryRecord.read((yield from self.transport.request("GET", self.path)))

    def outcome(self, key: str) -> Steps[Outcome | None]:
        """Read one outcome. That serves no context, so it does not count as having read a correction."""
        found = yield from self.transport.request("GET", f"{self.path}/outcomes", params={"key": key})
        return next(map(Outcome.read, found["results"]), None)

    def withdraw(self, key: str, reason: str | None) -> Steps[None]:
        outcome = yield from self.outcome(key)
        if outcome is None or outcome.proposal is None:
            raise NotFound(f"Nothing is proposed for “{key}”. `case.read().outcomes` has this case's keys.")
        path = f"/proposals/{outcome.proposal.id}/withdraw"
        yield from self.post_with_lease(self.require_lease(), path, {"reason": reason})

    def require_lease(self) -> str:
        if self.lease:
            return self.lease
        if self.blockers:
            raise Blocked(self.blockers)
        raise RuntimeError("This case's `with` block has ended. Open the case again, and use what that gives you.")

    def post(self, route: str, /, **body: Any) -> Steps[Json]:
        return self.post_with_lease(self.require_lease(), f"{self.path}/{route}", body)

    def post_with_lease(self, lease: str, path: str, body: Json, *, key: str | None = None) -> Steps[Json]:
        try:
            return (yield from self.transport.request("POST", path, {**body, "lease": lease}, key=key))
        except Blocked as blocked:
            # It is never taken back unasked: whoever has the case now may have changed it.
            if "lease_lost" in blocked.codes and self.lease == lease:
                self._release(tuple(blocker for blocker in blocked.blockers if blocker.outcome is None))
            raise

    def complete(self, outcome: str, result: Any) -> Steps[None]:
        yield from self.post("outcomes", key=outcome, description=outcome)
        yield from self.post(f"outcomes/{quote(outcome, safe='')}/complete", result=result)

    def close(self, disposition: str, keep_effects: Sequence[str] = ()) -> Steps[None]:
        yield from self._send_pending_reports()
        body = {"disposition": disposition, "keep_effects": keep_effects}
        closed = yield from self.transport.request("POST", f"{self.path}/close", body)
        self._release(RecoveryRecord.read(closed).blockers)

    def send_pending_report(self, outcome: str) -> Steps[None]:
        if send_report := self.pending_reports.get(outcome):
            yield from send_report()
            self.pending_reports.pop(outcome, None)

    def enter(self, resume_options: Json) -> Steps[RecoveryRecord]:
        return (yield from self.read() if self.lease else self._resume(resume_options))

    def leave(self) -> Steps[None]:
        if self.open_blocks:
            return
        lease = self.lease
        self._release(())
        try:
            yield from self._send_pending_reports()
            if lease:
                yield from self.transport.request("POST", f"{self.path}/pause", {"lease": lease})
        except Blocked:
            pass  # The lease had already ended.
        except CasekeepError as error:
            # Raising would hide the block's own result, or its own exception.
            logger.warning("Case %s was not paused, so its lease will lapse. %s", self.id, error)

    def _resume(self, resume_options: Json) -> Steps[RecoveryRecord]:
        resumed = yield from self.transport.request("POST", f"{self.path}/resume", resume_options)
        blockers = tuple(map(Blocker.read, resumed["blockers"]))
        self._release(blockers)
        self.during_pause = tuple(Event.read({**each, "case": self.id}) for each in resumed["during_pause"])
        if resumed["lease"]:
            self.lease, self._released = resumed["lease"]["token"], threading.Event()
            # A thread under asyncio too, since a blocked event loop must not cost the lease.
            arguments = [self.lease, self._released]
            threading.Thread(target=self._keep_alive, args=arguments, name="casekeep-lease", daemon=True).start()
        elif not (codes := {blocker.code for blocker in blockers}) & FINISHED_CODES or codes & STOPPING_CODES:
            raise Blocked(blockers)
        return RecoveryRecord.read(resumed["case"])

    def _keep_alive(self, lease: str, released: threading.Event) -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            try:
                run(self.post_with_lease(lease, f"{self.path}/heartbeat", {}))
            except Blocked:
                return
            except CasekeepError as error:
                logger.warning("The lease on case %s was not renewed. %s", self.id, error)

    def _release(self, blockers: tuple[Blocker, ...]) -> None:
        self.blockers, self.lease = blockers, None
        self._released.set()

    def _send_pending_reports(self) -> Steps[None]:
        for outcome in list(self.pending_reports):
            yield from with_lock(self.outcome_lock(outcome), self.send_pending_report(outcome))


class SessionPool:
    """One client's sessions, by case."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._lock = transport, threading.Lock()
        self._sessions = weakref.WeakValueDictionary[str, CaseSession]()
        # Kept after their blocks end, so that the next block on the case can send their pending reports.
        self._with_pending_reports: set[CaseSession] = set()

    def enter(self, workflow: str | None, case_options: CaseOptions) -> Steps[tuple[CaseSession, RecoveryRecord]]:
        if unknown := case_options.keys() - CaseOptions.__optional_keys__:
            raise TypeError(f"A case has no `{min(unknown)}`. It takes {', '.join(CaseOptions.__annotations__)}.")
        task = {name: value for name, value in case_options.items() if value is not None}
        resume_options: Json = {name: task.pop(name) for name in ("takeover", "provider", "model") if name in task}
        id = yield from self._find(workflow, task)
        with self._lock:
            session = self._sessions.setdefault(id, CaseSession(self.transport, id))
            session.open_blocks += 1
        try:
            return session, (yield from with_lock(session.lock, session.enter(resume_options)))
        except GeneratorExit:
            raise
        except BaseException:
            yield from self.leave(session)
            raise

    def leave(self, session: CaseSession) -> Steps[None]:
        with self._lock:
            session.open_blocks -= 1
        try:
            yield from with_lock(session.lock, session.leave())
        finally:
            (self._with_pending_reports.add if session.pending_reports else self._with_pending_reports.discard)(session)

    def _find(self, workflow: str | None, task: Json) -> Steps[str]:
        if "id" in task and workflow is None and len(task) == 1:
            try:
                return str(UUID(str(task["id"])))
            except ValueError:
                raise ValueError("A case's `id` is a UUID. For a name of your own, use `reference`.") from None
        if "id" in task or workflow is None or "reference" not in task:
            raise TypeError(
                "Give a workflow and your own `reference` for the task, by which a restarted worker finds the same "
                "case. Or give a case's `id` alone."
            )
        task["reference"] = str(task["reference"])
        if "objective" in task:
            return str((yield from self.transport.request("POST", "/cases", {"workflow": workflow, **task}))["id"])
        params = {"workflow": workflow, "reference": task["reference"]}
        if found := (yield from self.transport.request("GET", "/cases", params=params))["results"]:
            return str(found[0]["id"])
        raise NotFound(f"No case in “{workflow}” has that reference. To open one, give its `objective`.")
