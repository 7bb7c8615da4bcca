from datetime import datetime
from uuid import UUID

from django.core import signing
from django.http import HttpRequest

from casekeep.dashboard.inbox import actions
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.inbox.queue import Entry, Queue, claims_on
from casekeep.dashboard.inbox.sections import ROLES
from cases.actions import todos
from cases.rules import money
from core import keys
from core.api.paging import Page, Paged
from core.api.routes import Routes
from core.db import clock
from core.errors import Invalid
from core.models import Actor
from core.rules.roles import REVIEWERS
from core.rules.types import Reply
from retention.queries.access import Reader

routes = Routes("Inbox")


class InboxQuery(Filters, Paged):
    pass


class InboxItem(Reply):
    kind: str
    id: UUID
    """Of the proposal, attempt, conflict or other thing that waits."""
    case: UUID
    workflow: str
    proposal: UUID | None
    revision: int | None
    """The proposal's revision, which a decision must name."""
    action: str | None
    agent: str | None
    amount: str | None
    currency: str | None
    since: datetime
    due_at: datetime | None
    """The earlier of its case's deadline and its service level's."""
    claimed_by: str | None
    claimed_until: datetime | None


class NextItem(Reply):
    item: InboxItem | None
    """Null if nothing is left that you can decide and that nobody holds."""


@routes.get("inbox", ROLES)
def list_inbox(by: Actor, query: InboxQuery, request: HttpRequest) -> Page[InboxItem]:
    """List what waits for you, without what you have snoozed."""
    todos.catch_up_fully()
    queue, signer = Queue(Reader(by, clock.now()), query), keys.signer(f"cursor inbox {query.order}")
    try:
        where = queue.after(signer.unsign_object(query.cursor)) if query.cursor else None
    except signing.BadSignature:
        raise Invalid({"cursor": "Follow the `next` link of the page before, unchanged."}) from None
    found = queue.entries(where, limit=query.limit + 1)
    shown, next_url = found[: query.limit], None
    if len(found) > query.limit:
        following = request.GET.copy()
        following["cursor"] = signer.sign_object([str(value) for value in shown[-1].position])
        next_url = request.build_absolute_uri(f"?{following.urlencode()}")
    return Page(results=_to_items(shown), next=next_url)


@routes.post("inbox/next", REVIEWERS)
def next_item(by: Actor, body: Filters, query: Filters) -> NextItem:
    """Claim the first item that you can decide and nobody holds. Each call claims another, for 10 minutes.

    The filters go in the body or in the query. A claim never blocks anyone's decision.
    """
    todos.catch_up_fully()
    entry = actions.claim_next(filters=query.model_copy(update=body.model_dump(exclude_unset=True)), by=by)
    return NextItem(item=_to_items([entry])[0] if entry else None)


def _to_items(entries: list[Entry]) -> list[InboxItem]:
    claims = claims_on(entries, clock.now())
    return [
        InboxItem.from_row(
            entry,
            amount=None if entry.amount is None else money.format_amount(entry.amount, entry.currency or ""),
            currency=entry.currency or None,
            due_at=entry.due,
            claimed_by=claims[entry].person.name if entry in claims else None,
            claimed_until=claims[entry].expires_at if entry in claims else None,
        )
        for entry in entries
    ]
