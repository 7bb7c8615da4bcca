"""Holding a case: opening it, keeping its lease, and giving it up."""

import logging
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict
from urllib.parse import quote
from uuid import UUID

from casekeep_client.errors import Blocked, Blocker, CasekeepError, NotFound
from casekeep_client.shapes import RecoveryRecord
from casekeep_client.steps import Steps, holding, run
from casekeep_client.transport import Json, Transport

logger = logging.getLogger("casekeep_client")

# A lease lasts five minutes.
HEARTBEAT_SECONDS = 60.0
# A worker's own success brings these about. Started again, it must still get in to find its receipts.
FINISHED = {"case_closed", "budget_spent"}
STOPPING = {"case_cancelled", "frozen", "deadline_passed", "lease_held"}


class Opening(TypedDict, total=False):
    id: str | UUID
    reference: str | int | UUID
    # These describe a new case, and are ignored once it exists.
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


class Work:
    """One client's hold on one case. Every block that has the case open shares it, so that none fences another."""

    def __init__(self, transport: Transport, id: str) -> None:
        self.transport, self.id, self.path = transport, id, f"/cases/{id}"
        self.lease: str | None = None
        # Why there is no lease, if Casekeep has said.
        self.barred: tuple[Blocker, ...] = ()
        self.blocks = 0
        self.door = threading.Lock()
        # For each outcome, what Casekeep has yet to hear about its last attempt.
        self.owed: dict[str, Callable[[], Steps[object]]] = {}
        self._turns: dict[str, threading.Lock] = {}
        self._released = threading.Event()

    def turn(self, outcome: str) -> threading.Lock:
        return self._turns.setdefault(outcome, threading.Lock())

    def read(self) -> Steps[RecoveryRecord]:
        return RecoveryRecord.read((yield from self.transport.request("GET", self.path)))

    def require_lease(self) -> str:
        if self.lease:
            return self.lease
        if self.barred:
            raise Blocked(self.barred)
        raise RuntimeError("This case's `with` block has ended. Open the case again, and use what that gives you.")

    def leased(self, route: str, /, **body: Any) -> Steps[Json]:
        return self.under(self.require_lease(), f"{self.path}/{route}", body)

    def under(self, lease: str, path: str, body: Json, *, key: str | None = None) -> Steps[Json]:
        try:
            return (yield from self.transport.request("POST", path, {**body, "lease": lease}, key=key))
        except Blocked as blocked:
            # It is never taken back unasked: whoever has the case now may have changed it.
            if "lease_lost" in blocked.codes and self.lease == lease:
                self._release(tuple(blocker for blocker in blocked.blockers if blocker.outcome is None))
            raise

    def complete(self, outcome: str, result: Any) -> Steps[None]:
        yield from self.leased("outcomes", key=outcome, description=outcome)
        yield from self.leased(f"outcomes/{quote(outcome, safe='')}/complete", result=result)

    def close(self, disposition: str) -> Steps[None]:
        yield from self._tell_all()
        closed = yield from self.transport.request("POST", f"{self.path}/close", {"disposition": disposition})
        self._release(RecoveryRecord.read(closed).blockers)

    def tell(self, outcome: str) -> Steps[None]:
        if telling := self.owed.get(outcome):
            yield from telling()
            self.owed.pop(outcome, None)

    def enter(self, asker: Json) -> Steps[RecoveryRecord]:
        return (yield from self.read() if self.lease else self._resume(asker))

    def leave(self) -> Steps[None]:
        if self.blocks:
            return
        lease = self.lease
        self._release(())
        try:
            yield from self._tell_all()
            if lease:
                yield from self.transport.request("POST", f"{self.path}/pause", {"lease": lease})
        except Blocked:
            pass  # The lease had already ended.
        except CasekeepError as error:
            # Raising would hide the block's own result, or its own exception.
            logger.warning("Case %s was not paused, so its lease will lapse. %s", self.id, error)

    def _resume(self, asker: Json) -> Steps[RecoveryRecord]:
        resumed = yield from self.transport.request("POST", f"{self.path}/resume", asker)
        blockers = tuple(map(Blocker.read, resumed["blockers"]))
        self._release(blockers)
        if resumed["lease"]:
            self.lease, self._released = resumed["lease"]["token"], threading.Event()
            # A thread under asyncio too, since a blocked event loop must not cost the lease.
            arguments = [self.lease, self._released]
            threading.Thread(target=self._keep_alive, args=arguments, name="casekeep-lease", daemon=True).start()
        elif not (codes := {blocker.code for blocker in blockers}) & FINISHED or codes & STOPPING:
            raise Blocked(blockers)
        return RecoveryRecord.read(resumed["case"])

    def _keep_alive(self, lease: str, released: threading.Event) -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            try:
                run(self.under(lease, f"{self.path}/heartbeat", {}))
            except Blocked:
                return
            except CasekeepError as error:
                logger.warning("The lease on case %s was not renewed. %s", self.id, error)

    def _release(self, why: tuple[Blocker, ...]) -> None:
        self.barred, self.lease = why, None
        self._released.set()

    def _tell_all(self) -> Steps[None]:
        for outcome in list(self.owed):
            yield from holding(self.turn(outcome), self.tell(outcome))


class Desk:
    """The cases that one client has in hand."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._lock = transport, threading.Lock()
        self._held = weakref.WeakValueDictionary[str, Work]()
        # Kept beyond their blocks, so that the next one on the case can deliver what is owed.
        self._owing: set[Work] = set()

    def enter(self, workflow: str | None, opening: Opening) -> Steps[tuple[Work, RecoveryRecord]]:
        if unknown := opening.keys() - Opening.__optional_keys__:
            raise TypeError(f"A case has no `{min(unknown)}`. It takes {', '.join(Opening.__annotations__)}.")
        task = {name: value for name, value in opening.items() if value is not None}
        asker: Json = {name: task.pop(name) for name in ("takeover", "provider", "model") if name in task}
        id = yield from self._find(workflow, task)
        with self._lock:
            work = self._held.setdefault(id, Work(self.transport, id))
            work.blocks += 1
        try:
            return work, (yield from holding(work.door, work.enter(asker)))
        except GeneratorExit:
            raise
        except BaseException:
            yield from self.leave(work)
            raise

    def leave(self, work: Work) -> Steps[None]:
        with self._lock:
            work.blocks -= 1
        try:
            yield from holding(work.door, work.leave())
        finally:
            (self._owing.add if work.owed else self._owing.discard)(work)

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
