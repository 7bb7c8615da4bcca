"""The forms through which the admin calls actions."""

import json
from typing import Any, ClassVar, Generic, TypeVar

from django import forms
from django.core import signing
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, QueryDict

from core.display.values import as_json
from core.models import Actor
from core.pages import STALE, replace_value

Row = TypeVar("Row", bound=Model)


class Operation(forms.Form, Generic[Row]):
    """A form whose `perform` calls an action. It is the only way that the admin changes a row."""

    slug: ClassVar[str]
    label: ClassVar[str]
    done: ClassVar[str]
    submit_label: ClassVar[str] = ""
    effect: ClassVar[str] = ""
    destructive: ClassVar[bool] = False
    template: ClassVar[str] = "admin/operation.html"
    # The action's name for a field, to this form's name for it, where they differ.
    rename: ClassVar[dict[str, str]] = {}
    row: Row  # Not set for an operation that creates one.

    def __init__(self, data: QueryDict | None, *, by: Actor, row: Row | None = None) -> None:
        super().__init__(data)
        self.by = by
        if row is not None:
            self.row = row
        self.prepare()

    @classmethod
    def applies_to(cls, row: Row) -> bool:
        return True

    def prepare(self) -> None:
        """Set initial values and choices."""

    def revision_shown(self) -> int | None:
        """For a form with a hidden `revision`: the row's, as this page shows it."""
        return None

    def perform(self) -> Row:
        raise NotImplementedError

    def receipt(self, request: HttpRequest, row: Row) -> HttpResponse | None:
        """A page to answer with, in place of the redirect to the row."""
        return None


class Edit(Operation[Row]):
    """For a row with no revision of its own. If its values changed while the form was open, it says how."""

    missed: dict[str, Any] | None = None

    def __init__(self, data: QueryDict | None, *, by: Actor, row: Row | None = None) -> None:
        super().__init__(data, by=by, row=row)
        self.current = json.loads(as_json({self[name].label: value for name, value in self.initial.items()}))
        self.fields["seen"] = forms.CharField(widget=forms.HiddenInput, initial=signing.dumps(self.current))

    def clean(self) -> None:
        try:
            seen = signing.loads(self.cleaned_data.get("seen", ""))
        except signing.BadSignature:
            seen = {}
        if seen != self.current:
            self.missed = {"before": seen, "after": self.current}
            self.add_error(None, STALE)
            replace_value(self, "seen", signing.dumps(self.current))
