"""What Casekeep adds to django-allauth's pages."""

import re
from typing import Any

from allauth.account import views as account
from allauth.core import ratelimit
from allauth.mfa.base.views import IndexView
from allauth.mfa.recovery_codes.views import GenerateRecoveryCodesView
from allauth.mfa.totp.views import ActivateTOTPView, DeactivateTOTPView
from allauth.socialaccount.adapter import get_adapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.debug import sensitive_post_parameters

from core.actions.actors import set_password
from core.actions.signin import record_event
from core.errors import Forbidden
from core.signin.adapters import needs_second_factor
from core.web.binding import form_page, shows
from core.web.forms import PASSWORD_ADVICE
from core.web.pages import PageRequest, posted


class SignIn(account.LoginView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context: dict[str, Any] = super().get_context_data(**kwargs)
        return context | {"companies": get_adapter().list_apps(self.request)}


def ask_for_reset(request: HttpRequest) -> HttpResponse:
    if not settings.EMAIL_HOST:
        return render(request, "account/no_mail.html")
    response: HttpResponse = account.password_reset(request)
    return response


class ChoosePassword(account.PasswordResetFromKeyView):
    success_url = reverse_lazy("login")

    def dispatch(self, request: HttpRequest, uidb36: str, key: str) -> Any:
        """allauth moves the mailed key into the session, and comes back here without it."""
        mailed = request.GET.get("key", "")
        return super().dispatch(request, uidb36, mailed if re.fullmatch(r"\w+-\w+", mailed) else key)


@sensitive_post_parameters()
@form_page(lock=None)
def change_password(request: PageRequest) -> HttpResponse:
    person = request.user
    if not person.has_usable_password():
        raise Forbidden("You sign in through your company, so change your password there.")
    throttled: HttpResponse | None = ratelimit.consume_or_429(request, action="change_password")
    if throttled:
        return throttled
    form = PasswordChangeForm(person, posted(request))
    form.fields["old_password"].label = "Current password"
    form.fields["new_password1"].help_text = PASSWORD_ADVICE
    form.fields["new_password2"].label = "New password again"
    form.fields["new_password2"].help_text = ""
    if shows(request).submit(
        form, lambda: set_password(person=person, password=form.cleaned_data["new_password1"], by=person)
    ):
        update_session_auth_hash(request, person)
        messages.success(request, "Your password is changed, and you are signed out everywhere else.")
        return redirect("/")
    context = {"title": "Change password", "submit": "Change password", "form": form}
    return render(request, "core/form_page.html", context)


class Security(IndexView):
    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        context: dict[str, Any] = super().get_context_data(**kwargs)
        return context | {"title": "Your sign-in", "required": needs_second_factor(self.request.user)}


class Journalled:
    """For a view of allauth's that changes someone's second factor."""

    event: str
    request: PageRequest

    def form_valid(self, form: Any) -> Any:
        with transaction.atomic():
            response = super().form_valid(form)  # type: ignore[misc]
            record_event(self.event, self.request.user, by=self.request.user)
        return response


class TurnOn(Journalled, ActivateTOTPView):
    event = "actor.second_factor_added"


class TurnOff(Journalled, DeactivateTOTPView):
    event = "actor.second_factor_removed"


class NewCodes(Journalled, GenerateRecoveryCodesView):
    event = "actor.recovery_codes_replaced"
