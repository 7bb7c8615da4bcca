"""The brief: a case as a compact text for the next worker."""

from typing import Annotated
from uuid import UUID

from pydantic import Field

from cases.queries import brief, cases
from cases.rules.brief import markdown
from cases.rules.brief.fitting import DEFAULT_CHARS
from cases.rules.brief.structure import ItemKind, ItemOrigin
from cases.rules.vocabulary import Verdict
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS
from core.rules.types import Key, Reply, Request
from retention.queries.access import Reader

routes = Routes("Working a case", scoped=True)


class BriefQuery(Request):
    outcome: Key | None = None
    """Leave out what bears only on other outcomes."""
    max_chars: Annotated[int, Field(ge=1, le=2**31 - 1)] = DEFAULT_CHARS
    """The most characters that `text` may have."""


class BriefItem(Reply):
    kind: ItemKind
    origin: ItemOrigin
    by: str | None
    standing: str
    """`current`, or a mark such as `challenged`, `overruled`, `stale`, `changed` or an effect's status."""
    code: str
    """A blocker's code, or an outcome's `next`. Otherwise it is empty."""
    about: UUID | None
    """The conflict, wait, refusal, attempt or proposal that it tells of."""
    record: UUID | None
    outcomes: list[str]
    """Those that it bears on. With none, it bears on all."""


class Omission(Reply):
    kind: ItemKind
    count: int


class CaseBrief(Reply):
    text: str
    """Markdown. Stored text is only in lines that start with `>`, and between backticks."""
    verdict: Verdict
    items: list[BriefItem]
    """What `text` holds, in its order."""
    omitted: list[Omission]


@routes.get("cases/<uuid:case_id>/brief", READERS)
def read_case_brief(by: Actor, case_id: UUID, query: BriefQuery) -> CaseBrief:
    """Read the brief, ready for a prompt.

    What bounds the work is never cut: a size too small for it gets 400, which names the size needed. It takes no lease.
    """
    found = brief.read_brief(cases.load(case_id, by), Reader(by, clock.now()), **dict(query))
    items = (item for section in found.sections for item in section.items)
    return CaseBrief(
        text=markdown.render(found),
        verdict=found.verdict,
        items=[BriefItem.model_validate(item, from_attributes=True) for item in items],
        omitted=[Omission(kind=kind, count=count) for kind, count in found.omitted],
    )
