"""What privacy staff have declared about each purpose, and about the controller."""

from collections.abc import Iterable

from retention.models import Controller, Purpose


def declared(names: Iterable[str]) -> list[Purpose]:
    """One for each name, in order of name. A purpose that nobody has declared is unsaved and blank."""
    wanted = sorted(set(names))
    rows = Purpose.objects.in_bulk(wanted, field_name="name")
    return [rows.get(name) or Purpose(name=name) for name in wanted]


def controller() -> Controller:
    """Unsaved and blank until staff have named one."""
    return Controller.objects.first() or Controller()
