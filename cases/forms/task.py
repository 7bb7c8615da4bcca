"""Amending a case. Only what the reviewer changed is sent, so that nobody else's change is undone."""

from datetime import datetime
from typing import Any

from django import forms
from django.core import signing
from django.http import QueryDict
from django.utils import timezone

from cases.forms.fields import AmountInput, TextInput, TimeInput, as_typed
from cases.queries.schemas import RecoveryRecord
from cases.rules.inputs import MAX_OUTCOMES, Amendment
from cases.rules.vocabulary import OutcomeStatus
from core.errors import Invalid
from core.rules.names import check_name
from core.rules.types import validate
from core.web.forms import LinesField, NameInput

FIELD_RENAMES = {"budget.amount": "budget", "budget.currency": "currency"}
_PLAIN_FIELDS = ("objective", "owner", "deadline", "next_review_at", "prohibited_actions")


def form_values(record: RecoveryRecord) -> dict[str, Any]:
    """The task as the form shows it."""
    return {
        "objective": as_typed(record.objective or ""),
        "owner": record.owner or "",
        "budget": record.budget.amount if record.budget else "",
        "currency": record.budget.currency if record.budget else "",
        "deadline": _local_time(record.deadline),
        "next_review_at": _local_time(record.next_review_at),
        "limit_tools": record.allowed_tools is not None,
        "allowed_tools": record.allowed_tools or [],
        "prohibited_actions": record.prohibited_actions,
        "outcomes": {
            each.key: {"description": as_typed(each.description or ""), "after": each.after}
            for each in record.outcomes
            if each.status == OutcomeStatus.OPEN
        },
    }


def _local_time(moment: datetime | None) -> str:
    return f"{timezone.localtime(moment):%Y-%m-%dT%H:%M}" if moment else ""


class NameLines(LinesField):
    """Names, typed one to a line. An error quotes the line that is at fault."""

    def clean(self, value: Any) -> list[str]:
        lines = super().clean(value)
        for line in lines:
            try:
                check_name(line)
            except ValueError as error:
                raise forms.ValidationError(f"“{line[:40]}”: {error}", code="invalid") from None
        return lines


class OutcomeRow(forms.Form):
    key = NameInput(in_urls=True)
    description = TextInput(rows=2)
    after = NameLines(label="Comes after", required=False, widget=forms.Textarea({"rows": 2}))


OutcomeRows = forms.formset_factory(OutcomeRow, extra=0, can_delete=True, max_num=MAX_OUTCOMES, validate_max=True)


class AmendForm(forms.Form):
    # The signed task that the form was first filled from. Edits are found by comparing with it, on every resend.
    seen = forms.CharField(widget=forms.HiddenInput)
    objective = TextInput()
    owner = NameInput(required=False, help_text="A reviewer, who is told. To ask them first, hand the case off.")
    budget = AmountInput(help_text="Empty for no budget.")
    currency = forms.CharField(required=False)
    deadline = TimeInput()
    next_review_at = TimeInput(label="Next review")
    retries = forms.IntegerField(
        label="More attempts", required=False, min_value=0, max_value=100, help_text="For each open outcome, from now."
    )
    limit_tools = forms.BooleanField(required=False, label="Allow only the tools listed")
    allowed_tools = NameLines(required=False, help_text="One to a line.", widget=forms.Textarea({"rows": 3}))
    prohibited_actions = NameLines(required=False, help_text="One to a line.", widget=forms.Textarea({"rows": 3}))
    reason = TextInput(help_text="It is kept in the case's history.")

    def __init__(self, data: QueryDict | None, record: RecoveryRecord) -> None:
        self.record, self.current = record, form_values(record)
        salt = f"amend {record.id}"
        try:
            self.shown = signing.loads(data.get("seen", ""), salt=salt) if data else self.current
        except signing.BadSignature:
            raise Invalid({"form": "It is incomplete. Open the case, and choose Amend again."}) from None
        seen = signing.dumps(self.shown, salt=salt, compress=True)
        super().__init__(data, initial={**self.shown, "seen": seen})
        self.fields["objective"].required = record.objective is not None
        rows = [{"key": key, **outcome} for key, outcome in self.shown["outcomes"].items()]
        self.outcomes = OutcomeRows(data, prefix="outcomes", initial=rows)
        for row in self.outcomes.initial_forms:
            row.fields["key"].disabled = True
            row.fields["description"].required = bool(row.initial.get("description"))

    def clean(self) -> dict[str, Any]:
        if self.outcomes.is_valid():
            self._refuse_finished_keys()
        if any(self.outcomes.errors) or self.outcomes.non_form_errors():
            self.add_error(None, "Check the marked outcomes and try again.")
        if self.cleaned_data.get("allowed_tools") and not self.cleaned_data.get("limit_tools"):
            self.add_error("allowed_tools", "Tick “Allow only the tools listed”, or empty this list.")
        if self.cleaned_data.get("budget") is not None and len(self.cleaned_data.get("currency", "")) != 3:
            self.add_error("currency", "Give the budget's currency as three letters, such as USD.")
        if self.shown["owner"] and self.cleaned_data.get("owner") == "":
            self.add_error("owner", "A case cannot be left with no owner. Name a reviewer.")
        return self.cleaned_data

    def amendment(self) -> Amendment:
        typed = self.cleaned_data
        changed = {name for name in self.shown.keys() - {"outcomes"} if self._changed(name)}
        asked = {name: typed[name] for name in _PLAIN_FIELDS if name in changed}
        if changed & {"budget", "currency"}:
            asked["budget"] = (
                None if typed["budget"] is None else {"amount": typed["budget"], "currency": typed["currency"]}
            )
        if changed & {"limit_tools", "allowed_tools"}:
            asked["allowed_tools"] = typed["allowed_tools"] if typed["limit_tools"] else None
        if typed["retries"] is not None:
            asked["retries"] = typed["retries"]
        if (outcomes := self._outcomes()) is not None:
            asked["outcomes"] = outcomes
        if not asked:
            raise Invalid({"__all__": "Nothing is changed. Change a field, or go back to the case."})
        return validate(Amendment, {**asked, "revision": self.record.revision, "reason": typed["reason"]})

    def _refuse_finished_keys(self) -> None:
        done = {each.key for each in self.record.outcomes if each.status == OutcomeStatus.DONE}
        for row in self.outcomes.extra_forms:
            if row.cleaned_data.get("key") in done and not row.cleaned_data.get("DELETE"):
                row.add_error("key", "A finished outcome has this key. Give the new one a key of its own.")

    def _changed(self, name: str) -> bool:
        was = self.shown[name]
        return bool(self.cleaned_data[name] != (was if isinstance(was, list | bool) else self._parse_shown(name, was)))

    def _parse_shown(self, name: str, shown: str) -> Any:
        try:
            return self.fields[name].to_python(shown)
        except forms.ValidationError:  # A time in the hour that repeats when the clocks go back.
            return shown

    def _outcomes(self) -> list[dict[str, Any]] | None:
        """The present list with the reviewer's edits made to it, or None if they made none."""
        current = {
            each.key: {"key": each.key, "description": each.description or "(Erased)", "after": each.after}
            for each in self.record.outcomes
            if each.status == OutcomeStatus.OPEN
        }
        wanted, added = dict(current), []
        for row in self.outcomes:
            typed, key = row.cleaned_data, row.initial.get("key")
            if typed.get("DELETE"):
                wanted.pop(key or "", None)
            elif key is None and typed:
                added.append({name: typed[name] for name in ("key", "description", "after")})
            elif key in wanted:
                edits = {name: typed[name] for name in ("description", "after") if typed[name] != row.initial[name]}
                wanted[key] = wanted[key] | edits
        return [*wanted.values(), *added] if added or wanted != current else None
