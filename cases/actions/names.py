"""Giving names to workflows and destinations, so that no two differ only in spelling."""

from cases.models import Destination, Workflow
from cases.queries.spellings import find_destination, stored_spellings
from core.db.transactions import lock_names
from core.errors import Invalid
from core.rules.names import normal_form


def lock_name(model: type[Workflow | Destination], name: str) -> None:
    """Lock every spelling of a name, before adding a row under one of them."""
    lock_names([f"{model.__name__} {normal_form(name)}"])


def require_no_clash(model: type[Workflow | Destination], name: str) -> None:
    """Refuse a new name that is another spelling of a stored one. Settings must say exactly which row they are for."""
    if model.objects.filter(name=name).exists():
        return
    lock_name(model, name)
    if (alike := stored_spellings(model, name)) and name not in alike:
        kind = model.__name__.lower()
        raise Invalid({"name": f"This is another spelling of the {kind} “{alike[0]}”. Use that, or a different name."})


def destination_named(name: str) -> Destination:
    """The destination that any spelling of its name means. An unlisted one works at once, with the safe defaults."""
    if found := find_destination(name):
        return found
    lock_name(Destination, name)
    return find_destination(name) or Destination.objects.get_or_create(name=name)[0]
