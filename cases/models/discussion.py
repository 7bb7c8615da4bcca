from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.cases import Case
from core.models import Actor
from retention.models import Record


class Question(Row):
    """An agent's question for people, or a person's for the agent. It blocks nothing."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="questions")
    for_people = models.BooleanField()
    # Holds the text and the choices.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    answer = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    answered_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    answered_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["at"], condition=Q(for_people=True, answered_at=None), name="question_waiting"),
            models.Index(fields=["by", "answered_at"], condition=Q(for_people=False), name="question_of_person"),
        ]


class Comment(Row):
    """What one person says to others about a case. Its record is for people only."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="comments")
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()


class Mention(Row):
    """A comment named this person. It is in their inbox until they have read it."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="mentions")
    comment = models.ForeignKey(Comment, models.PROTECT, related_name="mentions")
    person = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    read_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["person", "at"], condition=Q(read_at=None), name="mention_unread")]
