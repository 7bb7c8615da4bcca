"""Keeping a typed credential while its form is shown again with an error, without putting it in the page."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.html import format_html
from django.utils.safestring import SafeString

from core import secrets

_PURPOSE = "typed credential"


class SecretWidget(forms.PasswordInput):
    """What was typed travels encrypted in a hidden input, and counts if the visible one is left blank."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        if not isinstance(value, _Typed):
            return super().render(name, value, attrs, renderer)
        attrs = {**(attrs or {}), "placeholder": "What you typed is kept. Leave blank to use it."}
        sealed = secrets.encrypt([_PURPOSE, str(value)]).decode()
        visible = super().render(name, None, attrs, renderer)
        return format_html('{}<input type="hidden" name="{}-typed" value="{}">', visible, name, sealed)

    def value_from_datadict(self, data: Mapping[str, Any], files: Any, name: str) -> str:
        if typed := data.get(name):
            return _Typed(typed)
        return _unseal(sealed) if (sealed := data.get(f"{name}-typed")) else ""


class _Typed(str):
    """A value from the form, as against the mask that stands for a stored one."""


def _unseal(sealed: str) -> str:
    try:
        content = secrets.decrypt(sealed.encode(errors="replace"))
    except secrets.Unreadable:
        return ""
    # Stored settings are sealed with the same key, and must never pass for something typed.
    match content:
        case [purpose, str(typed)] if purpose == _PURPOSE:
            return _Typed(typed)
    return ""
