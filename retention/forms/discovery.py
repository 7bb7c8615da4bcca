from datetime import datetime
from typing import Any

from django import forms
from django.db.models import QuerySet

from retention.models import Mention
from retention.queries import discovery
from retention.rules.mentions import MentionKind

TAG, TAG_ALL, IGNORE, RESUME = "tag", "tag_all", "ignore", "resume"


class MentionFilters(forms.Form):
    workflow = forms.CharField(required=False)
    agent = forms.CharField(required=False, label="Written by")
    kind = forms.ChoiceField(required=False, choices=[("", "Any"), *((each, each.label) for each in MentionKind)])
    ignored = forms.ChoiceField(required=False, label="Show", choices=[("", "To decide"), ("yes", "Ignored")])

    def clean_ignored(self) -> bool:
        return bool(self.cleaned_data["ignored"])

    def mentions(self, now: datetime) -> QuerySet[Mention]:
        if not self.is_valid():
            return Mention.objects.none()
        return discovery.discoveries(now, **{name: self.cleaned_data[name] for name in MentionFilters.base_fields})


class TickedMentions(forms.TypedMultipleChoiceField):
    def valid_value(self, value: Any) -> bool:
        return bool(value.isascii() and value.isdigit() and len(value) < 19)


class MentionDecision(MentionFilters):
    """An identifier is named by one of its mentions, so that no address holds it or its hash."""

    like = TickedMentions(required=False, coerce=int)
    decision = forms.ChoiceField(choices=[(each, each) for each in (TAG, TAG_ALL, IGNORE, RESUME)])
