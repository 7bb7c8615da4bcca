"""Whether an agent could take a step, by the gate's ruling, and what has happened that it may not know of."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cases.rules.blockers import WORKER, Code
from cases.rules.facts import OutcomeFacts
from cases.rules.gate import Ruling
from cases.rules.vocabulary import Next

READY = "case.ready"
RESUMED = "case.resumed"
# The reason given when something outside the case's journal, such as a freeze, has stopped blocking it.
UNBLOCKED = "unblocked"

# What an agent may be asleep for.
NEWS = frozenset(
    {
        *("proposal.approved", "proposal.declined", "proposal.changes_requested", "proposal.refused"),
        *("proposal.sent_back", "proposal.outdated", "refusal.lifted", "conflict.decided"),
        *("question.asked", "question.answered", "wait.ended", "lease.lapsed"),
        *("attempt.reported", "attempt.verified", "attempt.resolved", "attempt.lapsed", "attempt.done_by_hand"),
        *("case.amended", "case.reopened", "case.move_confirmed"),
    }
)
_ANSWERS = {"proposal.made", "proposal.withdrawn", "attempt.dispatched", "outcome.completed"}
_LEASE_ENDS = {"case.paused", "lease.lapsed", "case.restored"}
EVENTS = NEWS | _ANSWERS | _LEASE_ENDS | {RESUMED, "case.opened", "dispatch.blocked"}

_WAITS = {Code.WAITING, Code.WAIT_OVERDUE}
_SEEN_ONLY_AT_DISPATCH = {Code.LEASE_LOST, Code.SOURCE_STALE, Code.OBJECTED}
_FINISHED = (Next.DONE, Next.STOPPED)


@dataclass(frozen=True, slots=True)
class Steps:
    """What an agent could do once it had the lease. The sets hold the keys of outcomes."""

    ready: bool = False
    open: frozenset[str] = frozenset()
    # Those of `open` that it could dispatch as they are.
    sendable: frozenset[str] = frozenset()
    finished: frozenset[str] = frozenset()
    # Stopped by something that no worker can clear.
    held: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class Happening:
    type: str
    data: Mapping[str, Any]
    by: object = None
    by_agent: bool = False


def steps_in(
    ruling: Ruling, *, left_to_casekeep: Collection[str] = (), left_to_worker: Collection[str] = (), asked: bool = False
) -> Steps:
    """`left_to_worker` are outcomes whose result only a worker will take up. `asked`: a question is open to it."""
    outcomes = ruling.case.outcomes
    if not ruling.allows_lease:
        return Steps(held=frozenset(each.key for each in outcomes if each.awaits_attempt))
    open_keys, finished, held = set(), set(), set()
    for outcome in outcomes:
        key, next_step = outcome.key, ruling.next_for(outcome.key)
        if next_step in _FINISHED:
            finished.add(key)
        elif next_step == Next.VERIFY and key in left_to_worker:
            open_keys.add(key)
        elif outcome.awaits_attempt and _is_workers_turn(ruling, outcome, next_step):
            if next_step == Next.BLOCKED or key not in left_to_casekeep:
                open_keys.add(key)
        elif outcome.awaits_attempt and not _WAITS.issuperset(each.code for each in ruling.against_dispatch(key)):
            held.add(key)
    # With nothing left to do, it can add an outcome or close the case.
    at_an_end = len(finished) == len(outcomes) and all(
        each.cleared_by == WORKER and each.code not in _WAITS for each in ruling.blockers
    )
    return Steps(
        ready=bool(open_keys) or at_an_end or asked,
        open=frozenset(open_keys),
        sendable=frozenset(key for key in open_keys if ruling.next_for(key) in (Next.DISPATCH, Next.RETRY_READ)),
        finished=frozenset(finished),
        held=frozenset(held),
    )


def _is_workers_turn(ruling: Ruling, outcome: OutcomeFacts, next_step: Next) -> bool:
    if next_step in (Next.PROPOSE, Next.DISPATCH, Next.RETRY_READ):
        return True
    blockers, proposal = ruling.against_dispatch(outcome.key), outcome.proposal
    if proposal and (proposal.declined or proposal.refused_itself):
        return True
    waits = {*_WAITS, Code.DEPENDENCY_PENDING}
    return next_step == Next.BLOCKED and any(each.cleared_by == WORKER and each.code not in waits for each in blockers)


def reasons_in(happenings: Iterable[Happening], steps: Steps) -> set[str]:
    """Why to wake an agent, given the events since one last resumed the case or was woken, oldest first.

    What a worker did under its own lease is no news, and neither is what it has since acted on. So nothing that a
    woken worker does, or leaves undone, wakes it again.
    """
    news: set[tuple[str, str | None]] = set()
    holder: Happening | None = None
    for event in happenings:
        key = event.data.get("outcome")
        own = holder is not None and event.by == holder.by
        if event.type == RESUMED and "fence" in event.data:
            holder = event
        elif event.type == RESUMED:
            # Two agents that turn each other away would wake each other for ever, so only a person's lease counts.
            stopped = {Code.FROZEN, Code.DEADLINE_PASSED}.intersection(event.data.get("blockers", ()))
            if event.by_agent and (not holder.by_agent if holder else stopped):
                news.add((UNBLOCKED, None))
        elif event.type == "dispatch.blocked":
            if event.by and not _SEEN_ONLY_AT_DISPATCH.intersection(event.data["blockers"]) and key in steps.sendable:
                news.add((UNBLOCKED, key))
        elif own and event.type in _ANSWERS:
            news = {each for each in news if each[1] != key}
        elif not own and _is_news(event):
            news.add((event.type, key))
        if event.type in _LEASE_ENDS:
            holder = None
    return {reason for reason, key in news if key is None or key in steps.open or key in steps.finished}


def _is_news(event: Happening) -> bool:
    if event.type in ("case.opened", "question.asked"):
        return event.by is not None and not event.by_agent
    return event.type in NEWS and not (event.type == "question.answered" and event.by_agent)
