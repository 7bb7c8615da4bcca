import json
from functools import cached_property, lru_cache

from django.db import models

from cases.rules.policy import Policy
from core.fields import NameField
from core.models import Actor


@lru_cache(maxsize=256)
def _parse(document: str) -> Policy:
    """Most requests need a policy, and few change one."""
    return Policy.model_validate(json.loads(document)).without_clashes()


class Workflow(models.Model):
    """A kind of case. One that nobody has set up is at version 0, with the safe defaults."""

    name = NameField(primary_key=True)
    version = models.PositiveIntegerField(default=0)
    document = models.JSONField(default=dict)

    # The document as text, where a query has selected that instead. A large one takes long to decode.
    document_text = ""

    def __str__(self) -> str:
        return self.name

    @cached_property
    def policy(self) -> Policy:
        return _parse(self.document_text or json.dumps(self.document))


class PolicyVersion(models.Model):
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="versions")
    version = models.PositiveIntegerField()
    document = models.JSONField()
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "version"], name="one_policy_version")]
