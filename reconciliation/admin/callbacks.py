"""A destination's callback page: where they go, how they are signed, and how many match nothing."""

from functools import partial

from django import forms
from django.contrib.admin.utils import quote
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.html import format_html

from cases.models import Destination
from core import keys
from core.admin.operations import Operation
from core.db import clock
from core.errors import Invalid
from core.rules.signing import PREFIX
from core.rules.types import checked, validate
from core.templatetags import ui
from core.web.forms import explained
from reconciliation.actions.destinations import MAX_SECRETS, DestinationSettings, set_destination
from reconciliation.queries.callbacks import parked, receiver_of, secrets_of
from reconciliation.rules import signatures
from reconciliation.rules.signatures import Scheme

# Identifies a secret in the form. Its index would not do, since that can change while the form is open.
_secret_id = partial(keys.pseudonym, "callback secret")


class EditCallbacks(Operation[Destination]):
    slug, label, done = "callbacks", "Callbacks", "The callback settings are saved."
    submit_label = "Save"
    template = "admin/reconciliation/callbacks.html"

    scheme = forms.ChoiceField(
        label="How they are signed",
        widget=forms.RadioSelect,
        choices=explained(
            {Scheme.STANDARD: "Standard Webhooks, for a service of your own.", Scheme.STRIPE: "Stripe's refund events."}
        ),
    )
    pasted = forms.CharField(
        label="Paste a new secret",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="For a destination that makes its own, as Stripe does. It is never shown again.",
    )
    generate = forms.BooleanField(
        label="Generate a new secret", required=False, help_text="It is shown once, for you to give to the destination."
    )
    retire = forms.MultipleChoiceField(
        label="Retire",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Messages signed with a retired secret are refused at once. Retiring them all turns callbacks off.",
    )
    generated = ""

    def prepare(self) -> None:
        self.receiver = receiver_of(self.row)
        self.added = list(secrets_of(self.receiver).values())
        self.parked = parked(clock.now()).filter(destination=self.row).count()
        self.path = reverse("callback", args=[self.row.name])
        self.initial = {"scheme": self.receiver.scheme} if self.receiver else {}
        retire = self.fields["retire"]
        if self.added and isinstance(retire, forms.ChoiceField):
            retire.choices = [
                (_secret_id(secret), format_html("<span>Secret {}, added {}</span>", number, ui.when(added)))
                for number, (secret, added) in enumerate(secrets_of(self.receiver).items(), start=1)
            ]
        else:
            del self.fields["retire"]

    def state(self) -> dict[str, object]:
        return {"Scheme": self.receiver and self.receiver.scheme, "Secrets added": self.added}

    @transaction.atomic
    def perform(self) -> Destination:
        scheme, retired = Scheme(self.cleaned_data["scheme"]), self.cleaned_data.get("retire", [])
        receiver = receiver_of(Destination.objects.select_for_update(no_key=True).get(pk=self.row.pk))
        kept = [secret for secret in secrets_of(receiver) if _secret_id(secret) not in retired]
        if receiver and kept and receiver.scheme != scheme:
            raise Invalid({"scheme": "The present secrets belong to the other scheme. Retire them in the same step."})
        wanted = [*kept, *self._new_secrets(scheme)]
        if not wanted and not retired:
            raise Invalid({"pasted": "Callbacks need a secret. Paste one, or have one generated."})
        if len(wanted) > MAX_SECRETS:
            raise Invalid({"retire": f"A destination has at most {MAX_SECRETS} secrets. Retire one."})
        given = {"callbacks": {"scheme": scheme, "secrets": wanted} if wanted else None}
        return set_destination(name=self.row.name, settings=validate(DestinationSettings, given), by=self.by)

    def receipt(self, request: HttpRequest, row: Destination) -> HttpResponse | None:
        if not self.generated:
            return None
        # Answered directly: a redirect would have to carry the secret in a session or a cookie.
        context = {"title": f"New callback secret for {row}", "row": row, "secret": self.generated, "path": self.path}
        return render(request, "admin/reconciliation/callback_secret.html", context)

    def _new_secrets(self, scheme: Scheme) -> list[str]:
        pasted: str = self.cleaned_data["pasted"]
        if self.cleaned_data["generate"]:
            if scheme == Scheme.STRIPE:
                raise Invalid({"generate": "Stripe makes its own secret. Paste the endpoint's signing secret."})
            if pasted:
                raise Invalid({"generate": "Paste a secret or generate one, not both."})
            back = reverse("admin:cases_destination_change", args=[quote(self.row.pk)])
            self.generated = self.shown.secret(PREFIX, back=back)
            return [self.generated]
        return [checked(pasted, partial(signatures.check_secret, scheme), field="pasted")] if pasted else []
