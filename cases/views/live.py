"""Pages that keep themselves up to date, by asking whether the case has any news."""

from django.db.models import Max

from cases.queries import history
from cases.views.sight import Sight


def version_of(sight: Sight, *more: object) -> str:
    """It also changes each minute, because times are shown as relative and a permission lapses with no event."""
    latest = history.events_of(sight.case.pk).aggregate(number=Max("number"))["number"]
    return " ".join(map(str, (latest, f"{sight.reader.now:%H:%M}", *more)))


def is_shown(sight: Sight, version: str) -> bool:
    return sight.request.headers.get("Page-Version") == version
