"""Replies to a data subject: a request's drafts, their templates, and the completion webhook."""

from uuid import UUID

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from core.db import clock
from core.db.transactions import lock_names
from core.models import Webhook
from core.rules import signing
from core.web.binding import digest, shows
from core.web.forms import UrlInput
from core.web.pages import PageRequest, posted
from retention.actions import desk_settings
from retention.queries import reports
from retention.queries.access import Reader
from retention.queries.desk_settings import completion_webhook, templates
from retention.queries.drafts import drafts
from retention.queries.requests import load
from retention.rules import replies
from retention.rules.replies import ReplyKind
from retention.views.desk import desk_form, desk_page


class TemplateForm(forms.Form):
    text = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 12}),
        help_text="It is used for everyone, so name nobody. Leave it empty to bring back the default wording.",
    )


class WebhookForm(forms.Form):
    url = UrlInput(help_text="Saving makes a new secret, and retires the old one.")


def _lock_settings(**_: object) -> None:
    lock_names([desk_settings.LOCK])


def _webhook_state(webhook: Webhook | None) -> dict[str, object]:
    return {"Address and secret": digest(webhook.sealed) if webhook else None}


@desk_page
def request_replies(request: PageRequest, request_id: UUID) -> HttpResponse:
    row, reader = load(request_id, request.user), Reader(request.user, clock.now())
    context = {"title": "Draft replies", "asked": reports.summarise([row], reader)[0], "drafts": drafts(row, reader)}
    return render(request, "retention/desk/replies.html", context)


@desk_page
def overview(request: PageRequest) -> HttpResponse:
    webhook = completion_webhook()
    context = {
        "title": "Request settings",
        "templates": [
            (kind, text, text != replies.DEFAULTS[kind], reverse(f"edit-{kind}-reply"))
            for kind, text in templates().items()
        ],
        "webhook": webhook,
        "undelivered": webhook.messages.filter(delivered_at=None).count() if webhook else 0,
        "backup_days": settings.BACKUP_DAYS,
    }
    return render(request, "retention/desk/settings.html", context)


@desk_form(lock=_lock_settings)
def edit_template(request: PageRequest, kind: ReplyKind) -> HttpResponse:
    text = templates()[kind]
    form = TemplateForm(posted(request), initial={"text": text})
    if shows(request, {"Wording": digest(text)}).submit(
        form, lambda: desk_settings.set_template(kind=kind, by=request.user, **form.cleaned_data)
    ):
        messages.success(request, f"The wording is saved. Every {kind} draft uses it from now on.")
        return redirect("request-settings")
    context = {
        "title": f"Edit the {kind} reply",
        "form": form,
        "placeholders": replies.placeholders(kind).items(),
        "cancel_url": reverse("request-settings"),
    }
    return render(request, "retention/desk/template.html", context)


@desk_form(lock=_lock_settings)
def set_webhook(request: PageRequest) -> HttpResponse:
    form, back = WebhookForm(posted(request)), reverse("request-settings")
    shown = shows(request, _webhook_state(completion_webhook()))

    def set_it() -> tuple[Webhook, str]:
        secret = shown.secret(signing.PREFIX, back=back)
        return desk_settings.set_completion_webhook(secret=secret, by=request.user, **form.cleaned_data)

    if done := shown.submit(form, set_it):
        context = {"title": "The completion webhook's secret", "secret": done.value[1], "back": back}
        return render(request, "core/webhook_secret.html", context)
    return render(
        request, "core/form_page.html", {"title": "Set the completion webhook", "form": form, "cancel_url": back}
    )


@desk_form(lock=_lock_settings)
def remove_webhook(request: PageRequest) -> HttpResponse:
    form = forms.Form(posted(request))
    if shows(request, _webhook_state(completion_webhook())).submit(
        form, lambda: desk_settings.remove_completion_webhook(by=request.user)
    ):
        messages.success(request, "The completion webhook is removed.")
        return redirect("request-settings")
    context = {
        "title": "Remove the completion webhook",
        "submit": "Remove it",
        "destructive": True,
        "form": form,
        "cancel_url": reverse("request-settings"),
    }
    return render(request, "retention/desk/remove_webhook.html", context)
