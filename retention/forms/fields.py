import re
from typing import Any
from uuid import UUID

from django import forms

from retention.models import Folder
from retention.rules.case_numbers import case_number_in

UUID_PATTERN = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


class AddressField(forms.CharField):
    """An identifier, or the address of a page that has one, since that is what people have to hand."""

    remedy = "Paste the address of its page, or its identifier."

    def clean(self, value: Any) -> UUID | None:
        if not (text := super().clean(value)):
            return None
        if found := UUID_PATTERN.search(text):
            return UUID(found[0])
        raise forms.ValidationError(self.remedy)


class CaseField(AddressField):
    """It takes a case's number too. Only for the privacy desk, which is open to every workflow."""

    widget = forms.TextInput(attrs={"placeholder": "Its number or address"})
    remedy = "Give the case's number, or paste the address of its page."

    def clean(self, value: Any) -> UUID | None:
        if (number := case_number_in(self.to_python(value) or "")) is None:
            return super().clean(value)
        if folder := Folder.objects.filter(case__number=number).first():
            return folder.pk
        raise forms.ValidationError(f"There is no case {number}. Check the number.")


class ReasonForm(forms.Form):
    reason = forms.CharField(max_length=20_000, widget=forms.Textarea(attrs={"rows": 3}))
