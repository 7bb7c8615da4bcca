"""The filters that a reviewer is working under, and the item that they were last served.

They are kept in the browser, since filters can hold search words, and sessions and forms' redirects are stored.
"""

from typing import Any
from uuid import UUID

from django.conf import settings
from django.core import signing
from django.http import HttpRequest, HttpResponse, QueryDict

from casekeep.dashboard.inbox.forms import FilterForm
from core import keys

FILTERS, SERVED = "inbox_filters", "inbox_served"


def remembered_filters(request: HttpRequest) -> FilterForm:
    return FilterForm(QueryDict(_read(request, FILTERS)))


def served_item(request: HttpRequest) -> UUID | None:
    return UUID(given) if (given := _read(request, SERVED)) else None


def remember(request: HttpRequest, response: HttpResponse, form: FilterForm, *, served: UUID | None = None) -> None:
    options: dict[str, Any] = {"httponly": True, "samesite": "Lax", "secure": settings.SESSION_COOKIE_SECURE}
    for name, value in {FILTERS: form.query(), SERVED: str(served or "")}.items():
        response.set_cookie(name, _signer(request, name).sign_object(value, compress=True), **options)


def _read(request: HttpRequest, name: str) -> str:
    try:
        return str(_signer(request, name).unsign_object(request.COOKIES[name]))
    except (KeyError, signing.BadSignature):
        return ""


def _signer(request: HttpRequest, name: str) -> signing.Signer:
    """Whoever signs in next on this browser starts afresh."""
    return keys.signer(f"{name} {request.user.pk}")
