"""A form made from a connector's `Settings` model. Each setting is a part, which adds its controls and reads them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django import forms
from pydantic import BaseModel, SecretStr
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from core.web.display.values import label
from core.web.forms import LinesField
from reconciliation.admin import setting_rows as rows
from reconciliation.rules.masking import MASK

# A part with this value is not sent, so the model's default applies, or the model says that it is required.
LEFT_OUT = object()

# A label and a line of help, by a setting's dotted path or by its last step. A choice adds its value to the path.
Labels = Mapping[str, tuple[str, str]]


@dataclass(frozen=True)
class Setting:
    path: tuple[str, ...]
    type: Any
    optional: bool
    required: bool
    # As it is stored, with credentials masked, or else its default.
    value: Any
    label: str
    help: str

    @property
    def name(self) -> str:
        return "-".join(("connector", *self.path))


class Part(ABC):
    template = "admin/reconciliation/parts/fields.html"

    def __init__(self, form: forms.Form, setting: Setting) -> None:
        self.form, self.setting = form, setting
        self.names: list[str] = []

    @abstractmethod
    def value(self) -> Any: ...

    def is_valid(self) -> bool:
        """Validate what the form itself does not, such as a formset."""
        return True

    def walk(self) -> Iterator["Part"]:
        yield self

    def fields(self) -> list[forms.BoundField]:
        return [self.form[name] for name in self.names]

    def _add(self, field: forms.Field, suffix: str = "") -> None:
        self.names.append(self.setting.name + suffix)
        self.form.fields[self.names[-1]] = field

    def _cleaned(self, suffix: str = "") -> Any:
        return self.form.cleaned_data.get(self.setting.name + suffix)


class FieldPart(Part):
    def __init__(self, form: forms.Form, setting: Setting, field: forms.Field) -> None:
        super().__init__(form, setting)
        field.label, field.help_text, field.initial = setting.label, setting.help, setting.value
        field.required = setting.required and setting.type is not bool
        # The model says what is missing, since a field is not needed while its group is off.
        field.validate = lambda value: None  # type: ignore[method-assign]
        self._add(field)

    def value(self) -> Any:
        cleaned = self._cleaned()
        if cleaned not in (None, "", []):
            return cleaned
        if self.setting.optional:
            return cleaned if cleaned == self.setting.value else None
        return LEFT_OUT if self.setting.required or cleaned is None else cleaned


class SecretPart(Part):
    def __init__(self, form: forms.Form, setting: Setting) -> None:
        super().__init__(form, setting)
        self.stored = setting.value == MASK
        field = rows.SecretInput(stored=self.stored, label=setting.label, help_text=setting.help)
        field.required = setting.required
        field.validate = lambda value: None  # type: ignore[method-assign]
        self._add(field)
        if self.stored and not setting.required:
            self._add(forms.BooleanField(label=f"Remove the stored {setting.label.lower()}", required=False), "-remove")

    def value(self) -> Any:
        return self._cleaned() or (MASK if self.stored and not self._cleaned("-remove") else LEFT_OUT)


class ReadOnlyPart(Part):
    """A setting whose type has no form control. Its stored value is kept."""

    template = "admin/reconciliation/parts/kept.html"

    def value(self) -> Any:
        return LEFT_OUT if self.setting.value is None and not self.setting.optional else self.setting.value


class MappingPart(Part):
    template = "admin/reconciliation/parts/rows.html"

    def __init__(self, form: forms.Form, setting: Setting, *, keys: Any, secret: bool) -> None:
        super().__init__(form, setting)
        row: type[forms.Form] = rows.SecretRow if secret else rows.PairRow
        if get_origin(keys) is Literal:
            choices = {"": "Choose", **{key: label(key) for key in get_args(keys)}}
            row = type(row.__name__, (row,), {"name": forms.ChoiceField(choices=choices)})
        initial = [{"name": name, "value": value} for name, value in (setting.value or {}).items()]
        self.rows, self.secret = rows.rows_of(row, form, setting.name, initial), secret

    def is_valid(self) -> bool:
        return bool(self.rows.is_valid())

    def value(self) -> Any:
        pairs = {name: value or MASK if self.secret else value for name, value in self.rows.pairs().items()}
        return None if not pairs and self.setting.optional and self.setting.value is None else pairs


class BodyPart(Part):
    template = "admin/reconciliation/parts/rows.html"

    def __init__(self, form: forms.Form, setting: Setting) -> None:
        super().__init__(form, setting)
        initial = rows.body_rows(setting.value)
        self.kept = initial is None
        self.rows = rows.rows_of(rows.BodyRow, form, setting.name, initial or [])
        if self.kept:
            self._add(forms.BooleanField(label="Replace it with the rows below", required=False), "-replace")

    def is_valid(self) -> bool:
        if not self.rows.is_valid():
            return False
        if self._is_kept() and self.rows.pairs():
            self.form.add_error(self.names[0], "The rows would have no effect. Tick this, or remove them.")
        return True

    def value(self) -> Any:
        return self.setting.value if self._is_kept() else rows.body_from(self.rows.pairs())

    def _is_kept(self) -> bool:
        return self.kept and not self._cleaned("-replace")


class GroupPart(Part):
    """A nested settings model. One that is optional has a checkbox that turns it on."""

    template = "admin/reconciliation/parts/group.html"

    def __init__(self, form: forms.Form, setting: Setting, labels: Labels) -> None:
        super().__init__(form, setting)
        if setting.optional:
            on = setting.value is not None
            self._add(forms.BooleanField(label=setting.label, help_text=setting.help, required=False, initial=on))
        self.parts = [
            _part_for(form, _setting(setting, name, field, labels), labels)
            for name, field in setting.type.model_fields.items()
        ]
        # What must be filled in comes first, and what every connector inherits comes last.
        self.parts.sort(key=lambda part: (not part.setting.required, part.setting.path == ("timeout_seconds",)))

    def groups(self) -> list[Part]:
        return [part for part in self.parts if isinstance(part, GroupPart)]

    def others(self) -> list[Part]:
        return [part for part in self.parts if not isinstance(part, GroupPart)]

    def walk(self) -> Iterator[Part]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def is_valid(self) -> bool:
        return self._is_off() or all([part.is_valid() for part in self.parts])  # noqa: C419 (each marks its errors)

    def value(self) -> Any:
        if self._is_off():
            return None
        values = {part.setting.path[-1]: part.value() for part in self.parts}
        return {name: value for name, value in values.items() if value is not LEFT_OUT}

    def _is_off(self) -> bool:
        return self.setting.optional and not self._cleaned()


def parts_of(form: forms.Form, model: type[BaseModel], stored: dict[str, Any], labels: Labels) -> GroupPart:
    return GroupPart(form, Setting((), model, optional=False, required=True, value=stored, label="", help=""), labels)


def _setting(parent: Setting, name: str, field: FieldInfo, labels: Labels) -> Setting:
    path, (kind, optional) = (*parent.path, name), _unwrap(field.annotation)
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    value = (parent.value or {}).get(name, None if kind is SecretStr else to_jsonable_python(default))
    title, help_text = labels.get(".".join(path)) or labels.get(name) or ("", "")
    title = title or field.title or " ".join("URL" if word.lower() == "url" else word for word in label(name).split())
    help_text = help_text or (field.description or "").replace("`", "")
    return Setting(path, kind, optional, field.is_required(), value, title, help_text)


def _unwrap(annotation: Any) -> tuple[Any, bool]:
    """A type without its constraints, which the model checks, and whether it may be None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _unwrap(arguments[0])
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return _unwrap(next(each for each in arguments if each is not NoneType))[0], True
    return annotation, False


def _part_for(form: forms.Form, setting: Setting, labels: Labels) -> Part:
    kind = setting.type
    origin, inner = get_origin(kind), [_unwrap(each)[0] for each in get_args(kind)]
    if origin is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        return GroupPart(form, setting, labels)
    if kind is SecretStr:
        return SecretPart(form, setting)
    if kind is Any:
        return BodyPart(form, setting)
    if origin is dict and inner[1] in (str, int, SecretStr):
        return MappingPart(form, setting, keys=inner[0], secret=inner[1] is SecretStr)
    if origin is list and inner == [str]:
        return FieldPart(form, setting, LinesField(widget=forms.Textarea({"rows": 2})))
    if origin is Literal and all(isinstance(each, str) for each in inner):
        titles = {each: labels.get(".".join((*setting.path, each)), (each, ""))[0] for each in inner}
        choices = [("", "Not set")] * setting.optional + list(titles.items())
        return FieldPart(form, setting, forms.ChoiceField(choices=choices))
    if kind is bool:
        return FieldPart(form, setting, forms.NullBooleanField() if setting.optional else forms.BooleanField())
    scalars: dict[Any, type[forms.Field]] = {str: forms.CharField, int: forms.IntegerField, float: forms.FloatField}
    return (
        FieldPart(form, setting, scalars[kind]()) if origin is None and kind in scalars else ReadOnlyPart(form, setting)
    )
