"""How much of each cap is used, and which caps a proposal is over."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.models import CapCharge, Case, Revision, Todo
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.sources import fields_of
from cases.rules import caps
from cases.rules.blockers import Code
from cases.rules.caps import Overrun, Usage
from cases.rules.policy import Cap, Policy
from cases.rules.vocabulary import AttemptStatus, CaseStatus, OutcomeStatus, TodoKind
from core import keys
from core.db import prepared
from core.rules.names import normal_form
from retention.queries.subjects import family_rows

BATCH = 500

# A total, less those of its charges that have left the window since the job last ran.
_USED = """
SELECT meter, key, total.amount - coalesce(ended.amount, 0), total.count - coalesce(ended.count, 0)
FROM unnest(%s::text[], %s::text[]) wanted (meter, key),
LATERAL (SELECT amount, count FROM cases_captotal WHERE meter = wanted.meter AND key = wanted.key LIMIT 1) total,
LATERAL (
    SELECT sum(amount) AS amount, sum(count) AS count FROM cases_capcharge
    WHERE meter = wanted.meter AND key = wanted.key AND ends_at <= %s
) ended
"""
_NEXT_END = """
SELECT min(next.ends_at) FROM unnest(%s::text[], %s::text[]) wanted (meter, key), LATERAL (
    SELECT ends_at FROM cases_capcharge
    WHERE meter = wanted.meter AND key = wanted.key AND ends_at > %s ORDER BY ends_at LIMIT 1
) next
"""

# A meter and a key, which together name a total.
TotalName = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Counter:
    """One cap, as it applies to one effect."""

    cap: Cap
    meter: str
    # For each thing that the effect counts against, the key to store and then the others that it may have: under a
    # retired secret key, or as another row of the same data subject.
    keys: Sequence[Sequence[str]]


@dataclass(frozen=True, slots=True)
class Spending:
    """An effect, as far as caps tell it from others."""

    case: Case
    action: str
    subject: str
    # The people whom its proposer named for it.
    own_subjects: Sequence[int]
    agent: UUID | None

    @property
    def data_subjects(self) -> list[int]:
        return [*self.case.folder.subjects, *self.own_subjects]


def meter_of(workflow: str, cap: Cap) -> str:
    """A name for what a cap sums. It stays the same when only the cap's limit or its `then` changes."""
    patterns = sorted({normal_form(pattern) for pattern in cap.actions or ()})
    parts = [normal_form(workflow), str(cap.per), str(cap.window.total_seconds()), caps.currency_of(cap), *patterns]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:32]


def spending_of(case: Case, revision: Revision) -> Spending:
    subject = fields_of(revision.record).get("subject", "")
    return Spending(case, revision.action, subject, revision.own_subjects, revision.by_id)


def counter(cap: Cap, spending: Spending, families: Mapping[int, Sequence[int]]) -> Counter:
    """`families` is `family_rows` of its data subjects, if the cap is for each data subject."""
    case, about = spending.case, spending.data_subjects if cap.per == "data_subject" else []
    people = {str(rows[0]): rows for row in about if (rows := families.get(row))}
    found = caps.keys_for(cap, subject=spending.subject, data_subjects=people, agent=spending.agent, case=case.pk)
    if cap.per == "subject":
        stored = [keys.pseudonyms("cap", key) for key in found]
    elif cap.per == "data_subject":
        stored = [list(map(str, people[key])) for key in found]
    else:
        stored = [found]
    return Counter(cap, meter_of(case.workflow_id, cap), stored)


def families_for(wanted: Iterable[Cap], spendings: Iterable[Spending]) -> dict[int, list[int]]:
    if not any(cap.per == "data_subject" for cap in wanted):
        return {}
    return family_rows({row for each in spendings for row in each.data_subjects})


def counters_for(spending: Spending) -> list[Counter]:
    """The caps that its dispatch would count towards."""
    return _counters([spending])[0]


def total_names(counters: Iterable[Counter]) -> set[TotalName]:
    return {(each.meter, key) for each in counters for alike in each.keys for key in alike}


def overruns_in(
    case: Case, histories: Iterable[OutcomeHistory], now: datetime, known: Mapping[UUID, list[Counter]]
) -> dict[UUID, tuple[Overrun, ...]]:
    """By revision, the caps that each of a case's unsent proposals is over. `known` has some revisions' counters."""
    unsent = _unsent(case, histories, now)
    found = iter(_counters([spending_of(case, revision) for revision in unsent if revision.pk not in known]))
    return _overruns(unsent, [known[each.pk] if each.pk in known else next(found) for each in unsent], now)


def overruns_with(case: Case, revision: Revision, now: datetime, extra: Mapping[TotalName, Usage]) -> list[Overrun]:
    """The caps that a revision would be over, if `extra` were added to their totals."""
    return list(_overruns([revision], [counters_for(spending_of(case, revision))], now, extra)[revision.pk])


def usage_by(case: Case, revision: Revision) -> dict[TotalName, Usage]:
    """What a dispatch of this revision adds to each total."""
    return {
        (each.meter, key): caps.usage_of(caps.currency_of(each.cap), (revision.amount, revision.currency))
        for each in counters_for(spending_of(case, revision))
        for key, *_ in each.keys
    }


def next_release(case: Case, histories: Iterable[OutcomeHistory], now: datetime) -> datetime | None:
    """When a charge next leaves a window that one of these proposals is waiting on."""
    unsent = [spending_of(case, revision) for revision in _unsent(case, histories, now)]
    names = total_names(each for counters in _counters(unsent) for each in counters)
    return prepared.rows(_NEXT_END, [*_columns(names), now])[0][0] if names else None


def cases_sharing_caps(spenders: QuerySet[Case], now: datetime) -> Iterator[UUID]:
    """The open cases whose to-dos may be wrong, now that these cases have used more or less of a cap."""
    charges = CapCharge.objects.filter(attempt__case__in=spenders, ends_at__gt=now)
    if not (charged := set(charges.values_list("meter", "key"))):
        return
    freed = set(charges.filter(Q(count=0) | ~Q(amount=F("attempt__revision__amount"))).values_list("meter", "key"))
    for batch in _pending_in(spenders):
        counters = _counters([spending_of(revision.proposal.case, revision) for revision in batch])
        overruns = _overruns(batch, counters, now)
        todos = list(Todo.objects.filter(case__in={revision.proposal.case_id for revision in batch}))
        blocked = {todo.revision_id for todo in todos if todo.code == Code.OVER_CAP}
        asking = {todo.revision_id for todo in todos if todo.kind == TodoKind.APPROVAL}
        for revision, own in zip(batch, counters, strict=True):
            names = total_names(own)
            unlisted = any(revision.pk not in (blocked if each.blocks else asking) for each in overruns[revision.pk])
            if (unlisted and names & charged) or names & freed:
                yield revision.proposal.case_id


def _pending_in(spenders: QuerySet[Case]) -> Iterator[list[Revision]]:
    """The proposals that may yet be sent in these cases' workflows, a batch at a time."""
    pending = Revision.objects.filter(
        current_of__case__workflow__in=spenders.values("workflow"),
        current_of__case__status=CaseStatus.OPEN,
        current_of__outcome__status=OutcomeStatus.OPEN,
    ).exclude(attempts__status__in=set(AttemptStatus) - {AttemptStatus.FAILED})
    related = pending.select_related("record", "proposal__case__folder").defer("record__search")
    rows = related.prefetch_related("proposal__case__workflow").iterator(BATCH)
    while batch := list(islice(rows, BATCH)):
        yield batch


def _unsent(case: Case, histories: Iterable[OutcomeHistory], now: datetime) -> list[Revision]:
    return [
        history.proposal.current
        for history in (histories if case.workflow.policy.caps else ())
        if history.proposal and history.outcome.status == OutcomeStatus.OPEN
        if all(attempt.status_at(now) == AttemptStatus.FAILED for attempt in history.attempts)
    ]


def _counters(spendings: Sequence[Spending]) -> list[list[Counter]]:
    covering = [_covering(each.case.workflow.policy, each.action) for each in spendings]
    families = families_for((cap for each in covering for cap in each), spendings)
    return [[counter(cap, each, families) for cap in own] for each, own in zip(spendings, covering, strict=True)]


def _covering(policy: Policy, action: str) -> list[Cap]:
    return caps.covering(policy.caps, action, policy.rule_for(action).kind) if policy.caps else []


def _overruns(
    revisions: Sequence[Revision],
    counters: Sequence[Sequence[Counter]],
    now: datetime,
    extra: Mapping[TotalName, Usage] | None = None,
) -> dict[UUID, tuple[Overrun, ...]]:
    used: dict[TotalName, Usage] = defaultdict(Usage)
    if names := total_names(each for own in counters for each in own):
        for meter, key, amount, count in prepared.rows(_USED, [*_columns(names), now]):
            used[meter, key] = Usage(amount, count)
    if extra:
        used |= {name: used[name] + extra[name] for name in names if name in extra}

    def overrun(revision: Revision, each: Counter) -> Overrun | None:
        usages = [sum((used[each.meter, key] for key in alike), Usage()) for alike in each.keys]
        return caps.overrun(each.cap, usages, revision.amount, revision.currency)

    return {
        revision.pk: tuple(filter(None, (overrun(revision, each) for each in own)))
        for revision, own in zip(revisions, counters, strict=True)
    }


def _columns(names: set[TotalName]) -> list[list[str]]:
    return [list(column) for column in zip(*names, strict=True)]
