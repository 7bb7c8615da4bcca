"""Each person's own page of notices."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.db.models import Max
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from casekeep.dashboard.notices import preference_actions
from casekeep.dashboard.notices.creation import preference_of
from casekeep.dashboard.notices.mailing import TROUBLES
from casekeep.dashboard.notices.models import Notice, Preference
from casekeep.dashboard.notices.topics import ROLES, kinds_for
from core.errors import Conflict
from core.models import Message
from core.rules import signing
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.binding.shown import StaleForm
from core.web.forms import UrlInput
from core.web.pages import PageRequest, posted


class ChoiceForm(forms.Form):
    email = forms.MultipleChoiceField(label="By email", required=False, widget=forms.CheckboxSelectMultiple)
    webhook = forms.MultipleChoiceField(label="By webhook", required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, data: Any, preference: Preference) -> None:
        super().__init__(data)
        kinds = kinds_for(preference.person)
        for name, off in (("email", preference.not_by_email), ("webhook", preference.not_by_webhook)):
            field: Any = self.fields[name]
            field.choices = [(kind.value, kind.headline) for kind in kinds]
            field.initial = [kind.value for kind in kinds if kind not in off]


class WebhookForm(forms.Form):
    url = UrlInput(help_text="Your chat tool's incoming webhook. Saving makes a new secret, and retires the old one.")


@form_page(*ROLES, lock=None)
def notices(request: PageRequest) -> HttpResponse:
    preference = preference_of(request.user)
    form = ChoiceForm(posted(request), preference)
    if shows(request, _state(preference)).submit(
        form, lambda: preference_actions.choose(by=request.user, **form.cleaned_data)
    ):
        messages.success(request, "Your choices are saved.")
        return redirect("notices")
    own, posts = Notice.objects.filter(person=request.user), Message.objects.filter(webhook=preference.webhook_id)
    unmailed = own.exclude(mail_due_at=None)
    failed = unmailed.exclude(trouble="").order_by("mail_due_at").first()
    context = {
        "title": "Notices",
        "form": form,
        "has_mail_server": bool(settings.EMAIL_HOST),
        "has_public_url": bool(settings.PUBLIC_URL),
        "unmailed": unmailed.count(),
        "failed": failed,
        "trouble": TROUBLES[failed.trouble] if failed else "",
        "mailed_at": own.aggregate(last=Max("mailed_at"))["last"],
        "webhook": preference.webhook,
        # Otherwise anyone could learn what answers at each address inside the network.
        "shows_answer": request.user.has(Role.ADMIN),
        "unposted": posts.filter(delivered_at=None).count(),
        "posted_at": posts.aggregate(last=Max("delivered_at"))["last"],
    }
    return render(request, "notices/page.html", context)


@form_page(*ROLES, lock=None)
def set_webhook(request: PageRequest) -> HttpResponse:
    form, back = WebhookForm(posted(request)), reverse("notices")
    shown = shows(request, _state(preference_of(request.user)))

    def save() -> str:
        return preference_actions.set_webhook(
            by=request.user, secret=shown.secret(signing.PREFIX, back=back), **form.cleaned_data
        )

    if done := shown.submit(form, save):
        context = {"title": "Your webhook's secret", "secret": done.value, "back": back}
        return render(request, "core/webhook_secret.html", context)
    return render(request, "core/form_page.html", {"title": "Set up your webhook", "form": form, "cancel_url": back})


@form_page(*ROLES, lock=None)
@require_POST
def remove_webhook(request: PageRequest) -> HttpResponse:
    shows(request, _state(preference_of(request.user))).press(
        lambda: preference_actions.remove_webhook(by=request.user)
    )
    messages.success(request, "Your webhook is removed.")
    return redirect("notices")


@form_page(*ROLES, lock=None)
@require_POST
def send_test(request: PageRequest) -> HttpResponse:
    try:
        shows(request, _state(preference_of(request.user))).press(lambda: preference_actions.send_test(by=request.user))
        messages.success(request, "A test is on its way. Reload this page to see how it went.")
    except StaleForm:
        raise
    except Conflict as problem:
        messages.warning(request, problem.detail)
    return redirect("notices")


def _state(preference: Preference) -> dict[str, object]:
    webhook = preference.webhook
    return {
        "Not by email": preference.not_by_email,
        "Not by webhook": preference.not_by_webhook,
        "Webhook": digest(bytes(webhook.sealed).hex()) if webhook else None,
    }


urlpatterns = [
    path("", notices, name="notices"),
    path("webhook/", set_webhook, name="set-own-webhook"),
    path("webhook/remove/", remove_webhook, name="remove-own-webhook"),
    path("test/", send_test, name="test-notices"),
]
