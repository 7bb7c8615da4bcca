"""Setting up a vector store as a holder."""

from django import forms

from core.rules.types import validate
from core.web.forms import NameInput
from core.web.typed_secrets import SecretWidget
from retention.rules.stores import PgvectorSettings

_TLS = {
    "verify-full": "Encrypt, and verify the server's certificate",
    "require": "Encrypt, and trust any certificate",
    "disable": "Do not encrypt",
}


class PgvectorForm(forms.Form):
    name = NameInput(in_urls=True, help_text="Workers give this name when they register a copy.")
    host = forms.CharField()
    port = forms.IntegerField(initial=5432)
    sslmode = forms.ChoiceField(label="TLS", choices=_TLS, initial="verify-full")
    database = forms.CharField()
    user = forms.CharField(help_text="It needs SELECT and DELETE on the table.")
    password = forms.CharField(
        strip=False,
        widget=SecretWidget({"autocomplete": "new-password"}),
        help_text="It is stored encrypted and never shown, so type it at each change.",
    )
    table = forms.CharField(help_text="Such as embeddings, or search.embeddings with its schema.")
    column = forms.CharField(help_text="The column with the identifier of the record that a row was made from.")
    key = forms.CharField(
        label="JSON key", required=False, empty_value=None, help_text="If that column is JSON, the identifier's key."
    )
    restricted_column = forms.CharField(
        label="Restriction column",
        required=False,
        empty_value=None,
        help_text="A boolean that your searches filter on. With none, a restriction deletes the rows.",
    )

    def settings(self) -> PgvectorSettings:
        return validate(PgvectorSettings, {name: self.cleaned_data[name] for name in PgvectorSettings.model_fields})
