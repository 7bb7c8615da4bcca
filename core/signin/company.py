"""Signing in through the company's OpenID Connect provider."""

import logging
from datetime import timedelta
from typing import Any, NoReturn

from allauth.account.utils import perform_login
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.openid_connect import views
from django.contrib import messages
from django.contrib.auth import logout
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from core.actions.signin import TOO_MANY_GROUPS, admit
from core.errors import Problem
from core.rules.claims import identity_of
from core.web.pages import problem_messages

logger = logging.getLogger(__name__)

# Groups are read only at sign-in, so this is how long a change at the provider can go unseen.
SESSION = timedelta(hours=12)
UNFINISHED = "Your company's sign-in did not finish. Try again, and tell an administrator if it keeps happening."


class Company(DefaultSocialAccountAdapter):
    def populate_user(self, request: HttpRequest, sociallogin: SocialLogin, data: Any) -> Any:
        return sociallogin.user

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> NoReturn:
        """Complete the sign-in here. Otherwise allauth would save every claim, and keep the ID token in the session."""
        claims, options = sociallogin.account.extra_data, sociallogin.provider.app.settings
        try:
            identity = identity_of(
                claims.get("id_token", {}),
                claims.get("userinfo", {}),
                groups_claim=options["groups_claim"],
                roles=options["roles"],
            )
        except ValueError as error:
            self.on_authentication_error(request, sociallogin.provider, exception=error)
        try:
            person = admit(identity)
        except Problem as problem:
            raise ImmediateHttpResponse(_refusal_page(request, " ".join(problem_messages(problem)), 403)) from None
        logout(request)
        request.session.set_expiry(SESSION)
        if identity.roles is None:
            messages.warning(request, f"{TOO_MANY_GROUPS} Your earlier roles hold for a limited time.")
        raise ImmediateHttpResponse(perform_login(request, person, redirect_url=sociallogin.get_redirect_url(request)))

    def on_authentication_error(
        self, request: HttpRequest, provider: Any, error: Any = None, exception: Any = None, extra_context: Any = None
    ) -> NoReturn:
        if exception:
            logger.warning("The identity provider's answer was not accepted.", exc_info=exception)
        raise ImmediateHttpResponse(_refusal_page(request, UNFINISHED, 401))


def leave_for_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = views.login(request, provider_id)
    except (OSError, KeyError):
        logger.exception("The identity provider's configuration could not be read.")
        return _refusal_page(request, "Your company's sign-in is not answering. Try again in a moment.", 502)
    return response


def return_from_provider(request: HttpRequest, provider_id: str) -> HttpResponse:
    try:
        response: HttpResponse = views.callback(request, provider_id)
    except OSError:
        logger.exception("The identity provider's configuration could not be read.")
        return _refusal_page(request, UNFINISHED, 502)
    return response


def _refusal_page(request: HttpRequest, reason: str, status: int) -> HttpResponse:
    return render(request, "account/turned_away.html", {"reason": reason}, status=status)
