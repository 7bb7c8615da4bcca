"""Agents' questions, and the comments that mention a person."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section
from cases.models import Mention, Question
from cases.queries.comments import COMMENTERS, mentions_of, unread_mentions
from cases.queries.ownership import falls_to
from cases.queries.questions import waiting_for_people
from core.models import Actor
from retention.queries.access import Readings


class Questions(Section[Question]):
    key, title, case_badge, tone = "questions", "Questions", "Question", "warn"
    kind, since_field = "question", "at"
    description = "An agent asked, and may be waiting for your answer."
    queue = ("at",)

    def waiting(self, now: datetime) -> QuerySet[Question]:
        return waiting_for_people(now)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Question]:
        return super().for_person(person, now).filter(falls_to(person, now)).select_related("by")

    def records(self, row: Question) -> list[UUID]:
        return [row.record_id]

    def item(self, row: Question, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what=f"{row.by.name} asks",
            about=readings.text(row.record_id, "text"),
            status="Unanswered",
            since=row.at,
            button="Answer",
            url=link("answer-question", row.pk),
        )


class Mentions(Section[Mention]):
    key, title, case_badge, tone = "mentions", "Mentions", "Mention", "info"
    kind, since_field = "mention", "at"
    description = "A colleague named you in a comment."
    roles = COMMENTERS
    personal = True
    # It says nothing of the state of its case.
    case_field = None
    queue = ("at",)
    deadlines_first = False

    def waiting(self, now: datetime) -> QuerySet[Mention]:
        return unread_mentions(now)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Mention]:
        return mentions_of(person, now).select_related("comment__by")

    def records(self, row: Mention) -> list[UUID]:
        return [row.comment.record_id]

    def item(self, row: Mention, readings: Readings, now: datetime) -> Item:
        return Item(
            id=row.pk,
            case=row.case,
            what=f"From {row.comment.by.name}",
            about=readings.text(row.comment.record_id, "text"),
            status="Unread",
            since=row.at,
            button="Read",
            url=link("case-discussion", row.case_id),
        )
