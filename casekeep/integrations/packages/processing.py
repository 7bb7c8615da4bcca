"""Why a person's records are kept, who has received them, and where they came from."""

from collections.abc import Iterable, Iterator
from itertools import islice
from uuid import UUID

import regex
from django.db.models import F, Func, Q

from casekeep.integrations.packages.contents import Contents
from casekeep.integrations.packages.shapes import PackagedCase, PackagedPurpose, PackagedRecipients, Processing
from core.models import Actor
from retention.models import Copy, Read
from retention.queries import packages, purposes
from retention.rules.processing import GENERAL

MAX_SYSTEMS = 50
# A web address's host, or else the scheme.
_SYSTEM = regex.compile(r"https?://(?:[^/?#@]*@)?([\w.-]+)|(?!https?:)([a-z][\w+.-]*):", regex.IGNORECASE)


class Tally:
    """What is noted of each case while the package is written, for its last part."""

    def __init__(self) -> None:
        self.destinations: set[str] = set()
        self.has_conversation = self.has_import = False

    def add(self, case: PackagedCase) -> PackagedCase:
        self.destinations.update(effect.destination for effect in case.effects if effect.destination)
        self.has_conversation |= bool(case.conversation)
        self.has_import |= case.imported
        return case


def processing_of(contents: Contents, own_cases: list[UUID], tally: Tally) -> Processing:
    records, controller = packages.contents(contents.request), purposes.controller()
    names = set(records.values_list(Func(F("purposes"), function="unnest"), flat=True).distinct())
    if records.filter(purposes=[]).exists():
        names.add(GENERAL)
    authors = Q(pk__in=records.values("author"))
    readers = Read.objects.filter(records__overlap=records.values("pk")).values("actor")
    agents = Actor.objects.filter(authors | Q(pk__in=readers), is_agent=True).exclude(provider="")
    written_by = set(Actor.objects.filter(authors).values_list("is_agent", flat=True))
    systems = ", ".join(sorted(islice(_cited_systems(contents, own_cases), MAX_SYSTEMS)))
    sources = {
        "What was said in conversations with us.": tally.has_conversation,
        "Logs of earlier conversations, which we imported.": tally.has_import,
        "Notes that our AI agents made as they worked.": True in written_by,
        "Notes and decisions of our staff.": False in written_by,
        "Answers from the systems that we sent instructions to.": records.filter(kind="receipt").exists(),
        f"Other systems that our agents consulted: {systems}.": systems,
    }
    return Processing(
        controller=controller.name,
        contact=controller.contact,
        officer=controller.officer,
        purposes=[
            PackagedPurpose.from_row(each, name=each.name or None, legal_basis=each.basis_in_words)
            for each in purposes.declared(names)
        ],
        recipients=PackagedRecipients(
            model_providers=sorted(set(agents.values_list("provider", flat=True))),
            destinations=sorted(tally.destinations),
            holders=sorted(Copy.objects.filter(record__in=records).values_list("holder", flat=True).distinct()),
        ),
        sources=[words for words, applies in sources.items() if applies],
    )


def _cited_systems(contents: Contents, own_cases: Iterable[UUID]) -> Iterator[str]:
    checkpoints = (item.id for id in own_cases for item in contents.by_folder[id] if item.kind == "checkpoint")
    seen = set()
    for record in contents.read(checkpoints):
        cited = record.content.get("sources") if isinstance(record.content, dict) else None
        for source in cited if isinstance(cited, list) else ():
            found = _SYSTEM.match(str(source.get("uri"))) if isinstance(source, dict) else None
            if found and (system := found[1] or found[2]) not in seen:
                seen.add(system)
                yield system
