"""Polling by pages that keep themselves up to date. `cases/parts/watch.html` sends the version that a page shows."""

from django.db.models import Max

from cases.queries import history
from cases.views.case_page import CasePage


def version_of(case_page: CasePage, *more: object) -> str:
    """Changes with each event, and each minute too: times are relative, and a permission lapses with no event."""
    latest = history.events_of(case_page.case.pk).aggregate(number=Max("number"))["number"]
    return " ".join(map(str, (latest, f"{case_page.reader.now:%H:%M}", *more)))


def is_shown(case_page: CasePage, version: str) -> bool:
    return case_page.request.headers.get("Page-Version") == version
