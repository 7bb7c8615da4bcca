"""The four changes to a record. The dashboard and the admin both offer these very forms."""

from typing import Any, ClassVar

from django import forms

from core.admin.operations import Operation
from core.db import clock
from core.errors import Invalid
from core.rules.roles import PRIVACY, Role
from core.web.display.quantities import counted
from core.web.display.values import changes
from retention.actions import versions
from retention.forms import content
from retention.forms.classes import ClassChoice
from retention.models import Record
from retention.queries import forecasts, lineage, obstacles
from retention.queries.access import Reader
from retention.queries.forecasts import Forecast
from retention.queries.lineage import Reach, reach
from retention.queries.memories import with_memories
from retention.rules.vocabulary import REASON, Lifetime, Status

PARENTS_SHOWN = 20


class Change(Operation[Record]):
    roles: ClassVar[tuple[Role, ...]] = versions.EDITORS
    needs_content: ClassVar[bool] = True
    # What happens to the other records that it reaches.
    to_others: ClassVar[str] = ""
    # Whether what it destroys depends on what is typed, and so cannot be shown until the form is sent.
    forecast_needs_values: ClassVar[bool] = False
    # How many records the page said would be lost.
    may_destroy = 0

    reason = forms.CharField(widget=forms.Textarea, max_length=20_000, help_text="It is shown in the case's timeline.")

    @classmethod
    def applies_to(cls, row: Record) -> bool:
        return row.replaced_at is None

    @classmethod
    def label_for(cls, row: Record) -> str:
        return cls.label

    def reach(self) -> Reach | None:
        return None

    def forecast(self) -> Forecast:
        """What it would destroy by changing the record's dates."""
        return Forecast(1)

    def context(self) -> dict[str, Any]:
        return {}

    def receipt_for(self, reached: Reach | None) -> str:
        if reached is None:
            return self.done
        records = f" {counted(reached.records, 'other record')} {self.to_others}." if reached.records else ""
        cases = f" {counted(reached.open_cases, 'open case')} must refresh." if reached.open_cases else ""
        return f"{self.done}{records}{cases}"


class NewVersion(Change):
    def prepare(self) -> None:
        self.fields = content.fields_for(self.row.content) | self.fields

    def forecast(self) -> Forecast:
        return forecasts.of_replacing(self.row, clock.now())

    def arguments(self) -> dict[str, Any]:
        given = {"content": self.new_content, "reason": self.cleaned_data["reason"]}
        return {"record_id": self.row.pk, "may_destroy": self.may_destroy, "by": self.by, **given}

    @property
    def new_content(self) -> Any:
        return content.edited(self.row.content, self.cleaned_data)


class Correct(NewVersion):
    slug, label, done = "correct", "Correct", "The record is corrected."
    effect = "Use this if the record was wrong. It gets a new version, and all that was made from it goes stale."
    to_others = "will be stale"

    def reach(self) -> Reach:
        return reach(self.row, lineage.descendants([self.row.pk]), self.by)

    def perform(self) -> Record:
        if not any(changes(self.row.content, self.new_content)):
            raise Invalid({"__all__": "This says the same as before. Change what was wrong, or cancel."})
        return versions.correct(**self.arguments())


class Supersede(NewVersion):
    slug, label, done = "supersede", "Supersede", "The record is replaced."
    effect = (
        "Use this if things have moved on. The new version is built on the latest versions of this one's parents, "
        "and this one is no longer served as context."
    )
    to_others = "will still cite the old version"

    @classmethod
    def label_for(cls, row: Record) -> str:
        return "Replace" if row.status == Status.STALE else cls.label

    def reach(self) -> Reach:
        return reach(self.row, lineage.children_of([self.row.pk]), self.by)

    def context(self) -> dict[str, Any]:
        earlier = lineage.parents_of([self.row.pk]).only("status", "series")
        latest = Record.objects.filter(pk__in=lineage.latest_ids(list(earlier)))
        # A parent that changed is the newest, and the one that most needs reading.
        shown = Reader(self.by, clock.now()).read_all(latest.order_by("-created_at")[:PARENTS_SHOWN])
        stale = latest.filter(status=Status.STALE).exists()
        return {"parents": list(shown.values()), "parent_count": latest.count(), "stale": stale}

    def perform(self) -> Record:
        return versions.supersede(**self.arguments())


class Promote(Change):
    slug, label, done = "promote", "Promote", "This is now a company record, and you are its owner."
    effect = (
        "It becomes a company record that you own, kept under the class that you choose, counted from now. "
        "It no longer expires with its parents, but still follows their correction and erasure."
    )
    field_order = ["retention_class"]
    forecast_needs_values = True

    retention_class = ClassChoice(label="Class")

    @classmethod
    def applies_to(cls, row: Record) -> bool:
        return row.status == Status.CURRENT and row.lifetime != Lifetime.COMPANY

    def forecast(self) -> Forecast:
        return versions.preview_promotion(self.row, self.cleaned_data["retention_class"], clock.now())

    def perform(self) -> Record:
        return versions.promote(record_id=self.row.pk, may_destroy=self.may_destroy, by=self.by, **self.cleaned_data)


class Redact(Change):
    slug, label, done = "redact", "Redact", "The record is no longer served, and is queued for destruction."
    effect = "This erases the record, its other versions and all that was made from any of them. It cannot be undone."
    to_others = "will be erased with it"
    roles, needs_content, destructive = PRIVACY, False, True

    reason = forms.CharField(
        widget=forms.Textarea, max_length=20_000, help_text="It outlives the record, so do not repeat what that says."
    )

    @classmethod
    def applies_to(cls, row: Record) -> bool:
        return row.restricted_at is None and lineage.kin(records=[row.pk]).filter(destroyed_at=None).exists()

    def reach(self) -> Reach:
        return reach(self.row, lineage.kin(records=with_memories([self.row.pk])), self.by)

    def context(self) -> dict[str, Any]:
        reached = lineage.kin(records=with_memories([self.row.pk])).filter(destroyed_at=None).exclude(kind=REASON)
        return {"delayed": reached.alias(obstacle=obstacles.obstacle(clock.now())).exclude(obstacle="").count()}

    def perform(self) -> Record:
        return versions.redact(record_id=self.row.pk, reason=self.cleaned_data["reason"], by=self.by)


CHANGES: list[type[Change]] = [Correct, Supersede, Promote, Redact]
