"""Consistency checks on a case file. Anyone can recompute the digest, so rows are also compared with the chain."""

import hmac
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from casekeep.integrations.casefile import document, tables
from casekeep.integrations.casefile.format import CaseFile, FiledEvent
from cases.rules.vocabulary import AttemptStatus, CaseStatus, OutcomeStatus
from core.models import Actor
from core.rules import chain, jsontext
from core.rules.names import normal_form

_CASE_STATUSES = {
    "case.opened": CaseStatus.OPEN,
    "case.reopened": CaseStatus.OPEN,
    "case.cancelled": CaseStatus.CANCELLED,
    "case.closed": CaseStatus.CLOSED,
}
_ATTEMPT_START_EVENTS = ("attempt.dispatched", "attempt.imported", "attempt.done_by_hand")


def require_consistent(file: CaseFile) -> None:
    of_rows = (_case, _revisions, _declines, _attempts, _refusals, _waits, _questions, _comments, _spot_checks)
    try:
        for check in (_references, _chain, _content, *of_rows, _recovery):
            for fault in check(file):
                raise document.altered(fault)
    except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError):
        raise document.malformed("an event or a record lacks what its kind must hold") from None


def _references(file: CaseFile) -> Iterator[str]:
    """Nothing may point outside the file, or it could attach this site's rows to the imported case."""
    held = {model: {entry.id for entry in entries} for model, entries in tables.entries_in(file).items()}
    held[Actor] = {actor.id for actor in file.actors}
    actors = [*(event.actor for event in file.events), *(actor.operator for actor in file.actors)]
    for model, id in [*tables.references_in(file), *((Actor, id) for id in actors if id)]:
        if id not in held[model]:
            yield f"the {model._meta.verbose_name} {id} is missing"
    records = {None, *(record.id for record in file.records)}
    for missing in {*(event.record for event in file.events), *(record.series for record in file.records)} - records:
        yield f"the record {missing} is missing"


def _chain(file: CaseFile) -> Iterator[str]:
    head = b""
    for number, event in enumerate(file.events, start=1):
        commitment = bytes.fromhex(event.commitment) if event.commitment else None
        head = chain.link(
            head,
            chain.Entry(
                file.case.id, event.type, event.at, event.actor, event.about, event.data, event.record, commitment
            ),
        )
        if (event.number, event.hash) != (number, head.hex()):
            yield f"its chain breaks at event {number}"


def _content(file: CaseFile) -> Iterator[str]:
    commitments: dict[UUID | None, str] = {}
    for record in file.records:
        if record.body is not None and record.key and not record.withheld:
            jsontext.canonical(jsontext.loads(record.body)).encode()
            commitments[record.id] = hmac.digest(bytes.fromhex(record.key), record.body.encode(), "sha256").hex()
        elif record.body is not None or record.key or not record.withheld:
            yield f"the record {record.id} is neither whole nor a tombstone"
    for event in file.events:
        if event.record in commitments and event.commitment not in (None, commitments[event.record]):
            yield f"the content of event {event.number} is not what the chain committed to"


def _case(file: CaseFile) -> Iterator[str]:
    case, opening = file.case, file.events[0]
    statuses = [_CASE_STATUSES[event.type] for event in _events(file, *_CASE_STATUSES)]
    in_chain = (normal_form(str(opening.data["workflow"])), opening.data["environment"], statuses[-1])
    tasks = _events(file, "case.opened", "case.objective_changed", "case.subjects_added")
    if in_chain != (normal_form(case.workflow), case.environment, case.status) or case.task != tasks[-1].record:
        yield "the case's workflow, task or status is not what the chain says"
    added = {(event.about, event.data["outcome"]) for event in _events(file, "outcome.added")}
    done = {event.about for event in _events(file, "outcome.completed")}
    done |= {attempt.outcome for attempt in file.attempts if attempt.status == AttemptStatus.SUCCEEDED}
    if added != {(outcome.id, outcome.key) for outcome in file.outcomes} or any(
        outcome.status == OutcomeStatus.DONE and outcome.id not in done for outcome in file.outcomes
    ):
        yield "its outcomes are not what the chain says"
    written = {(event.about, event.record) for event in _events(file, "checkpoint.written")}
    if written != {(checkpoint.id, checkpoint.record) for checkpoint in file.checkpoints}:
        yield "its checkpoints are not what the chain says"


def _revisions(file: CaseFile) -> Iterator[str]:
    made = {(event.about, event.data["revision"]): event for event in _events(file, "proposal.made")}
    if made.keys() != {(revision.proposal, revision.number) for revision in file.revisions}:
        yield "its proposals are not what the chain says"
    for revision in file.revisions:
        event = made[revision.proposal, revision.number]
        in_chain = (
            event.record,
            event.data["action"],
            normal_form(str(event.data["destination"])),
            event.data.get("currency", ""),
        )
        filed = (revision.record, revision.action, normal_form(revision.destination), revision.currency)
        if in_chain != filed or _decimal(event.data.get("amount")) != revision.amount:
            yield f"the amount or the action proposed at event {event.number} is not what the chain says"
        if event.data.get("undoes", "") != revision.undoes:
            yield f"what the proposal at event {event.number} undoes is not what the chain says"
        if event.data.get("edited", False) != (revision.edited_by is not None):
            yield f"who edited the proposal at event {event.number} is not what the chain says"
    latest = {each.proposal: each.id for each in sorted(file.revisions, key=lambda each: each.number)}
    if latest != {proposal.id: proposal.current for proposal in file.proposals}:
        yield "a proposal is not at its latest revision"


def _declines(file: CaseFile) -> Iterator[str]:
    """A decline can be reversed, but only by a later decision on that revision."""
    decisions = _events(
        file,
        "proposal.declined",
        "proposal.approved",
        "proposal.changes_requested",
        "proposal.refused",
        "proposal.revoked",
    )
    last = {(event.about, event.data.get("revision")): event.type for event in decisions}
    for revision in file.revisions:
        if last.get((revision.proposal, revision.number)) == "proposal.declined" and revision.declined_at is None:
            yield "its declined proposals are not what the chain says"


def _attempts(file: CaseFile) -> Iterator[str]:
    begun = {event.about: event for event in _events(file, *_ATTEMPT_START_EVENTS)}
    if begun.keys() != {attempt.id for attempt in file.attempts}:
        yield "its attempts are not what the chain says"
    statuses = {event.about: event.data["status"] for event in file.events if "status" in event.data}
    revisions = {revision.id: revision for revision in file.revisions}
    outcomes = {proposal.id: proposal.outcome for proposal in file.proposals}
    keys = {outcome.id: outcome.key for outcome in file.outcomes}
    findings = (event for event in _events(file, "attempt.verified", "attempt.resolved") if "amount" in event.data)
    booked = {
        event.about: (_decimal(event.data["amount"] or None), event.data.get("currency", "")) for event in findings
    }
    for attempt in file.attempts:
        event, revision = begun[attempt.id], revisions[attempt.revision]
        agreements = {
            "status": attempt.status == statuses.get(attempt.id, AttemptStatus.IN_FLIGHT),
            "amount": (attempt.amount, attempt.currency)
            == booked.get(attempt.id, (revision.amount, revision.currency)),
            "list of spared blockers": attempt.would_block == event.data.get("would_block", []),
            "revision": event.data.get("revision", revision.number) == revision.number,
            "outcome": attempt.outcome == outcomes[revision.proposal]
            and keys[attempt.outcome] == event.data["outcome"],
            "origin": attempt.imported == (event.type == "attempt.imported")
            and attempt.manual == (event.type == "attempt.done_by_hand"),
        }
        for field in (field for field, agrees in agreements.items() if not agrees):
            yield f"the {field} of the attempt at event {event.number} is not what the chain says"


def _refusals(file: CaseFile) -> Iterator[str]:
    lifted = {str(event.about) for event in _events(file, "refusal.lifted")}
    in_chain = {(event.data["refusal"], event.data["refusal"] in lifted) for event in _events(file, "proposal.refused")}
    if in_chain != {(str(refusal.id), refusal.lifted_at is not None) for refusal in file.refusals}:
        yield "its refusals are not what the chain says"


def _waits(file: CaseFile) -> Iterator[str]:
    in_chain: dict[UUID | None, tuple[object, datetime, bool]] = {}
    for event in _events(file, "wait.started", "wait.moved", "wait.ended", "case.closed", "case.cancelled"):
        if "until" in event.data:
            until = datetime.fromisoformat(str(event.data["until"]))
            in_chain[event.about] = event.data.get("outcome", ""), until, False
        else:
            for id in [event.about] if event.type == "wait.ended" else list(in_chain):
                in_chain[id] = (*in_chain[id][:2], True)
    if in_chain != {wait.id: (wait.outcome, wait.until, wait.ended_at is not None) for wait in file.waits}:
        yield "its waits are not what the chain says"


def _questions(file: CaseFile) -> Iterator[str]:
    asked = {
        (each.about, each.data["to"] == "people", each.actor, each.record) for each in _events(file, "question.asked")
    }
    answers = {(each.about, each.actor, each.record) for each in _events(file, "question.answered")}
    answered = (each for each in file.questions if each.answered_at or each.answered_by or each.answer)
    if asked != {(each.id, each.for_people, each.by, each.record) for each in file.questions}:
        yield "its questions are not what the chain says"
    if answers != {(each.id, each.answered_at and each.answered_by, each.answer) for each in answered}:
        yield "its answers are not what the chain says"


def _comments(file: CaseFile) -> Iterator[str]:
    in_chain = {(event.about, event.actor, event.record) for event in _events(file, "comment.added")}
    if in_chain != {(each.id, each.by, each.record) for each in file.comments}:
        yield "its comments are not what the chain says"
    comments = {each.record for each in file.comments}
    comments |= {record.id for record in file.records if record.series in comments}
    if any(not each.people_only and not comments.isdisjoint([each.id, *each.parents]) for each in file.records):
        yield "a comment is not marked as for people only"


def _spot_checks(file: CaseFile) -> Iterator[str]:
    events = _events(file, "audit.spot_checked")
    in_chain = {(event.about, event.data["result"], event.actor, event.record) for event in events}
    if in_chain != {(each.attempt, each.result, each.reviewer, each.note) for each in file.spot_checks}:
        yield "its spot checks are not what the chain says"


def _recovery(file: CaseFile) -> Iterator[str]:
    """The import ignores the recovery record, but people read it, so it must match too."""
    statuses = {str(attempt.id): attempt.status for attempt in file.attempts}
    amounts = {(str(revision.proposal), revision.number): revision.amount for revision in file.revisions}
    lapsed = (AttemptStatus.UNKNOWN, AttemptStatus.FAILED)
    agreements = [(file.recovery["id"], file.recovery["status"]) == (str(file.case.id), file.case.status)]
    for outcome in file.recovery["outcomes"]:
        if proposal := outcome["proposal"]:
            agreements.append(_decimal(proposal["amount"]) == amounts[proposal["id"], proposal["revision"]])
        if attempt := outcome["attempt"]:
            shown, status = attempt["status"], statuses[attempt["id"]]
            agreements.append(shown == status or (status == AttemptStatus.IN_FLIGHT and shown in lapsed))
    if not all(agreements):
        yield "a status or an amount in its recovery record is not what the chain says"


def _events(file: CaseFile, *types: str) -> list[FiledEvent]:
    return [event for event in file.events if event.type in types]


def _decimal(amount: Any) -> Decimal | None:
    return None if amount is None else Decimal(amount)
