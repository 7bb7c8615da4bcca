"""Comments as people see them, and whom they can mention."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from cases.models import Case, Comment, Mention
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Reply
from retention.queries.access import Reader, barred_from, folders_open_to, usable_records

COMMENTERS = (Role.REVIEWER, Role.MANAGER, Role.PRIVACY)


class CommentView(Reply):
    id: UUID
    case: UUID
    text: str | None
    record: UUID
    by: str
    at: datetime
    mentioned: list[str]
    """The colleagues who were told of it."""


def read_comments(comments: Sequence[Comment], reader: Reader) -> list[CommentView]:
    records = reader.read_many(comment.record_id for comment in comments)
    mentioned: dict[UUID, list[str]] = {comment.pk: [] for comment in comments}
    mentions = Mention.objects.filter(comment__in=comments).order_by("person__name")
    for comment_id, name in mentions.values_list("comment", "person__name"):
        mentioned[comment_id].append(name)
    return [
        CommentView(
            id=comment.pk,
            case=comment.case_id,
            text=records.text(comment.record_id, "text"),
            record=comment.record_id,
            by=comment.by.name,
            at=comment.at,
            mentioned=mentioned[comment.pk],
        )
        for comment in comments
    ]


def colleagues_on(case: Case, person: Actor) -> list[Actor]:
    """The other people who may read this case."""
    others = Actor.objects.filter(is_agent=False, is_active=True, roles__overlap=list(COMMENTERS)).exclude(pk=person.pk)
    return [other for other in others.order_by("name") if not barred_from(case.folder, other)]


def unread_mentions(now: datetime) -> QuerySet[Mention]:
    """Those whose comment has not been erased or restricted, or expired."""
    return Mention.objects.filter(Exists(usable_records(now).filter(pk=OuterRef("comment__record"))), read_at=None)


def mentions_of(person: Actor, now: datetime) -> QuerySet[Mention]:
    """This person's unread mentions, in the cases that they may still read."""
    return unread_mentions(now).filter(folders_open_to(person, "case__folder"), person=person).select_related("case")
