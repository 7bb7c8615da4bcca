"""The site's routes, and one more page that shows every component with made-up values."""

from datetime import timedelta
from pathlib import Path

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.template import engines
from django.urls import path
from django.utils import timezone

from casekeep import urls
from core.web.forms import PeriodField
from core.web.pages import page

MARKUP = "<img src=x onerror=alert(1)>"


class Filters(forms.Form):
    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    status = forms.ChoiceField(choices={"": "Any", "open": "Open"}, required=False)


class Decision(forms.Form):
    choice = forms.ChoiceField(choices={"a": "Approve", "r": "Refuse"}, widget=forms.RadioSelect)
    reason = forms.CharField(widget=forms.Textarea, help_text="The agent reads this.")
    lasts = PeriodField(required=False)
    allow_repeat = forms.BooleanField(required=False, help_text="The same refund was made before.")


@page()
def gallery(request):
    before = {"amount": "120.00", "order": {"id": "W-1", "items": [{"sku": 7, "gift": True}]}, "note": "x" * 200}
    context = {
        "title": "Refund for order W-1",
        "soon": timezone.now() + timedelta(hours=3),
        "past": timezone.now() - timedelta(days=2),
        "statuses": ["succeeded", "in_flight", "pending", "unknown", "abandoned"],
        "before": before,
        "after": {**before, "amount": "80.00", "payee": f"{MARKUP}\u202egnp.exe\x00", "tags": []},
        "filters": Filters(request.GET, auto_id="filter_%s"),
        "form": Decision({}),
        "rows": Paginator(range(1200), 50).page(2),
    }
    template = engines["django"].from_string(Path(__file__).with_suffix(".html").read_text())
    return HttpResponse(template.render(context, request))


urlpatterns = [path("gallery/", gallery), *urls.urlpatterns]
