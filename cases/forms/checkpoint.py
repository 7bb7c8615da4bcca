"""The form in which a person writes a checkpoint. What is left empty stands as it was."""

from typing import Any

from django import forms
from django.http import QueryDict

from cases.forms.fields import (
    AmountInput,
    FormWithRows,
    TextInput,
    Ticks,
    TimeInput,
    as_typed,
    filled,
    lines_input,
    offer,
    record_choices,
    rows_of,
    tag_for,
    with_budget,
)
from cases.queries.schemas import RecoveryRecord
from cases.rules.inputs import NewCheckpoint
from cases.rules.vocabulary import OutcomeStatus
from core.rules.types import validate
from core.web.display.values import visible
from core.web.forms import NameInput, PeriodField

# What a source keeps when only its version is given again.
_KEPT = {"uri", "classification", "max_age", "outcomes"}
_LIMITS = ("prohibited_actions", "allowed_tools", "budget", "deadline", "next_transitions")


def _topic_input(**kwargs: Any) -> TextInput:
    field = TextInput(rows=1, label="Topic", **kwargs)
    field.widget.attrs["list"] = "topics"
    return field


class FindingRow(forms.Form):
    key = _topic_input(help_text="Such as cause.")
    text = TextInput(rows=2, label="What you found")
    sources = lines_input("The addresses that it rests on, one to a line.")
    revises = forms.BooleanField(required=False, label="It replaces the earlier finding on this topic")
    tucked_away = ("sources", "revises")


class OutcomesRow(forms.Form):
    """A row for something that may bear on some outcomes alone."""

    outcomes = Ticks(label="Bears only on", help_text="With none ticked, it bears on all.")

    def __init__(self, *args: Any, keys: list[str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self, "outcomes", ((key, key) for key in keys))


class ConflictRow(OutcomesRow):
    text = TextInput(rows=2, label="What disagrees")
    key = _topic_input(required=False, help_text="Of the finding that it challenges, if any.")
    readings = lines_input("For the owner to choose from, one to a line.")
    sources = lines_input("Their addresses, one to a line.")
    field_order = ["text", "key", "readings", "sources"]
    tucked_away = ("readings", "sources", "outcomes")


class SourceRow(OutcomesRow):
    uri = TextInput(rows=1, label="Address", help_text="Such as status://provider.")
    version = TextInput(rows=1, label="Version read")
    observed_at = TimeInput(label="Read at", help_text="Left empty, it is now.")
    max_age = PeriodField(required=False, label="Read it again after")
    classification = NameInput(required=False, help_text="Such as internal.")
    digest = TextInput(rows=1, required=False, label="Checksum")
    field_order = ["uri", "version", "observed_at", "max_age", "classification", "digest"]
    tucked_away = ("observed_at", "max_age", "classification", "digest", "outcomes")


class CheckpointForm(FormWithRows):
    state = NameInput(help_text="A word for where the work is, such as investigating.")
    next_review_at = TimeInput(label="Next review")
    summary = TextInput(required=False, help_text="Enough for the next worker to go on. It replaces the last one.")
    decisions = lines_input("One to a line. Earlier ones stand.")
    open_questions = lines_input(label="New open questions")
    records = Ticks(label="Records", help_text="If one is corrected or erased, the next worker must refresh.")
    prohibited_actions = lines_input(label="Prohibit these actions")
    allowed_tools = lines_input(label="Allow only these tools")
    budget = AmountInput(label="Lower the budget to")
    currency = forms.CharField(required=False, max_length=3)
    deadline = TimeInput(label="Bring the deadline forward to")
    next_transitions = lines_input(label="States that may come next")

    def __init__(self, data: QueryDict | None, record: RecoveryRecord) -> None:
        super().__init__(data, initial={"state": record.state, "currency": record.budget and record.budget.currency})
        if record.permitted_states is not None:
            states = dict.fromkeys(filter(None, [record.state, *record.permitted_states]))
            self.fields["state"].help_text = f"One of: {', '.join(states)}."
        offer(self, "records", record_choices(record.context))
        keys = {"keys": [each.key for each in record.outcomes if each.status == OutcomeStatus.OPEN]}
        self.rows = {
            "findings": rows_of(FindingRow, 100)(data, prefix="findings"),
            "conflicts": rows_of(ConflictRow, 20)(data, prefix="conflicts", form_kwargs=keys),
            "sources": rows_of(SourceRow, 100)(data, prefix="sources", form_kwargs=keys),
        }
        self.topics = list(dict.fromkeys(as_typed(each.key) for each in record.findings if each.key))
        self.answers = {
            each.text: self._add_input("answer", each.text, "Answer to: ") for each in record.open_questions
        }
        self.reversals = {
            each.text: self._add_input("reverse", each.text, "Reason to withdraw: ") for each in record.decisions
        }
        self.cited = {each.uri: each.model_dump(mode="json", include=_KEPT) for each in record.sources}
        self.drops = {uri: self._add_input("drop", uri, "Reason to drop ") for uri in self.cited}
        if record.target:
            self.cited.setdefault(record.target, {"uri": record.target})
        self.versions = {uri: self._add_input("version", uri, "Version of ") for uri in self.cited}
        for source in record.sources:
            self.versions[source.uri].help_text = visible(f"Last read: {source.version} ({source.freshness}).")

    def _add_input(self, kind: str, about: str, label: str) -> forms.BoundField:
        name = f"{kind}_{tag_for(about)}"
        self.fields[name] = TextInput(rows=1, required=False, label=visible(label + about))
        return self[name]

    @property
    def sets_limits(self) -> bool:
        return self.is_bound and any(self[name].data for name in _LIMITS)

    @property
    def drops_sources(self) -> bool:
        return self.is_bound and any(field.data for field in self.drops.values())

    @property
    def drops_decisions(self) -> bool:
        return self.is_bound and any(field.data for field in self.reversals.values())

    def checkpoint(self) -> NewCheckpoint:
        stated = with_budget({name: self.cleaned_data.get(name) for name in self.base_fields})
        stated |= {name: [filled(row) for row in self.typed_rows(name)] for name in self.rows}
        read_again = [filled(self.cited[uri]) | {"version": version} for uri, version in self._typed(self.versions)]
        stated |= {
            "sources": [*read_again, *(stated["sources"] or [])],
            "drop_sources": [{"uri": uri, "reason": reason} for uri, reason in self._typed(self.drops)],
            "drop_decisions": [{"decision": text, "reason": reason} for text, reason in self._typed(self.reversals)],
            "answered": [{"question": question, "answer": answer} for question, answer in self._typed(self.answers)],
        }
        return validate(NewCheckpoint, filled(stated))

    def _typed(self, fields: dict[str, forms.BoundField]) -> list[tuple[str, str]]:
        return [(about, text) for about, field in fields.items() if (text := self.cleaned_data[field.name])]
