import uuid

from django.db import models

from core.fields import NameField, choices, names
from core.models import Actor
from retention.rules.expiry import Rule
from retention.rules.vocabulary import Disposal, Trigger


class RetentionClass(models.Model):
    """A rule for how long a kind of record is kept, and why. Each lifetime has a default class of the same code."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    code = NameField(unique=True)
    name = models.TextField()
    reason = models.TextField()
    owner = models.ForeignKey(Actor, models.PROTECT, null=True, blank=True, related_name="+")
    purposes = names()
    trigger = NameField(choices=choices(Trigger))
    period = NameField(blank=True, help_text="An ISO 8601 duration. With none, the period never ends.")
    action = NameField(choices=choices(Disposal))
    legal_duty = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "retention classes"

    def __str__(self) -> str:
        return self.code

    @property
    def rule(self) -> Rule:
        return Rule(self.period or None, Trigger(self.trigger), Disposal(self.action))
