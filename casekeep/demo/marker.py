"""How an installation knows that it is a demo: the journal says so, for good."""

from uuid import UUID

from django.http import HttpRequest
from django.utils.functional import SimpleLazyObject

from casekeep.demo.cast import PASSWORD, PEOPLE
from casekeep.demo.live import first_step
from core.models import Stream

STREAM = UUID(int=0xDE30)


def is_demo() -> bool:
    return Stream.objects.filter(pk=STREAM).exists()


def context(request: HttpRequest) -> dict[str, object]:
    facts = {"password": PASSWORD, "people": PEOPLE, "first_step": first_step}
    return {"demo": SimpleLazyObject(lambda: facts if is_demo() else {})}
