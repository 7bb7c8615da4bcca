"""The blockers that come from a case as a whole: its limits, its evidence and its waits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from cases.rules.blockers import REVIEWER, Code
from cases.rules.facts import AskerFacts, CaseFacts
from cases.rules.vocabulary import CaseStatus
from core.errors import Blocker
from retention.rules.changes import ERASED, RecordChange
from retention.rules.objections import is_objected_to

MAX_NAMED = 10
RECORD_CHANGES = {
    "corrected": (Code.RECORD_CORRECTED, "was corrected"),
    "stale": (Code.RECORD_CORRECTED, "was made from one that has been corrected"),
    "superseded": (Code.RECORD_SUPERSEDED, "was superseded"),
    "erased": (Code.RECORD_ERASED, "was erased or restricted"),
}
_SOURCE_DOUBTS = {
    Code.TARGET_CHANGED: "The case's target{} has changed since it was read: {}.",
    Code.SOURCE_CHANGED: "A source{} has changed since it was read: {}.",
    Code.SOURCE_STALE: "A source{} was read longer ago than its max_age allows: {}.",
}


def ended(status: str) -> Iterator[Blocker]:
    """The blocker of a cancelled or closed case."""
    if status == CaseStatus.CANCELLED:
        yield Code.CASE_CANCELLED.blocker("This case was cancelled.")
    elif status == CaseStatus.CLOSED:
        yield Code.CASE_CLOSED.blocker("This case is closed.")


def while_open(case: CaseFacts, asker: AskerFacts, now: datetime) -> list[Blocker]:
    """The blockers from an open case's limits, and from who is asking."""
    return [*_limit_blockers(case, now), *_asker_blockers(asker)]


def against_writes(case: CaseFacts, now: datetime) -> list[Blocker]:
    """The blockers from evidence in doubt and from waits. They stop no read and no undo."""
    records = () if case.restricted else _record_blockers(case.record_changes)
    return [*_conflict_blockers(case), *_source_blockers(case, now), *records, *_wait_blockers(case, now)]


def against_sender(case: CaseFacts, purposes: Sequence[str]) -> Iterator[Blocker]:
    """The blocker of a worker who acts for a purpose that a subject has objected to."""
    if any(is_objected_to(each, reader=purposes, record=()) for each in case.objections):
        remedy = "Leave this case to a worker with other purposes."
        yield Code.OBJECTED.blocker("A subject of this case has objected to a purpose of yours.", remedy=remedy)


def _limit_blockers(case: CaseFacts, now: datetime) -> Iterator[Blocker]:
    if None in case.frozen:
        yield Code.FROZEN.blocker("All sending is frozen.")
    if case.deadline and case.deadline <= now:
        yield Code.DEADLINE_PASSED.blocker("The case's deadline has passed.")
    if case.move_unconfirmed:
        yield Code.MOVE_UNCONFIRMED.blocker("This case came from another installation, which may still work on it.")
    if case.restricted:
        message, remedy = "A subject of this case was erased or restricted.", "Settle its effects, and close it."
        yield Code.RECORD_ERASED.blocker(message, remedy=remedy, cleared_by=REVIEWER)
    elif any(is_objected_to(each, reader=(), record=case.purposes) for each in case.objections):
        yield Code.OBJECTED.blocker("A subject of this case has objected to all that it is for.")


def _conflict_blockers(case: CaseFacts) -> Iterator[Blocker]:
    for named in case.open_conflicts:
        for key in _scope(case, named):
            message = f"Readings of the evidence{_for(key)} conflict."
            yield Code.CONFLICT_OPEN.blocker(message, outcome=key, cleared_by=case.owner or REVIEWER)


def _source_blockers(case: CaseFacts, now: datetime) -> Iterator[Blocker]:
    """One blocker for each kind of doubt and each outcome that it bears on, naming the sources by their places."""
    if case.target_moved:
        yield Code.TARGET_CHANGED.blocker("The case's target has changed since it was read.")
    found: dict[tuple[Code, str | None], list[int]] = defaultdict(list)
    for index, source in enumerate(case.sources):
        if source.changed and source.is_target:
            # The target is what the whole case is about.
            found[Code.TARGET_CHANGED, None].append(index)
        elif source.changed:
            for key in _scope(case, source.outcomes):
                found[Code.SOURCE_CHANGED, key].append(index)
        if source.stale(now):
            for key in _scope(case, source.outcomes):
                found[Code.SOURCE_STALE, key].append(index)
    for (code, key), indexes in found.items():
        numbers = ", ".join(str(index + 1) for index in indexes[:MAX_NAMED])
        more = f" and {len(indexes) - MAX_NAMED} more" if len(indexes) > MAX_NAMED else ""
        message = _SOURCE_DOUBTS[code].format(_for(key), f"number {numbers}{more} in the case's sources")
        yield replace(code.blocker(message, outcome=key), sources=tuple(indexes))


def _wait_blockers(case: CaseFacts, now: datetime) -> Iterator[Blocker]:
    for wait in case.waits:
        until = f"{wait.until.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
        for key in _scope(case, wait.outcomes):
            who = f"“{key}”" if key else "The case"
            if wait.until > now:
                message = f"{who} waits for something outside, until {until}."
                blocker = Code.WAITING.blocker(message, outcome=key, cleared_by=REVIEWER if wait.by_person else None)
            else:
                blocker = Code.WAIT_OVERDUE.blocker(f"{who} still waits for what was due by {until}.", outcome=key)
            yield replace(blocker, wait=wait.id)


def _scope(case: CaseFacts, named: tuple[str, ...]) -> tuple[str | None, ...]:
    """The outcomes that something stops, or None for all: so if it names none, or one that the case does not have."""
    if named and case.unloaded.union(outcome.key for outcome in case.outcomes).issuperset(named):
        return tuple(dict.fromkeys(named))
    return (None,)


def _for(key: str | None) -> str:
    return f" for “{key}”" if key else ""


def _record_blockers(changes: tuple[RecordChange, ...]) -> Iterator[Blocker]:
    """One blocker for each kind of change to the case's records, naming the new versions to read."""
    for code, what in dict(reversed(RECORD_CHANGES.values())).items():
        found = [each for each in changes if RECORD_CHANGES[each.change][0] == code]
        if replaced := [each for each in found if each.successor and code != Code.RECORD_ERASED][:MAX_NAMED]:
            places = ", ".join(f"/records/{each.successor} (in place of {each.record})" for each in replaced)
            remedy = f"Read the new version at {places}, and write a checkpoint."
            yield code.blocker(f"A record that this case relies on {what}.", remedy=remedy)
        elif found:
            named = ", ".join([f"/records/{each.record}" for each in found if each.change != ERASED][:MAX_NAMED])
            remedy = f"Resume, and write a checkpoint that does without {named or 'it'}."
            what = RECORD_CHANGES[found[0].change][1]
            yield code.blocker(f"A record that this case relies on {what}.", remedy=remedy)


def _asker_blockers(asker: AskerFacts) -> Iterator[Blocker]:
    if asker.withheld_records:
        yield Code.CONTEXT_WITHHELD.blocker("Some of this case's context is kept for other purposes, and is left out.")
    if asker.lease_held_by:
        yield Code.LEASE_HELD.blocker(f"{asker.lease_held_by} is working on it.", retry_after=asker.lease_seconds_left)
