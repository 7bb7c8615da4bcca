"""django-allauth's forms, in the product's words."""

from typing import Any

from allauth.account import forms as account
from allauth.mfa.base import forms as second_step
from allauth.mfa.totp import forms as totp
from django import forms

from core.models import Actor
from core.web.forms import PASSWORD_ADVICE


class RelabelledForm(forms.Form):
    """Gives fields a label and help of our own, and no placeholder."""

    labels: dict[str, tuple[str, str]] = {}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, (label, help_text) in self.labels.items():
            field = self.fields[name]
            field.label, field.help_text = label, help_text
            field.widget.attrs.pop("placeholder", None)


class SignIn(RelabelledForm, account.LoginForm):
    labels = {"login": ("Name", ""), "password": ("Password", "")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["login"].widget.attrs |= {"autofocus": True, "autocapitalize": "none"}

    def add_prefix(self, field_name: str) -> str:
        """The name that password managers look for."""
        return "username" if field_name == "login" else field_name


class ConfirmPassword(RelabelledForm, account.ReauthenticateForm):
    labels = {"password": ("Password", "")}


class AskForReset(RelabelledForm, account.ResetPasswordForm):
    labels = {"email": ("Email", "The address on your Casekeep account.")}

    def clean_email(self) -> str:
        """Someone who signs in through the company has no password, and cannot get one this way."""
        email: str = self.cleaned_data["email"]
        people = Actor.objects.filter(email__iexact=email, is_active=True, is_agent=False)
        self.users = [person for person in people if person.has_usable_password()]
        return email


class ChoosePassword(RelabelledForm, account.ResetPasswordKeyForm):
    labels = {"password1": ("New password", PASSWORD_ADVICE), "password2": ("New password again", "")}


class EnterCode(RelabelledForm, second_step.AuthenticateForm):
    labels = {"code": ("Code", "From your authenticator app, or one of your recovery codes.")}


class ConfirmCode(RelabelledForm, second_step.ReauthenticateForm):
    labels = EnterCode.labels


class FirstCode(RelabelledForm, totp.ActivateTOTPForm):
    labels = {"code": ("Code", "The six digits that the app now shows.")}
