from django.db import models

from casekeep.integrations.feed.marks import Mark
from casekeep.integrations.feed.reading import Cursor
from core.fields import NameField, names
from core.models import Webhook


class Subscription(models.Model):
    """A webhook that is posted the events of cases, and its place in the feed."""

    name = NameField(primary_key=True)
    webhook = models.OneToOneField(Webhook, models.CASCADE, related_name="subscription")
    # Empty for all.
    types = names()
    workflows = names()
    # The parts of its cursor. They are not signed, so that they outlast every key.
    position = models.JSONField()

    def __str__(self) -> str:
        return self.name

    @property
    def cursor(self) -> Cursor:
        done, until, last = self.position
        return Cursor(Mark(*done), Mark(*until) if until else None, last)

    @cursor.setter
    def cursor(self, cursor: Cursor) -> None:
        self.position = [cursor.done, cursor.until, cursor.last]
