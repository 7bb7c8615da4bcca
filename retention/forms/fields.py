import re
from typing import Any
from uuid import UUID

from django import forms

UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class AddressField(forms.CharField):
    """An identifier, or the address of a page that has one, since that is what people have to hand."""

    def clean(self, value: Any) -> UUID | None:
        if not (text := super().clean(value)):
            return None
        if found := UUID_PATTERN.search(text):
            return UUID(found[0])
        raise forms.ValidationError("Paste the address of its page, or its identifier.")


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=20_000, widget=forms.Textarea(attrs={"rows": 3}))
