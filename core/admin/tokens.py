from datetime import datetime

from django import forms
from django.contrib import admin
from django.db.models import Q
from django.db.models.functions import Now
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from core.actions.tokens import PREFIX, issue_token, revoke_token
from core.admin.base import RoleAdmin, link_to, tabs
from core.admin.operations import Operation, Row
from core.db import clock
from core.models import Actor, Token
from core.templatetags import ui
from core.web.forms import PeriodField


def status_of(token: Token, now: datetime) -> str:
    if token.revoked_at:
        return "revoked"
    return "expired" if token.expires_at and token.expires_at <= now else "active"


class TokenForm(Operation[Row]):
    slug, label = "issue", "Issue a token"
    rename = {"expires_at": "lasts"}

    lasts = PeriodField(required=False, unit="days", label="Expires after", help_text="Leave it empty for no expiry.")

    def issue(self, actor: Actor) -> Token:
        lasts = self.cleaned_data["lasts"]
        expires_at = None if lasts is None else clock.now() + lasts
        secret = self.shown.secret(PREFIX, back=reverse("admin:core_token_changelist"))
        self.token, self.secret = issue_token(actor=actor, expires_at=expires_at, secret=secret, by=self.by)
        return self.token

    def receipt(self, request: HttpRequest, row: Row) -> HttpResponse:
        # Answered directly: a redirect would have to carry the secret in a session or a cookie.
        context = {"title": f"New token for {self.token.actor}", "token": self.token, "secret": self.secret}
        return render(request, "admin/core/token_issued.html", context)


class IssueToken(TokenForm[Token]):
    field_order = ["actor"]

    actor = forms.ModelChoiceField(
        Actor.objects.filter(is_active=True).order_by("-is_agent", "name"),
        label="For",
        empty_label="Choose an agent or a person",
        help_text="The token can do all that they can.",
    )

    def perform(self) -> Token:
        return self.issue(self.cleaned_data["actor"])


class IssueTokenTo(TokenForm[Actor]):
    @classmethod
    def applies_to(cls, row: Actor) -> bool:
        return row.is_active

    def perform(self) -> Actor:
        return self.issue(self.row).actor


class Revoke(Operation[Token]):
    slug, label, done = "revoke", "Revoke", "The token is revoked."
    effect = "Every request with this token is refused from now on. This cannot be undone, but you can issue another."
    destructive = True

    @classmethod
    def applies_to(cls, row: Token) -> bool:
        return row.revoked_at is None

    def perform(self) -> Token:
        revoke_token(token=self.row, by=self.by)
        return self.row


@admin.register(Token)
class TokenAdmin(RoleAdmin[Token]):
    title = "Tokens"
    icon = "key"
    named_in_journal = True
    summary = "A token lets an agent or a person call the API. It is shown once, and only its hash is kept."
    when_empty = "Issue a token for each agent that will call the API."

    list_display = ["token", "holder", "status", "reaches", "created_at", "expires_at"]
    list_filter = [
        tabs(
            "status",
            active=Q(revoked_at=None) & (Q(expires_at=None) | Q(expires_at__gt=Now())),
            expired=Q(revoked_at=None, expires_at__lte=Now()),
            revoked=Q(revoked_at__isnull=False),
        )
    ]
    list_select_related = ["actor"]
    ordering = ["-created_at"]
    search_fields = ["actor__name", "hint"]
    search_help_text = "Search by holder or last characters"
    facts = ["status", "holder", "reaches", "created_at", "expires_at", "revoked_at"]

    creators = [IssueToken]
    operations = [Revoke]

    def state_of(self, row: Token) -> dict[str, object]:
        return {"Revoked": row.revoked_at}

    def token(self, row: Token) -> str:
        return str(row)

    @admin.display(ordering="actor__name")
    def holder(self, row: Token) -> str:
        return link_to(row.actor)

    def status(self, row: Token) -> str:
        return ui.badge(status_of(row, timezone.now()))

    def reaches(self, row: Token) -> str:
        return "One case" if row.scope else "All that its holder can"
