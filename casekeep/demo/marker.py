"""Telling whether an installation is a demo. Seeding adds a journal stream, which can never be removed."""

from uuid import UUID

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from casekeep.demo.cast import PASSWORD, PEOPLE
from casekeep.demo.live import first_step
from core.db import prepared

STREAM = UUID(int=0xDE30)


def is_demo() -> bool:
    return bool(prepared.rows("SELECT FROM core_stream WHERE id = %s", [STREAM]))


def context(request: HttpRequest) -> dict[str, object]:
    facts = {"password": PASSWORD, "people": PEOPLE, "first_step": first_step}
    return {"demo": SimpleLazyObject(lambda: facts if is_demo() else {})}
