"""Whether a file agrees with itself. The digest is easily made again, so the rows are held to the chain as well."""

import hmac
from collections.abc import Iterator
from decimal import Decimal
from typing import Any
from uuid import UUID

from casekeep.casefile import document, tables
from casekeep.casefile.format import CaseFile, FiledEvent
from cases.rules.vocabulary import AttemptStatus, CaseStatus, OutcomeStatus
from core.models import Actor
from core.rules import chain, jsontext

_CASE_STATUSES = {
    "case.opened": CaseStatus.OPEN,
    "case.reopened": CaseStatus.OPEN,
    "case.cancelled": CaseStatus.CANCELLED,
    "case.closed": CaseStatus.CLOSED,
}
_BEGINNINGS = ("attempt.dispatched", "attempt.imported", "attempt.done_by_hand")


def require_sound(file: CaseFile) -> None:
    try:
        for check in (_references, _chain, _content, _case, _revisions, _attempts, _refusals, _recovery):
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
    told = (opening.data["workflow"], opening.data["environment"], statuses[-1])
    tasks = _events(file, "case.opened", "case.objective_changed", "case.subjects_added")
    if told != (case.workflow, case.environment, case.status) or case.task != tasks[-1].record:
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
        told = (event.record, event.data["action"], event.data["destination"], event.data.get("currency", ""))
        filed = (revision.record, revision.action, revision.destination, revision.currency)
        if told != filed or _figure(event.data.get("amount")) != revision.amount:
            yield f"the amount or the action proposed at event {event.number} is not what the chain says"
    latest = {each.proposal: each.id for each in sorted(file.revisions, key=lambda each: each.number)}
    if latest != {proposal.id: proposal.current for proposal in file.proposals}:
        yield "a proposal is not at its latest revision"


def _attempts(file: CaseFile) -> Iterator[str]:
    begun = {event.about: event for event in _events(file, *_BEGINNINGS)}
    if begun.keys() != {attempt.id for attempt in file.attempts}:
        yield "its attempts are not what the chain says"
    statuses = {event.about: event.data["status"] for event in file.events if "status" in event.data}
    revisions = {revision.id: revision for revision in file.revisions}
    outcomes = {proposal.id: proposal.outcome for proposal in file.proposals}
    keys = {outcome.id: outcome.key for outcome in file.outcomes}
    for attempt in file.attempts:
        event, revision = begun[attempt.id], revisions[attempt.revision]
        agreements = {
            "status": attempt.status == statuses.get(attempt.id, AttemptStatus.IN_FLIGHT),
            "amount": (attempt.amount, attempt.currency) == (revision.amount, revision.currency),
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
    told = {(event.data["refusal"], event.data["refusal"] in lifted) for event in _events(file, "proposal.refused")}
    if told != {(str(refusal.id), refusal.lifted_at is not None) for refusal in file.refusals}:
        yield "its refusals are not what the chain says"


def _recovery(file: CaseFile) -> Iterator[str]:
    """Nothing is built from it, but it is what a person reads."""
    statuses = {str(attempt.id): attempt.status for attempt in file.attempts}
    amounts = {(str(revision.proposal), revision.number): revision.amount for revision in file.revisions}
    lapsed = (AttemptStatus.UNKNOWN, AttemptStatus.FAILED)
    agreements = [(file.recovery["id"], file.recovery["status"]) == (str(file.case.id), file.case.status)]
    for outcome in file.recovery["outcomes"]:
        if proposal := outcome["proposal"]:
            agreements.append(_figure(proposal["amount"]) == amounts[proposal["id"], proposal["revision"]])
        if attempt := outcome["attempt"]:
            shown, status = attempt["status"], statuses[attempt["id"]]
            agreements.append(shown == status or (status == AttemptStatus.IN_FLIGHT and shown in lapsed))
    if not all(agreements):
        yield "a status or an amount in its recovery record is not what the chain says"


def _events(file: CaseFile, *types: str) -> list[FiledEvent]:
    return [event for event in file.events if event.type in types]


def _figure(amount: Any) -> Decimal | None:
    return None if amount is None else Decimal(amount)
