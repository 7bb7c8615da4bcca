from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django_htmx.http import HttpResponseClientRedirect

from core.models import Actor
from core.signin.adapters import needs_second_factor
from core.web.middleware import View


def require_second_factor(get_response: View) -> View:
    """Where a second factor is required, someone who has none can only set one up or sign out."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        if settings.REQUIRE_TOTP and not request.path.startswith("/accounts/"):
            person = request.user
            if isinstance(person, Actor) and needs_second_factor(person) and not is_mfa_enabled(person):
                set_up = reverse("mfa_index")
                return HttpResponseClientRedirect(set_up) if "HX-Request" in request.headers else redirect(set_up)
        return get_response(request)

    return middleware
