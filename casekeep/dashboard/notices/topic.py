"""What a topic of notices provides. To add one, list it in `topics.py`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat
from django.urls import reverse

from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.models import Notice
from core.models import Actor
from core.rules.roles import Role

# These can come by the thousand, so a person gets each kind in one message, at most this often.
DIGESTS, DIGEST_EVERY = (Kind.DUE_SOON, Kind.LATE, Kind.ASSIGNED), timedelta(minutes=15)


@dataclass(frozen=True)
class Topic:
    kind: Kind
    roles: tuple[Role, ...]
    # What waits for a person, each row with its `occasion`.
    rows: Callable[[Actor, datetime], QuerySet[Any]]
    route: str
    # The row's attribute that the route takes, if it takes one.
    argument: str | None = "pk"
    # Whether anything waits for anyone. Asking this once spares a query for each person.
    any_waiting: Callable[[datetime], bool] = lambda now: True
    # Which of the rows call for a message now. The rest only go along with one.
    pressing: Callable[[datetime], Q] = lambda now: Q()
    # A line to print under the title.
    detail: str = ""

    def unnotified(self, person: Actor, now: datetime) -> QuerySet[Any]:
        notified = Notice.objects.filter(person=person, kind=self.kind, occasion=OuterRef("occasion"))
        return self.rows(person, now).filter(~Exists(notified))

    def notice(self, row: Any, person: Actor, now: datetime) -> Notice:
        title = str(getattr(row, "case", row))
        path = reverse(self.route, args=[getattr(row, self.argument)] if self.argument else [])
        said = {"title": title, "path": path, "detail": self.detail}
        return Notice(person=person, kind=self.kind, occasion=row.occasion, raised_at=now, **said)


def with_occasion(rows: QuerySet[Any], *parts: F | Q | Value) -> QuerySet[Any]:
    """Annotate each row with an `occasion`: its key and `parts`. When that changes, the person is notified again."""
    values = [ExpressionWrapper(part, BooleanField()) if isinstance(part, Q) else part for part in parts]
    pieces = [piece for value in values for piece in (Value("/"), Cast(value, TextField()))]
    own = Cast("pk", TextField())
    found: QuerySet[Any] = rows.annotate(occasion=Concat(own, *pieces, output_field=TextField()) if pieces else own)
    return found
