"""This site's django-allauth adapters."""

import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.mfa.adapter import DefaultMFAAdapter
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import reverse

from core import secrets
from core.actions.actors import set_password
from core.models import Actor
from core.rules.names import normalise

logger = logging.getLogger(__name__)

TOO_MANY = "There have been too many wrong tries. Wait five minutes, then try again."
# By the template that allauth would use. Its other messages say only what the next page shows.
MESSAGES = {
    "account/messages/password_changed.txt": "Your password is changed. Sign in with the new one.",
    "mfa/messages/totp_activated.txt": "Two-step sign-in is on.",
    "mfa/messages/totp_deactivated.txt": "Two-step sign-in is off.",
}


class Accounts(DefaultAccountAdapter):
    error_messages = {
        **DefaultAccountAdapter.error_messages,
        "username_password_mismatch": "That name and password do not match an active account. "
        "Check both and try again.",
        "incorrect_password": "That is not your password. Try again.",
        "too_many_login_attempts": TOO_MANY,
        "rate_limited": TOO_MANY,
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_ajax(self, request: HttpRequest) -> bool:
        return False

    def set_password(self, user: Actor, password: str) -> None:
        set_password(person=user, password=password, by=user)

    def add_message(
        self, request: HttpRequest, level: int, message_template: str = "", *args: Any, **kwargs: Any
    ) -> None:
        if text := kwargs.get("message") or MESSAGES.get(message_template):
            messages.add_message(request, level, text)

    def get_reset_password_from_key_url(self, key: str) -> str:
        """The secret goes in the query string, which the access log leaves out."""
        person, _, secret = key.partition("-")
        path = reverse("account_reset_password_from_key", kwargs={"uidb36": person, "key": "set-password"})
        site = settings.PUBLIC_URL or self.request.build_absolute_uri("/").rstrip("/")
        return f"{site}{path}?key={secret}"

    def send_password_reset_mail(self, user: Actor, email: str, context: dict[str, Any]) -> None:
        link = context["password_reset_url"]
        try:
            self.send_mail("account/email/password_reset_key", user.email, {"name": user.name, "link": link})
        except OSError:
            # An error page would tell a stranger that the address has an account.
            logger.exception("A password reset could not be mailed.")

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        """One count for all spellings of a name. allauth's also holds the Host header, which the caller chooses."""
        return normalise(credentials.get("username", "").upper())


class SecondFactors(DefaultMFAAdapter):
    error_messages = {
        **DefaultMFAAdapter.error_messages,
        "incorrect_code": "That code is wrong, or has been used. Wait for the next one and try again.",
    }

    def get_totp_label(self, user: Actor) -> str:
        return user.name

    def encrypt(self, text: str) -> str:
        return secrets.encrypt(text).decode()

    def decrypt(self, encrypted_text: str) -> str:
        try:
            return str(secrets.decrypt(encrypted_text.encode()))
        except secrets.Unreadable:
            raise ValidationError("Your codes can no longer be checked. Ask an administrator to reset them.") from None

    def can_delete_authenticator(self, authenticator: Any) -> bool:
        return not needs_second_factor(authenticator.user)


class ResetKeys(PasswordResetTokenGenerator):
    def _make_hash_value(self, user: Any, timestamp: int) -> str:
        """Deactivating someone also ends the links that were mailed to them."""
        return super()._make_hash_value(user, timestamp) + str(user.get_session_auth_hash())


def needs_second_factor(person: Actor) -> bool:
    """Whether they must have one. Someone with no password signs in through the provider, which decides that."""
    return bool(settings.REQUIRE_TOTP) and person.has_usable_password()
