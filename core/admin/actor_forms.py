"""What an administrator can do to a person or an agent."""

from dataclasses import fields
from difflib import get_close_matches

from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.apps import apps
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest

from core.actions import actors, signin
from core.admin.operations import Edit, Operation
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import digest
from core.web.forms import PASSWORD_ADVICE, LinesField, explained

ROLES = {
    Role.REVIEWER: "Works cases: approves, refuses, reconciles and corrects.",
    Role.PRIVACY: "Reads, corrects and erases any record. Manages retention, holds and requests.",
    Role.MANAGER: "Sees metrics and audits, and reads cases.",
    Role.ADMIN: "Manages people, agents, workflows and destinations. Sees no content.",
    Role.SOURCE: "Says which version of a source is current.",
    Role.INTAKE: "Opens privacy requests, and sees whether each is open or finished. Sees no content.",
}
ROLE_CHOICES = explained(ROLES)


class AccessForm(Operation[Actor]):
    """The fields of `Access`, less those that do not apply to this kind of actor."""

    for_agent = False

    email = forms.EmailField(required=False, max_length=254)
    operator = forms.ModelChoiceField(
        Actor.objects.filter(is_agent=False).order_by("name"),
        required=False,
        empty_label="Nobody",
        help_text="The person who answers for this agent. They own its cases, and cannot approve its proposals.",
    )
    provider = forms.CharField(
        required=False,
        label="Model provider",
        help_text="A workflow that lists its providers shares content only with agents of those.",
    )
    roles = forms.MultipleChoiceField(choices=ROLE_CHOICES, widget=forms.CheckboxSelectMultiple, required=False)
    workflows = LinesField(required=False, help_text="One name to a line. With none, every workflow.")
    purposes = LinesField(required=False, help_text="One to a line. With none, content kept for any purpose.")
    groups = LinesField(
        required=False, label="Specialist groups", help_text="One to a line. A policy can demand one of an approver."
    )

    def prepare(self) -> None:
        for name in ("email", "groups") if self.for_agent else ("operator", "provider"):
            del self.fields[name]
        if self.for_agent:
            self.fields["roles"] = forms.MultipleChoiceField(
                label="Further roles",
                choices={role.value: ROLE_CHOICES[role] for role in (Role.SOURCE, Role.INTAKE)},
                help_text="With the intake role, it no longer works on cases.",
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )

    def clean_workflows(self) -> list[str]:
        typed: list[str] = self.cleaned_data["workflows"]
        # By name, since that app stands on this one.
        stored = apps.get_model("cases", "Workflow").objects.values_list("name", flat=True)
        known = {*stored, *self.initial.get("workflows", ())}
        if unknown := [name for name in typed if name not in known]:
            close = get_close_matches(unknown[0].lower(), known, n=1)
            remedy = f"Did you mean {close[0]!r}?" if close else "Add it under Workflows first."
            raise forms.ValidationError(f"There is no workflow {unknown[0]!r}. {remedy}", code="invalid")
        return typed

    def access(self) -> actors.Access:
        return actors.Access(
            **{f.name: self.cleaned_data[f.name] for f in fields(actors.Access) if f.name in self.fields}
        )


class PasswordForm(Operation[Actor]):
    password = forms.CharField(
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=f"{PASSWORD_ADVICE} They can change it once they have signed in.",
    )

    def clean_password(self) -> str:
        typed = self.cleaned_data
        password: str = typed["password"]
        person = getattr(self, "row", None) or Actor(name=typed.get("name", ""), email=typed.get("email", ""))
        validate_password(password, person)
        return password


class AddPerson(AccessForm, PasswordForm):
    slug, label, done = "person", "Add a person", "They are added, and can sign in now."
    field_order = ["name", "email", "password"]

    name = forms.CharField(max_length=150, help_text="They sign in with this. It cannot be changed later.")

    def prepare(self) -> None:
        super().prepare()
        self.fields["roles"].required = True
        self.fields["roles"].error_messages["required"] = "Choose at least one role. With none, they can do nothing."

    def perform(self) -> Actor:
        typed = self.cleaned_data
        return actors.add_person(name=typed["name"], password=typed["password"], access=self.access(), by=self.by)


class AddAgent(AccessForm):
    slug, label, done = (
        "add-agent",
        "Add an agent",
        "The agent is added. Issue it a token, so that it can call the API.",
    )
    for_agent = True
    field_order = ["name"]

    name = forms.CharField(max_length=150, help_text="The journal shows this. It cannot be changed later.")

    def perform(self) -> Actor:
        return actors.add_agent(name=self.cleaned_data["name"], access=self.access(), by=self.by)


class ChangeAccess(AccessForm, Edit[Actor]):
    slug, label, done = "access", "Change access", "Access is changed, from the next request on."

    def prepare(self) -> None:
        self.for_agent = self.row.is_agent
        super().prepare()
        self.initial = {name: getattr(self.row, name) for name in self.fields}
        if loss := _loss_of_a_reviewer(self.row):
            self.effect = f"If you take away the reviewer role, or a workflow: {loss}"

    def perform(self) -> Actor:
        return actors.change_access(actor=self.row, access=self.access(), by=self.by)


class SetPassword(PasswordForm):
    slug, label, done = "password", "Set password", "The password is set."
    effect = "This signs them out everywhere else. Their tokens keep working."

    @classmethod
    def applies_to(cls, row: Actor) -> bool:
        return not row.is_agent

    def state(self) -> dict[str, object]:
        return {"Password": digest(self.row.password)}

    def perform(self) -> Actor:
        actors.set_password(person=self.row, password=self.cleaned_data["password"], by=self.by)
        return self.row

    def receipt(self, request: HttpRequest, row: Actor) -> None:
        if row == self.by:
            update_session_auth_hash(request, row)


class ResetSecondFactor(Operation[Actor]):
    slug, label, done = "second-factor", "Reset two-step sign-in", "It is reset, and they can set it up again."
    effect = "Their authenticator app and recovery codes stop working. First make sure that it is they who ask."
    destructive = True

    @classmethod
    def applies_to(cls, row: Actor) -> bool:
        return bool(is_mfa_enabled(row))

    def perform(self) -> Actor:
        signin.reset_second_factor(person=self.row, by=self.by)
        return self.row


class Deactivate(Operation[Actor]):
    slug, label, done = "deactivate", "Deactivate", "Deactivated, and every token is revoked."
    effect = "Their sign-ins, tokens and work in progress end at once. The journal still names them."
    destructive = True
    rename = {"is_active": NON_FIELD_ERRORS}

    @classmethod
    def applies_to(cls, row: Actor) -> bool:
        return row.is_active

    def prepare(self) -> None:
        self.effect = f"{self.effect} {_loss_of_a_reviewer(self.row)}".strip()

    def state(self) -> dict[str, object]:
        return {"Agents that they operate": _agents_of(self.row)}

    def perform(self) -> Actor:
        return actors.set_active(actor=self.row, active=False, by=self.by)


class Activate(Operation[Actor]):
    slug, label, done = "activate", "Activate", "Activated."
    effect = "They get back the access shown on their page. Revoked tokens stay revoked."

    @classmethod
    def applies_to(cls, row: Actor) -> bool:
        return not row.is_active

    def perform(self) -> Actor:
        return actors.set_active(actor=self.row, active=True, by=self.by)


def _agents_of(person: Actor) -> list[str]:
    return list(Actor.objects.filter(operator=person, is_active=True).order_by("name").values_list("name", flat=True))


def _loss_of_a_reviewer(person: Actor) -> str:
    """A warning about what happens to the person's work once they can no longer review."""
    if not person.has(Role.REVIEWER):
        return ""
    loss = "Their open cases go to every reviewer's inbox, and their approvals stop counting."
    if agents := _agents_of(person):
        loss += f" They operate {', '.join(agents)}, whose new cases will have no owner until you set another operator."
    return loss
