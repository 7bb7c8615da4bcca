"""Addresses for the inbox's rows. A page has 150 of them, and `reverse` is slow."""

from functools import cache
from uuid import UUID

from django.urls import get_script_prefix, reverse

_ANY = str(UUID(int=0))


def link(route: str, id: UUID) -> str:
    return _pattern(route, get_script_prefix()).replace(_ANY, str(id))


@cache
def _pattern(route: str, prefix: str) -> str:
    return reverse(route, args=[_ANY])
