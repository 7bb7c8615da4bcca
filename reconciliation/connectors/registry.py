"""The connector classes, by type. The setting CONNECTORS names them."""

from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from core.errors import Invalid
from core.rules.types import validate
from reconciliation.connectors.base import Connector


def connector_class(kind: object) -> type[Connector[Any]]:
    if not isinstance(kind, str) or kind not in settings.CONNECTORS:
        raise Invalid({"connector.type": f"Choose from {', '.join(settings.CONNECTORS)}."})
    try:
        found: type[Connector[Any]] = import_string(settings.CONNECTORS[kind])
    except ImportError as error:
        raise Invalid({"connector.type": f"It cannot be loaded ({error}). Install what it needs."}) from None
    return found


def with_default_urls(given: dict[str, Any]) -> dict[str, Any]:
    """The settings, naming every host that they would call."""
    fields = connector_class(given.get("type")).settings_model.model_fields
    urls = {name: field.default for name, field in fields.items() if name.endswith("url")}
    return {name: url for name, url in urls.items() if isinstance(url, str)} | given


def build(given: dict[str, Any]) -> Connector[Any]:
    """Make a connector from its `type` and that type's settings."""
    kind = connector_class(given.get("type"))
    try:
        return kind(validate(kind.settings_model, {name: value for name, value in given.items() if name != "type"}))
    except Invalid as invalid:
        named = {f"connector.{field}".removesuffix(".body"): messages for field, messages in invalid.errors.items()}
        raise Invalid(named) from None
