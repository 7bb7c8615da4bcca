"""What an objection to some purposes withholds."""

from collections.abc import Collection

from core.rules.types import Names, Request


def is_objected_to(objected: Collection[str], *, reader: Collection[str], record: Collection[str]) -> bool:
    """Whether a reader with these purposes is refused a record that is kept for those.

    A read does not say which of the reader's purposes it serves, so one that is objected to is enough.
    """
    return not set(objected).isdisjoint(reader) or (bool(record) and set(record) <= set(objected))


class Purposes(Request):
    purposes: Names
    """With none, the objection is to every use."""
