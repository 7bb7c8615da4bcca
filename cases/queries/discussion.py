"""A case's questions and comments as one list."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Case, Question
from cases.queries.comments import CommentView, read_comments
from cases.queries.questions import MAX_SHOWN, QuestionView, read_questions, with_actors
from retention.queries.access import Reader

Post = QuestionView | CommentView


def posts_in(case: Case) -> QuerySet[Question, tuple[UUID, datetime]]:
    """The ID and time of each comment and answered question, the latest first. Open questions are shown apart."""
    answered: QuerySet[Any, Any] = case.questions.exclude(answered_at=None).values_list("pk", "answered_at")
    comments: QuerySet[Any, Any] = case.comments.values_list("pk", "at")
    return answered.union(comments, all=True).order_by("-answered_at")


def read_posts(case: Case, posts: Iterable[tuple[UUID, datetime]], reader: Reader) -> list[Post]:
    ids = [id for id, _ in posts]
    found: list[Post] = [
        *read_questions(list(with_actors(case.questions.filter(pk__in=ids))), reader),
        *read_comments(list(case.comments.filter(pk__in=ids).select_related("by")), reader),
    ]
    return sorted(found, key=lambda post: ids.index(post.id))


def read_open_questions(case: Case, reader: Reader) -> list[QuestionView]:
    latest = with_actors(case.questions.filter(answered_at=None)).order_by("-at")[:MAX_SHOWN]
    return read_questions(list(latest), reader)
