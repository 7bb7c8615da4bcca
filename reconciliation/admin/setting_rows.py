"""Settings that are typed as rows: headers and other mappings, and a request's body."""

import json
from collections.abc import Iterator
from typing import Any

from django import forms

from core.rules import jsontext
from core.web.typed_secrets import SecretWidget

MAX_ROWS = 200


class SecretInput(forms.CharField):
    def __init__(self, *, stored: bool = False, **kwargs: Any) -> None:
        attrs = {"autocomplete": "new-password", "placeholder": "Stored. Leave blank to keep it." if stored else False}
        kwargs.update(required=False, widget=SecretWidget(attrs))
        super().__init__(**kwargs)


class PairRow(forms.Form):
    name = forms.CharField()
    value = forms.CharField(required=False)


class SecretRow(forms.Form):
    name = forms.CharField()

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["value"] = SecretInput(stored=bool(self.initial))

    def clean(self) -> None:
        if not self.cleaned_data.get("value") and self.cleaned_data.get("name") != self.initial.get("name"):
            self.add_error("value", "Enter a value, or remove the row.")


class BodyRow(forms.Form):
    name = forms.CharField(label="Field")
    value = forms.CharField(required=False, strip=False)
    kind = forms.ChoiceField(
        label="Sent as",
        choices={"text": "Text or placeholder", "literal": "Number, true, false or null"},
        initial="text",
    )

    def clean(self) -> None:
        if self.cleaned_data.get("kind") != "literal":
            return
        try:
            value = json.loads(self.cleaned_data.get("value", ""))
            json.dumps(value, allow_nan=False)
        except (ValueError, RecursionError):
            value = ""
        if isinstance(value, str | list | dict):
            self.add_error("value", "Give a number, true, false or null. Or send it as text.")
        else:
            self.cleaned_data["value"] = value


class Rows(forms.BaseFormSet):  # type: ignore[type-arg]
    def pairs(self) -> dict[str, Any]:
        return {row.cleaned_data["name"]: row.cleaned_data["value"] for row in self._remaining_rows()}

    def clean(self) -> None:
        seen: list[str] = []
        for row in self._remaining_rows():
            name = row.cleaned_data["name"]
            if name in seen:
                row.add_error("name", "This is listed twice. Remove one of the rows.")
            elif isinstance(row, BodyRow) and any(_nested(name, other) for other in seen):
                row.add_error("name", "A field cannot have both a value and fields inside it. Rename one of them.")
            seen.append(name)

    def _remaining_rows(self) -> list[Any]:
        cleaned = [(row, getattr(row, "cleaned_data", {})) for row in self]
        return [row for row, values in cleaned if values.get("name") and not values.get("DELETE")]


def rows_of(row: type[forms.Form], form: forms.Form, prefix: str, initial: list[dict[str, Any]]) -> Any:
    rows = forms.formset_factory(row, Rows, extra=0, can_delete=True, max_num=MAX_ROWS, validate_max=True)
    return rows(form.data if form.is_bound else None, prefix=prefix, initial=initial)


def body_from(pairs: dict[str, Any]) -> dict[str, Any] | None:
    body: dict[str, Any] = {}
    for name, value in pairs.items():
        *outer, last = name.split(".")
        inner = body
        for step in outer:
            inner = inner.setdefault(step, {})
        inner[last] = value
    return body or None


def body_rows(body: Any) -> list[dict[str, Any]] | None:
    """The form's rows for a body. None if rows could not give it back exactly, as when it has a list in it."""
    if body is None:
        return []
    leaves = list(_leaves(body, ()))
    if len(leaves) > MAX_ROWS or not all(_fits_a_row(*leaf) for leaf in leaves):
        return None
    return [
        {"name": ".".join(path), "kind": "text", "value": leaf}
        if isinstance(leaf, str)
        else {"name": ".".join(path), "kind": "literal", "value": jsontext.dumps(leaf)}
        for path, leaf in leaves
    ]


def _leaves(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _fits_a_row(path: tuple[str, ...], leaf: Any) -> bool:
    plain = all(step and step == step.strip() and step.isprintable() and "." not in step for step in path)
    return bool(path) and plain and not isinstance(leaf, list | dict) and str(leaf).isprintable()


def _nested(one: str, other: str) -> bool:
    return one.startswith(f"{other}.") or other.startswith(f"{one}.")
