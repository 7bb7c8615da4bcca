from collections import Counter
from enum import Enum
from typing import get_args

from pydantic import BaseModel

from casekeep.api import GROUPS


def named_types(hint, found):
    if isinstance(hint, type) and issubclass(hint, BaseModel | Enum) and hint not in found:
        found.add(hint)
        if issubclass(hint, BaseModel):
            hint.model_rebuild()
            for field in hint.model_fields.values():
                named_types(field.annotation, found)
    for argument in get_args(hint):
        named_types(argument, found)


def test_no_two_types_of_the_api_share_a_name():
    """The document keeps one schema under each name, so the other type would be described wrongly."""
    found = set()
    for endpoint in (endpoint for group in GROUPS for endpoint in group.endpoints):
        named_types(endpoint.reply, found)
        named_types(endpoint.needs.get("body"), found)

    names = Counter(each.__name__ for each in found)

    assert "ReviewDecision" in names
    assert [name for name, count in names.items() if count > 1] == []
