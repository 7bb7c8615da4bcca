from django.db import models
from django.db.models import Q

from casekeep.dashboard.notices.kinds import Kind
from core.fields import NameField, choices, names
from core.models import Actor, Webhook


class Preference(models.Model):
    """The notices that one person has turned off. Someone with no row gets every kind, by email."""

    person = models.OneToOneField(Actor, models.PROTECT, primary_key=True, related_name="+")
    not_by_email = names()
    not_by_webhook = names()
    webhook = models.OneToOneField(Webhook, models.SET_NULL, null=True, related_name="+")


class Notice(models.Model):
    """The record that a person was notified, so that they are not notified twice. It is also the mail queue."""

    person = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    kind = NameField(choices=choices(Kind))
    # The key of the row that it is about, plus any values whose change deserves a new notice.
    occasion = NameField()
    # Such as "Case 12".
    title = NameField()
    path = NameField()
    # Lines to print under the title. Figures only, never content.
    detail = models.TextField(blank=True, default="", db_default="")
    raised_at = models.DateTimeField()
    # When its mail is next tried. Null if none is owed.
    mail_due_at = models.DateTimeField(null=True)
    mailed_at = models.DateTimeField(null=True)
    failures = models.PositiveIntegerField(default=0)
    trouble = NameField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["person", "kind", "occasion"], name="told_once")]
        indexes = [
            models.Index(fields=["mail_due_at"], condition=Q(mail_due_at__isnull=False), name="notice_to_mail"),
            models.Index(fields=["person", "kind", "raised_at"], name="notice_latest"),
        ]
