from functools import cached_property

from django.db import models

from cases.rules.policy import Policy
from core.fields import NameField
from core.models import Actor


class Workflow(models.Model):
    """A kind of case. One that nobody has set up is at version 0, with the safe defaults."""

    name = NameField(primary_key=True)
    version = models.PositiveIntegerField(default=0)
    document = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def policy(self) -> Policy:
        return Policy.model_validate(self.document)


class PolicyVersion(models.Model):
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    version = models.PositiveIntegerField()
    document = models.JSONField()
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "version"], name="one_policy_version")]
