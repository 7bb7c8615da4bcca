"""The list of privacy requests, with its filters and its search."""

from django import forms
from django.core.paginator import Paginator
from django.db.models import Func, Q
from django.http import HttpResponse
from django.shortcuts import render

from core.db import clock
from core.fields import choices
from core.rules.roles import Role
from core.web.pages import PageRequest, page
from retention.models import PrivacyRequest
from retention.queries import reports, request_search
from retention.queries.access import Reader
from retention.queries.requests import in_force
from retention.rules.vocabulary import Regime, RequestKind
from retention.views.desk import PER_PAGE, desk_only

# For each tab, its name, its requests and their order.
TABS: dict[str, tuple[str, Q, str | Func]] = {
    "due": ("To answer", Q(finished_at=None), request_search.NEXT_DEADLINE),
    "restricted": ("Restrictions and objections", Q(pk__in=in_force().values("pk")), "executed_at"),
    "finished": ("Finished", Q(finished_at__isnull=False), "-finished_at"),
}


class SearchForm(forms.Form):
    q = forms.CharField(
        label="Find a request",
        max_length=2000,
        required=False,
        widget=forms.SearchInput({"placeholder": "Identifier, reference or number"}),
    )


class FilterForm(forms.Form):
    kind = forms.ChoiceField(label="Asks for", choices=[("", "Anything"), *choices(RequestKind)], required=False)
    regime = forms.ChoiceField(
        label="Law", choices=[("", "Any"), *((each.value, each.upper()) for each in Regime)], required=False
    )
    since = forms.DateField(label="Received from", required=False, widget=forms.DateInput({"type": "date"}))
    until = forms.DateField(label="To", required=False, widget=forms.DateInput({"type": "date"}))

    def chosen(self) -> Q:
        """With a mistake in the form, nothing is listed."""
        if not self.is_valid():
            return Q(pk__in=[])
        lookups = {"since": "received_at__date__gte", "until": "received_at__date__lte"}
        return Q(**{lookups.get(name, name): value for name, value in self.cleaned_data.items() if value})


@page(Role.PRIVACY, harmless_post="It only searches, and keeps what is searched for out of the address.")
@desk_only
def queue(request: PageRequest) -> HttpResponse:
    tab = asked if (asked := request.GET.get("tab", "")) in TABS else "due"
    search, filters = SearchForm(request.POST), FilterForm(request.GET)
    text = search.cleaned_data["q"] if search.is_valid() else ""
    filtered = PrivacyRequest.objects.filter(filters.chosen())
    if text:
        rows = PrivacyRequest.objects.filter(request_search.matching(text)).order_by("-received_at", "pk")
    else:
        rows = filtered.filter(TABS[tab][1]).order_by(TABS[tab][2], "pk")
    listed, now = Paginator(rows, PER_PAGE).get_page((request.POST if text else request.GET).get("page")), clock.now()
    context = {
        "title": "Privacy requests",
        "tab": tab,
        "tabs": [(key, name, filtered.filter(which).count()) for key, (name, which, _) in TABS.items()],
        "search": search,
        "searched": text,
        "filters": filters,
        "page": listed,
        "rows": reports.summarise(list(listed), Reader(request.user, now)),
        "now": now,
    }
    return render(request, "retention/desk/requests.html", context)
