"""Drawing a sample, and auditing its cases."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Exists, OuterRef

from casekeep.dashboard.audits import queries
from casekeep.dashboard.audits.models import Audit, Sample
from casekeep.dashboard.audits.questions import CONCERNS, ELEMENTS
from cases.actions.locking import LockedCase, lock_case
from cases.models import Workflow
from cases.queries import cases
from cases.rules.vocabulary import Origin
from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role
from retention.models import Record
from retention.queries.changes import restriction_on

MAX_SAMPLE_SIZE = 200


@dataclass(frozen=True)
class Answer:
    """For an element, whether it could be rebuilt. For a concern, whether it was found."""

    yes: bool
    text: str = ""


@action
def draw_sample(*, workflow: str | None, first_day: date, last_day: date, size: int, by: Actor) -> Sample:
    """Draw cases at random, leaving out imported history, erased cases, and those that already wait for an audit."""
    by.require(Role.MANAGER)
    if last_day < first_day:
        raise Invalid({"last_day": "This is before the first day. Give a later one."})
    lock_names(["audits"])
    population = cases.visible_to(by).filter(
        ~Exists(queries.waiting().filter(case=OuterRef("pk"))),
        origin=Origin.LIVE,
        opened_at__date__range=(first_day, last_day),
        task__destroyed_at=None,
    )
    if workflow:
        population = population.filter(workflow=workflow)
    drawn = list(population.order_by("?").values_list("pk", flat=True)[:size])
    if not drawn:
        raise Conflict("No case of that period is left to audit. Choose a longer period, or another workflow.")
    sample = Sample.objects.create(
        drawn_by=by,
        drawn_at=clock.now(),
        workflow=Workflow.objects.get(name=workflow) if workflow else None,
        first_day=first_day,
        last_day=last_day,
        population=population.count(),
    )
    Audit.objects.bulk_create(Audit(sample=sample, case_id=id) for id in drawn)
    journal.append(journal.ADMINISTRATION, "sample.drawn", by=by, at=sample.drawn_at, about=sample.pk, size=len(drawn))
    return sample


@action
def withdraw_unfinished(*, sample_id: UUID, by: Actor) -> int:
    by.require(Role.MANAGER)
    now, visible = clock.now(), queries.visible_to(by).filter(sample=sample_id).values("pk")
    if count := queries.waiting().filter(pk__in=visible).update(withdrawn_at=now):
        journal.append(journal.ADMINISTRATION, "sample.withdrawn", by=by, at=now, about=sample_id, count=count)
    return count


@action
def start(*, audit_id: UUID, by: Actor) -> None:
    """Claim the audit and start timing it. Starting one's own audit again changes nothing."""
    with lock_case(cases.case_id_of(Audit, audit_id), by) as locked:
        audit = _lock_audit(audit_id, by)
        if audit.reviewer_id != by.pk:
            audit.reviewer, audit.started_at = by, locked.now
            audit.save()
            # Not `locked.note`: an audit is not work on the case, and must not make an idle case look active.
            journal.append(audit.case_id, "audit.started", by=by, at=locked.now, about=audit.pk)


@action
def give_up(*, audit_id: UUID, by: Actor) -> None:
    """Put an audit that one has started back in the other reviewers' inboxes."""
    by.require(Role.REVIEWER)
    with lock_case(cases.case_id_of(Audit, audit_id), by) as locked:
        if not queries.waiting().filter(pk=audit_id, reviewer=by).update(reviewer=None, started_at=None):
            raise Conflict("You do not hold this audit, so nothing was done.")
        journal.append(locked.case.pk, "audit.given_up", by=by, at=locked.now, about=audit_id)


@action
def finish(*, audit_id: UUID, answers: Mapping[str, Answer], by: Actor) -> Audit:
    with lock_case(cases.case_id_of(Audit, audit_id), by) as locked:
        audit = _lock_audit(audit_id, by)
        if audit.reviewer_id != by.pk:
            raise Conflict("Start this audit first, so that its time is measured.")
        _require_complete(answers)
        texts = {key: answer.text for key, answer in answers.items() if answer.text}
        record = audit.record = keep_answers(locked, texts)
        audit.gaps = [key for key in ELEMENTS if not answers[key].yes]
        audit.concerns = [key for key in CONCERNS if answers[key].yes]
        audit.finished_at = locked.now
        audit.save()
        journal.append(
            audit.case_id,
            "audit.finished",
            by=by,
            at=locked.now,
            about=audit.pk,
            record=record,
            gaps=audit.gaps,
            concerns=audit.concerns,
        )
        return audit


def keep_answers(locked: LockedCase, texts: dict[str, str]) -> Record | None:
    """A reviewer's words may quote any record, so the erasure of anyone in the case must reach them."""
    others = [each for each in locked.case.folder.other_subjects if not restriction_on([each], lock=True).erased]
    return locked.store.keep_evidence("audit", texts, about=others)


def require_open_to(audit: Audit, by: Actor) -> None:
    by.require(Role.REVIEWER)
    if not audit.is_waiting:
        raise Conflict(f"This audit has been {'finished' if audit.finished_at else 'withdrawn'}.")
    if not queries.independent(by).filter(pk=audit.pk).exists():
        raise Forbidden("You, or an agent that you operate, had a part in this case. Another reviewer must audit it.")
    if not queries.open_to(by, clock.now()).filter(pk=audit.pk).exists():
        raise Conflict(f"{audit.reviewer} has started this audit. Choose another from your inbox.")


def _lock_audit(audit_id: UUID, by: Actor) -> Audit:
    audit = Audit.objects.select_for_update().get(pk=audit_id)
    require_open_to(audit, by)
    return audit


def _require_complete(answers: Mapping[str, Answer]) -> None:
    errors = {}
    for key in (*ELEMENTS, *CONCERNS):
        if key not in answers:
            errors[key] = "Choose an answer."
        elif not answers[key].text and key in ELEMENTS:
            errors[f"{key}_text"] = "Give your answer, or say what the record lacks."
        elif not answers[key].text and answers[key].yes:
            errors[f"{key}_text"] = "Say where it is, without copying it."
    if errors:
        raise Invalid(errors)
