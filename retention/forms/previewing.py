"""Forms that show their effect before they have it."""

from django import forms
from django.utils.crypto import salted_hmac

from core.pages import replace_value


class Previewed(forms.Form):
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)

    def confirmed(self) -> bool:
        """Whether the effect of these very values was on the page. If not, the page that follows must show it."""
        values = sorted((name, str(value)) for name, value in self.cleaned_data.items() if name != "previewed")
        mark = salted_hmac("previewed", repr(values), algorithm="sha256").hexdigest()
        replace_value(self, "previewed", mark)
        return bool(self.cleaned_data["previewed"] == mark and "confirm" in self.data)
