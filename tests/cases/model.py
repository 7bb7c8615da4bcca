"""What ought to be allowed, worked out from what the test did. It shares no code with the engine.

Time is in seconds, and moves in steps of 200. Every period ends between two steps, so real time decides nothing.
"""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

STEP = 200
SEND_SECONDS, SETTLE_SECONDS, LEASE_SECONDS, APPROVAL_SECONDS, WAIT_SECONDS = 100, 200, 300, 500, 300


@dataclass(frozen=True)
class Fields:
    subject: str
    amount: str


@dataclass
class Lease:
    holder: Any
    token: str
    until: int


@dataclass(frozen=True)
class Approval:
    # The revision and fields that the reviewer saw.
    seen: tuple[int, Fields]
    until: int
    given_under: int


@dataclass
class Job:
    """A case with one outcome."""

    id: UUID
    lease: Lease | None = None
    old_leases: list[Lease] = field(default_factory=list)
    proposal: UUID | None = None
    revision: int = 0
    fields: Fields | None = None
    # How many approvals the policy asked for when this revision was made.
    proposed_under: int = 1
    # By reviewer.
    approvals: dict[str, Approval] = field(default_factory=dict)
    # Its open wait, and when that is due.
    wait: UUID | None = None
    wait_until: int = 0

    def end_lease(self):
        if self.lease:
            self.old_leases.append(self.lease)
        self.lease = None


@dataclass
class Permission:
    id: UUID
    job: Job
    fields: Fields
    sender: Any
    given_at: int
    reported: str | None = None
    # The truth, which the engine is never told directly.
    used: bool = False
    on_its_way: bool = False
    happened: bool = False
    # What the engine has had good evidence of: "succeeded", "failed" or "abandoned".
    settled: str | None = None


@dataclass
class Model:
    now: int = 0
    approvals_needed: int = 1
    frozen: bool = False
    deactivated: set[str] = field(default_factory=set)
    permissions: list[Permission] = field(default_factory=list)

    def wait(self, seconds):
        self.now += seconds
        for permission in self.permissions:
            if permission.on_its_way and self.is_quiet(permission):
                permission.on_its_way, permission.happened = False, True

    def may_start(self, permission):
        return not permission.used and self.now < permission.given_at + SEND_SECONDS

    def is_quiet(self, permission):
        return self.now >= permission.given_at + SEND_SECONDS + SETTLE_SECONDS

    def holds(self, job, lease):
        return lease is job.lease and self.now < lease.until

    def not_ruled_out(self):
        return [permission for permission in self.permissions if permission.settled != "failed"]

    def approvers(self, job, *, expired_too=False):
        """Those whose approval counts."""
        return {
            name
            for name, approval in job.approvals.items()
            if approval.seen == (job.revision, job.fields)
            and approval.given_under >= self.approvals_needed
            and name not in self.deactivated
            and (expired_too or self.now < approval.until)
        }

    def is_repeat(self, job):
        return any(x.job is not job and x.settled and x.fields == job.fields for x in self.not_ruled_out())

    def is_unknown(self, permission):
        silent = permission.reported is None and self.now >= permission.given_at + SEND_SECONDS
        return not permission.settled and (silent or permission.reported == "no_response")

    def objections(self, job, lease):
        """Every reason why a dispatch must be turned away."""
        earlier = self.not_ruled_out()
        reasons = {
            "the lease is stale": not self.holds(job, lease),
            "these fields are not approved": len(self.approvers(job, expired_too=True)) < self.approvals_needed,
            "the approval has expired": len(self.approvers(job)) < self.approvals_needed,
            "the case waits": job.wait is not None,
            "dispatch is frozen": self.frozen,
            "this outcome may have happened": any(each.job is job for each in earlier),
            "this effect may have happened": any(each.fields == job.fields for each in earlier),
            "the slot is taken": any(not x.settled and x.fields.subject == job.fields.subject for x in earlier),
        }
        return [reason for reason, applies in reasons.items() if applies]
