from django.db import models
from django.db.models import Q

from cases.models.authority import Revision
from cases.models.base import Row
from cases.models.cases import Case
from cases.rules.vocabulary import TodoKind
from core.fields import NameField, choices, names


class Todo(Row):
    """A blocker that only a person can clear, as the gate last gave it. It lists work, and never allows any."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="todos")
    kind = NameField(choices=choices(TodoKind))
    code = NameField()
    # The gate's own sentences, which hold names and numbers only.
    message = models.TextField()
    remedy = models.TextField()
    # The proposal's, if the blocker stops one.
    revision = models.ForeignKey(Revision, models.CASCADE, null=True, related_name="+", db_index=False)
    # The names of those whose approval stands, and the group whose approval is missing.
    approved_by = names()
    group = NameField(blank=True)
    since = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["since"], condition=Q(kind=kind.value), name=f"todo_{kind.value}") for kind in TodoKind
        ]


class GateCheck(models.Model):
    """When the gate must next be run on a case, to keep its to-dos true."""

    case = models.OneToOneField(Case, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField(db_index=True)
    # It is unlikely to change anything, so it comes after the others.
    precautionary = models.BooleanField(default=False)
    # An agent with the lease could take a step, as the gate last gave it. Like a to-do, it allows nothing.
    ready = models.BooleanField(default=False, db_default=False)
    # What the gate has been seen to stop, so that its being free can be announced.
    held = names(db_default=[])
    # When the job is to act on what the last check found.
    follow_up_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["case"], condition=Q(ready=True), name="gatecheck_ready"),
            models.Index(fields=["follow_up_at"], condition=Q(follow_up_at__isnull=False), name="gatecheck_follow_up"),
        ]
