"""How well agents tag what they write, and the identifiers that they missed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Case, Count, Exists, OuterRef, Q, QuerySet, Value, When

from core.models import Actor
from retention.models import Mention, PendingScan, Record, Subject
from retention.queries import discovery, tallies
from retention.queries.access import Reader
from retention.rules.mentions import Found, MentionKind
from retention.rules.plain_text import BREAK, plain_text
from retention.rules.vocabulary import WORK_FOLDERS

ERASED, RESTRICTED = "erased", "restricted"
_AROUND = 70


@dataclass
class Coverage:
    """Counts of records. `untagged` are those of `mentioning` that lack a tag for any identifier in them."""

    name: str | None
    records: int = 0
    unscanned: int = 0
    mentioning: int = 0
    untagged: int = 0

    @property
    def percent(self) -> int | None:
        """Rounded down, so that 100 means all."""
        return 100 * (self.mentioning - self.untagged) // self.mentioning if self.mentioning else None


@dataclass(frozen=True)
class Report:
    total: Coverage
    workflows: list[Coverage]
    agents: list[Coverage]


def report(now: datetime) -> Report:
    """The worst first."""
    in_cases = Q(record__in=discovery.in_cases(now).values("pk"))
    found = {
        "records": _kept(),
        "unscanned": _by_writer(PendingScan.objects.filter(in_cases)),
        "mentioning": _by_writer(Mention.objects.filter(in_cases, certain=True, ignored=False)),
        "untagged": _by_writer(discovery.discoveries(now)),
    }
    total, workflows, agents = Coverage(None), dict[str | None, Coverage](), dict[str | None, Coverage]()
    for field, counts in found.items():
        for (workflow, agent), count in counts.items():
            of_workflow = workflows.setdefault(workflow, Coverage(workflow))
            for line in (total, of_workflow, agents.setdefault(agent, Coverage(agent))):
                setattr(line, field, getattr(line, field) + count)
    by_workflow, by_agent = (
        sorted(lines.values(), key=lambda line: (-line.untagged, line.name or "")) for lines in (workflows, agents)
    )
    return Report(total, by_workflow, by_agent)


def _kept() -> Counter[tuple[str | None, str | None]]:
    """The records that cases hold, by workflow and author. Those that wait to be destroyed are among them."""
    names = dict(Actor.objects.values_list("pk", "name"))
    kept = Counter[tuple[str | None, str | None]]()
    for (workflow, author), figures in tallies.by("scope", "author", folder_kind__in=WORK_FOLDERS).items():
        kept[workflow, names.get(author)] += figures["records"]
    return +kept


def _by_writer(rows: QuerySet[Mention] | QuerySet[PendingScan]) -> Counter[tuple[str | None, str | None]]:
    """How many records these rows are about."""
    counts = rows.values_list("record__folder__scope", "record__author__name").annotate(Count("record", distinct=True))
    return Counter({(workflow, author): count for workflow, author, count in counts})


def with_standing(mentions: QuerySet[Mention]) -> QuerySet[Mention]:
    """Adds `standing`: whether the identifier's subject is restricted, or was erased and has not come back."""
    rows = Subject.objects.filter(Q(family__any=OuterRef("families")) | Q(key__any=OuterRef("families")))
    living = rows.filter(erased_at=None)
    return mentions.annotate(
        standing=Case(
            When(Exists(living.exclude(restricted_at=None)), then=Value(RESTRICTED)),
            When(Exists(rows) & ~Exists(living), then=Value(ERASED)),
            default=Value(""),
        )
    )


def taggable(mentions: QuerySet[Mention]) -> QuerySet[Mention]:
    return with_standing(mentions).filter(Q(standing=""))


def most_mentioned(mentions: QuerySet[Mention]) -> QuerySet[Mention, tuple[str, int]]:
    """Each identifier's key, with its number of records."""
    return mentions.values_list("key").annotate(records=Count("pk")).order_by("-records", "key")


def samples(mentions: QuerySet[Mention]) -> QuerySet[Mention]:
    """One for each identifier, in its smallest record. Only content can say how an identifier is spelt."""
    return mentions.order_by("key", "record__size", "pk").distinct("key")


def by_key(record: Record) -> dict[str, Found]:
    return {key: each for each in discovery.found_in(record.content) for key in discovery.keys_of(each.identifier)}


@dataclass(frozen=True)
class Untagged:
    """One identifier, as staff are shown it."""

    sample: Mention
    record: Record
    records: int
    cases: int
    standing: str
    # Empty if its record cannot be read here.
    value: str = ""
    before: str = ""
    after: str = ""

    @property
    def kind(self) -> str:
        return MentionKind(self.sample.kind).label


def describe(mentions: QuerySet[Mention], keys: Sequence[str], reader: Reader) -> list[Untagged]:
    """Those of `mentions` that have these keys, in that order."""
    chosen = mentions.filter(key__any=list(keys))
    totals = chosen.values_list("key").annotate(Count("pk"), Count("record__folder", distinct=True))
    counts = {key: (records, cases) for key, records, cases in totals}
    first = {each.key: each for each in with_standing(Mention.objects.filter(pk__in=samples(chosen).values("pk")))}
    readings = reader.read_as_written(each.record_id for each in first.values())
    read = {id: (by_key(each.record), plain_text(each.content)) for id, each in readings.items() if not each.withheld}
    lines = []
    for sample in (first[key] for key in keys if key in first and key in counts):
        found, text = read.get(sample.record_id, ({}, ""))
        words = _in_context(found[sample.key], text, found.values()) if sample.key in found else ()
        standing = vars(sample)["standing"]
        lines.append(Untagged(sample, readings[sample.record_id].record, *counts[sample.key], standing, *words))
    return lines


def _in_context(found: Found, text: str, others: Iterable[Found]) -> tuple[str, str, str]:
    """It, and the words on either side within its field. Cards show only their last four digits."""
    before, _, after = text.partition(found.written)
    before, after = before.rpartition(BREAK)[2], after.partition(BREAK)[0]
    if len(before) > _AROUND:
        before = f"…{before[-_AROUND:].split(' ', 1)[-1]}"
    if len(after) > _AROUND:
        after = f"{after[:_AROUND].rsplit(' ', 1)[0]}…"
    value = found.written
    for card in (each for each in others if each.kind == MentionKind.CARD):
        masked = f"•••• {card.identifier[-4:]}"
        value, before, after = (part.replace(card.written, masked) for part in (value, before, after))
    return value, before, after
