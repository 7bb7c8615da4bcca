"""Keeping a record in a case, and finding one."""

from django import forms
from django.http import QueryDict

from cases.forms.fields import TextInput, Ticks, filled, lines_input, offer, option, record_choices, tag_for
from cases.queries.schemas import RecoveryRecord
from cases.rules.inputs import NewRecord
from cases.rules.vocabulary import FindingStatus
from core.rules.types import validate
from core.web.display.values import label
from core.web.forms import NameInput
from retention.rules.vocabulary import Lifetime, Sensitivity

_LIFETIMES = {
    Lifetime.WORKFLOW: ("For this case", "Workers are given it until the case ends."),
    Lifetime.WORKING: ("While I hold the case", "Only you see it, and it ends when you hand the case back."),
    Lifetime.EVIDENCE: ("As evidence", "Kept to explain a decision later, and never given to workers as guidance."),
    Lifetime.COMPANY: ("As a company record", "It outlives the case, under a retention class."),
}


class RecordForm(forms.Form):
    content = TextInput(rows=6, label="Text")
    pinned = forms.BooleanField(required=False, label="Pin it", help_text="A pinned record is in every brief.")
    kind = NameInput(initial="note", help_text="Such as note or summary.")
    lifetime = forms.ChoiceField(label="Keep it", widget=forms.RadioSelect, initial=Lifetime.WORKFLOW.value)
    findings = Ticks(label="Findings that a summary rests on", help_text="With none ticked, it rests on all.")
    parents = Ticks(label="Made from", help_text="It follows their correction and erasure.")
    subjects = lines_input("Beside those of the case. One to a line, such as customer:1042.", label="Also about")
    purposes = lines_input("One to a line.", label="Use it only for")
    sensitivity = forms.ChoiceField(
        required=False, choices=[("", "The default"), *((each.value, label(each)) for each in Sensitivity)]
    )
    retention_class = NameInput(required=False, help_text="Its code. Left empty, the default for how it is kept.")
    tucked_away = ("findings", "parents", "subjects", "purposes", "sensitivity", "retention_class")

    def __init__(self, data: QueryDict | None, record: RecoveryRecord, *, lease: str) -> None:
        super().__init__(data)
        self.lease = lease
        lifetimes = (each for each in _LIFETIMES if lease or each != Lifetime.WORKING)
        offer(self, "lifetime", ((each.value, option(*_LIFETIMES[each])) for each in lifetimes))
        offer(self, "parents", record_choices(record.context))
        accepted = {each.key: each.text for each in record.findings if each.status == FindingStatus.ACCEPTED}
        self.keys = {tag_for(key): key for key in accepted if key}
        offer(self, "findings", ((tag, option(key, (accepted[key] or "")[:120])) for tag, key in self.keys.items()))

    def record(self) -> NewRecord:
        typed = self.cleaned_data
        findings = [self.keys[tag] for tag in typed.get("findings", [])]
        lease = self.lease if typed["lifetime"] == Lifetime.WORKING else None
        return validate(NewRecord, filled({**typed, "findings": findings, "lease": lease}))


class RecordFilter(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=200, widget=forms.SearchInput)
    kind = forms.ChoiceField(required=False)

    def __init__(self, data: QueryDict, kinds: list[str]) -> None:
        super().__init__(data)
        offer(self, "kind", [("", "All"), *((kind, label(kind)) for kind in kinds)])
