"""Questions between agents and people, as readers see them."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Question
from cases.rules.vocabulary import CaseStatus
from core.db import prepared
from core.models import Actor
from core.rules.types import Reply
from retention.queries.access import Reader, Readings, folders_open_to, usable_records

# For each side.
MAX_OPEN = 20
MAX_SHOWN = 3 * MAX_OPEN
ANSWER_IS_NEWS_FOR = timedelta(days=1)


class QuestionView(Reply):
    id: UUID
    case: UUID
    to: Literal["people", "agent"]
    """Who may answer it."""
    status: Literal["open", "answered"]
    text: str | None
    choices: list[str]
    """Answers that the asker suggests. Any other may be given."""
    record: UUID
    by: str
    at: datetime
    answer: str | None
    answer_record: UUID | None
    answered_by: str | None
    answered_at: datetime | None


def with_actors(questions: QuerySet[Question]) -> QuerySet[Question]:
    return questions.select_related("by", "answered_by")


@prepared.Query
def questions_of(case_id: UUID) -> QuerySet[Question]:
    """Every open question, then those that were answered last."""
    return with_actors(Question.objects.filter(case=case_id)).order_by("-answered_at", "at")[:MAX_SHOWN]


def is_answerable(now: datetime) -> Q:
    """It is open, and what it asks has not been erased or restricted, or expired."""
    return Q(Exists(usable_records(now).filter(pk=OuterRef("record"))), answered_at=None)


def waiting_for_people(now: datetime) -> QuerySet[Question]:
    return Question.objects.filter(is_answerable(now), for_people=True, case__status=CaseStatus.OPEN)


def lately_answered(person: Actor, now: datetime) -> QuerySet[Question]:
    """This person's questions that an agent has just answered."""
    own = Question.objects.filter(for_people=False, by=person, answered_at__gt=now - ANSWER_IS_NEWS_FOR)
    return own.filter(folders_open_to(person, "case__folder")).select_related("case")


def records_of(questions: Iterable[Question]) -> list[UUID | None]:
    """The IDs of the records that `view_question` needs."""
    return [id for question in questions for id in (question.record_id, question.answer_id)]


def read_questions(questions: Sequence[Question], reader: Reader) -> list[QuestionView]:
    records = reader.read_many(records_of(questions))
    return [view_question(question, records) for question in questions]


def view_question(question: Question, records: Readings) -> QuestionView:
    return QuestionView(
        id=question.pk,
        case=question.case_id,
        to="people" if question.for_people else "agent",
        status="answered" if question.answered_at else "open",
        text=records.text(question.record_id, "text"),
        choices=records.texts(question.record_id, "choices"),
        record=question.record_id,
        by=question.by.name,
        at=question.at,
        answer=records.text(question.answer_id, "text"),
        answer_record=question.answer_id,
        answered_by=question.answered_by.name if question.answered_by else None,
        answered_at=question.answered_at,
    )
