"""Lists, paged by cursor."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from django.core import signing
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from pydantic import ConfigDict, Field

from core import keys
from core.errors import Invalid
from core.rules.types import Reply, Request

Row = TypeVar("Row", bound=Model)
Item = TypeVar("Item")
Limit = Annotated[int, Field(ge=1, le=200)]


class Paged(Request):
    cursor: str | None = None
    """From the `next` of the page before."""
    limit: Limit = 50


class Page(Reply, Generic[Item]):
    # Looking for docstrings in the source of each `Page[...]` takes a tenth of a second, and finds none.
    model_config = ConfigDict(use_attribute_docstrings=False)

    results: list[Item]
    next: str | None

    @classmethod
    def model_parametrized_name(cls, params: tuple[Any, ...]) -> str:
        return f"{getattr(params[0], '__name__', '')}Page"


def page_of(
    rows: QuerySet[Row],
    *,
    order: str,
    asked: Paged,
    request: HttpRequest,
    show: Callable[[list[Row]], Sequence[Item]],
) -> Page[Item]:
    """One page of `rows`. `order` names a column that is unique among them, with a minus for descending."""
    column = order.removeprefix("-")
    signer = keys.signer(f"cursor {rows.model._meta.label} {order}")
    if asked.cursor:
        try:
            rows = rows.filter(**{f"{column}__{'gt' if column == order else 'lt'}": signer.unsign(asked.cursor)})
        except signing.BadSignature:
            raise Invalid({"cursor": "Follow the `next` link of the page before, unchanged."}) from None
    found = list(rows.order_by(order)[: asked.limit + 1])
    shown, next_url = found[: asked.limit], None
    if len(found) > asked.limit:
        query = request.GET.copy()
        query["cursor"] = signer.sign(str(getattr(shown[-1], column)))
        next_url = request.build_absolute_uri(f"?{query.urlencode()}")
    return Page(results=list(show(shown)), next=next_url)
