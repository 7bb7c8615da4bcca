"""The forms through which the admin calls actions."""

from typing import ClassVar, Generic, TypeVar

from django import forms
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, QueryDict

from core.models import Actor
from core.web.binding import Shown

Row = TypeVar("Row", bound=Model)


class Operation(forms.Form, Generic[Row]):
    """A form whose `perform` calls an action. It is the only way that the admin changes a row.

    It runs under its section's `lock`, bound to the section's `state_of(row)` and its own `state()`.
    """

    slug: ClassVar[str]
    label: ClassVar[str]
    done: ClassVar[str]
    submit_label: ClassVar[str] = ""
    effect: str = ""
    destructive: ClassVar[bool] = False
    template: ClassVar[str] = "admin/operation.html"
    # The action's name for a field, to this form's name for it, where they differ.
    rename: ClassVar[dict[str, str]] = {}
    # False if `perform` calls another system, which must not happen under a lock.
    atomic: ClassVar[bool] = True
    row: Row  # Not set for an operation that creates one.
    request: HttpRequest  # Set on the admin's own pages.
    shown: Shown  # Set by the time that `perform` runs.

    def __init__(
        self, data: QueryDict | None, *, by: Actor, row: Row | None = None, request: HttpRequest | None = None
    ) -> None:
        super().__init__(data)
        self.by = by
        if request is not None:
            self.request = request
        if row is not None:
            self.row = row
        self.prepare()

    @classmethod
    def applies_to(cls, row: Row) -> bool:
        return True

    def prepare(self) -> None:
        """Set initial values and choices."""

    def state(self) -> dict[str, object]:
        """What this form shows and is bound to, besides its section's `state_of` the row."""
        return {}

    def perform(self) -> Row:
        raise NotImplementedError

    def receipt(self, request: HttpRequest, row: Row) -> HttpResponse | None:
        """A page to answer with, in place of the redirect to the row."""
        return None


class Edit(Operation[Row]):
    """A form that starts from the row's values, and is bound to them."""

    def state(self) -> dict[str, object]:
        return {str(self[name].label): value for name, value in self.initial.items()}
