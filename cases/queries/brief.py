"""The brief. It is built from the recovery record when it is read, so it is never out of date and is no copy."""

from collections.abc import Sequence
from dataclasses import replace
from uuid import UUID

from django.db.models import Count, Q, Window

from cases.models import Case
from cases.queries import brief_knowledge, brief_questions, brief_work, history, recovery
from cases.queries.attempts import name_of
from cases.queries.case_state import CaseState
from cases.queries.records import MAX_TOTAL_BYTES
from cases.queries.schemas import OutcomeView, RecoveryRecord
from cases.rules.brief import fitting
from cases.rules.brief.structure import Brief, Item, ItemKind, ItemOrigin, Rank, Topic, say
from cases.rules.gate import Ruling
from core.errors import Invalid
from core.models import Actor, Event
from retention.queries import reads
from retention.queries.access import Reader

MAX_CHANGES = 10
_MAX_BYTES_PER_CHAR = 4
# The comings and goings of workers, and what the brief shows in full elsewhere.
_ROUTINE = (
    *("case.opened", "case.resumed", "case.resume_refused", "case.paused", "lease.lapsed", "token.issued"),
    *("record.written", "outcome.added", "proposal.made", "attempt.dispatched", "attempt.sending", "attempt.reported"),
    *("handoff.offered", "wait.started", "question.asked", "question.answered", "comment.added", "case.ready"),
)


def read_brief(case: Case, reader: Reader, *, outcome: str | None = None, max_chars: int | None = None) -> Brief:
    """The caller has checked the reader's access to the case. With no `max_chars`, it is never refused.

    A record that is left out is not logged as read, since a worker that has been served a change can clear its blocker.
    """
    loaded: set[UUID] = set()
    holding = replace(reader, to_log=loaded)
    room = max(MAX_TOTAL_BYTES, (max_chars or 0) * _MAX_BYTES_PER_CHAR)
    record, ruling = recovery.recover(case, reader.by, reader.now, reader=holding, context_bytes=room)
    if outcome is not None and all(each.key != outcome for each in record.outcomes):
        record.outcomes += _older_outcome(case, outcome, holding)
        record.outcomes_omitted -= 1
    whole = _assemble(case, record, ruling, reader.by)
    narrowed = whole if outcome is None else fitting.narrow(whole, outcome, _related(outcome, record.outcomes))
    brief = fitting.fit(narrowed, max_chars)
    shown = {item.record for item in brief.items}
    left_out = {item.record for item in whole.items} - shown
    left_out |= {change.successor for change in ruling.case.record_changes if change.record in left_out} - shown
    reads.note(reader.by, loaded - left_out, reader.now)
    return brief


def brief_from(case: Case, record: RecoveryRecord, ruling: Ruling, reader: Reader) -> Brief:
    """For a page that already has the recovery record, as its reader sees it."""
    return fitting.fit(_assemble(case, record, ruling, reader.by), None)


def _assemble(case: Case, record: RecoveryRecord, ruling: Ruling, by: Actor) -> Brief:
    changes, earlier_changes = _changes(case, by)
    items = [
        *brief_work.items(case, record, ruling),
        *brief_questions.items(record),
        *changes,
        *brief_knowledge.items(record, ruling),
    ]
    omitted = {
        ItemKind.OUTCOME: record.outcomes_omitted,
        ItemKind.CHANGE: earlier_changes,
        ItemKind.RECORD: brief_knowledge.records_omitted(record),
    }
    return Brief(
        case=case.pk,
        number=case.number,
        as_of=record.as_of,
        verdict=record.verdict,
        items=_with_origins(items),
        omitted=tuple((kind, count) for kind, count in omitted.items() if count),
    )


def _older_outcome(case: Case, key: str, reader: Reader) -> list[OutcomeView]:
    """An outcome that the record of a long thread leaves out."""
    state = CaseState(case, reader.now, among=Q(key=key))
    if (found := state.history_for_key(key)) is None:
        raise Invalid({"outcome": "This case has no outcome with that key. Give one of its own, or none."})
    return recovery.read_outcomes(state, [found], reader)


def _related(key: str, outcomes: Sequence[OutcomeView]) -> set[str]:
    """An outcome, and all that it comes after."""
    after = {outcome.key: outcome.after for outcome in outcomes}
    related, pending = set(), [key]
    while pending:
        if (key := pending.pop()) not in related:
            related.add(key)
            pending += after.get(key, ())
    return related


def _changes(case: Case, by: Actor) -> tuple[list[Item], int]:
    """The latest events since the reader's last checkpoint or, with none, an agent's; and how many more there are."""
    times = case.checkpoints.order_by("-number").values_list("at", flat=True)
    since = times.filter(by=by).first() or times.filter(by__is_agent=True).first() or case.opened_at
    events = history.events_of(case.pk).filter(at__gt=since).exclude(type__in=_ROUTINE)
    latest = list(events.annotate(total=Window(Count("pk"))).order_by("-number")[:MAX_CHANGES])
    return [*map(_change, reversed(latest))], latest[0].total - len(latest) if latest else 0


def _change(event: Event) -> Item:
    outcome, status = (str(event.data[name]) if event.data.get(name) else None for name in ("outcome", "status"))
    words = say("{}: {}", event.at, event.type.replace(".", " ").replace("_", " "))
    return Item(
        topic=Topic.CHANGES,
        kind=ItemKind.CHANGE,
        origin=ItemOrigin.UNKNOWN if event.actor else ItemOrigin.CASEKEEP,
        by=name_of(event.actor),
        words=words + (say(" for {}", outcome) if outcome else ()) + (say(", then {}", status) if status else ()),
        outcomes=(outcome,) if outcome else (),
        rank=Rank.HISTORY,
    )


def _with_origins(items: Sequence[Item]) -> tuple[Item, ...]:
    """The items, each saying whether its writer is a person or an agent."""
    writers = Actor.objects.filter(name__in={item.by for item in items if item.by}).values_list("name", "is_agent")
    origins = {name: ItemOrigin.AGENT if is_agent else ItemOrigin.PERSON for name, is_agent in writers}
    return tuple(replace(item, origin=origins.get(item.by or "", item.origin)) for item in items)
