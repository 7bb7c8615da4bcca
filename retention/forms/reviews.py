from typing import Any

from django import forms

from core.rules.types import validate
from core.web.forms import explained
from retention.forms.classes import ClassChoice
from retention.rules.inputs import Review, ReviewDecision

_DECISIONS = {
    ReviewDecision.DESTROY: "They stop being served now, and are destroyed with the summaries that follow them.",
    ReviewDecision.EXTEND: "They are kept, and come up for review again.",
    ReviewDecision.RECLASSIFY: "They follow another class's rule from now on.",
}


class Chosen(forms.MultipleChoiceField):
    """Identifiers ticked in a table. The action decides whether they are due."""

    def valid_value(self, value: Any) -> bool:
        return True


class ReviewForm(forms.Form):
    records = Chosen(widget=forms.MultipleHiddenInput, required=False)
    decision = forms.ChoiceField(choices=explained(_DECISIONS), widget=forms.RadioSelect)
    until = forms.DateTimeField(label="Extend until", required=False, widget=forms.DateInput({"type": "date"}))
    retention_class = ClassChoice(label="Reclassify as", required=False)

    def clean(self) -> None:
        if not self.cleaned_data.get("records"):
            self.add_error(None, "Tick the records that you are deciding on.")

    def review(self) -> Review:
        return validate(Review, {name: value or None for name, value in self.cleaned_data.items()})
