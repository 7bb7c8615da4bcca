"""A workflow's past proposals, oldest first, with what people decided and what was sent."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from cases.models import Approval, Attempt, Refusal, Revision
from cases.rules.effects import Effect
from cases.rules.simulation import Decision, PastProposal, Sent
from cases.rules.spot_checks import CheckResult
from cases.rules.tool_amounts import ToolAmount, numeric_arguments
from cases.rules.vocabulary import AttemptStatus, Origin
from core.errors import Invalid
from retention.queries.access import Reader, Reading, case_folders_open_to
from retention.queries.subjects import family_rows
from retention.rules.vocabulary import Withheld

MAX_PROPOSALS = 20_000
BATCH_SIZE = 500
MAX_TOOLS, CALLS_SAMPLED, MAX_ARGUMENTS = 30, 10, 6

_COLUMNS = (
    *("id", "proposal", "at", "action", "destination", "amount", "currency", "record", "by__name"),
    *("proposal__current", "proposal__outcome", "proposal__case", "proposal__case__number"),
    *("proposal__case__environment", "proposal__case__origin"),
)
_ATTEMPT_COLUMNS = (
    *("revision", "status", "changed_at", "recorded_at", "spot_check__result"),
    *("amount", "currency", "revision__amount", "revision__currency"),
)


@dataclass(frozen=True)
class Tool:
    """An action in imported transcripts."""

    name: str
    calls: int
    numeric_arguments: list[str]


@dataclass(frozen=True)
class History:
    """The part of a workflow's history that one person may read. `end` is not in the period."""

    reader: Reader
    workflow: str
    start: datetime | None = None
    end: datetime | None = None
    origin: Origin | None = None
    amounts: Mapping[str, ToolAmount] = field(default_factory=dict)

    def proposals(self, *, lead_in: timedelta) -> Iterator[PastProposal]:
        """Those of the period, after those of the `lead_in` before it."""
        in_order = self._asked(lead_in).order_by("at", "proposal__outcome__position", "number", "pk")
        ids = list(in_order.values_list("pk", flat=True)[: MAX_PROPOSALS + 1])
        if len(ids) > MAX_PROPOSALS:
            raise Invalid(
                {
                    "from": f"A simulation replays at most {MAX_PROPOSALS:,} proposals, including those in the "
                    "longest cap's window before its period. Choose a shorter period."
                }
            )
        for first in range(0, len(ids), BATCH_SIZE):
            yield from self._load(ids[first : first + BATCH_SIZE])

    def has_more_than(self, proposals: int) -> bool:
        return self._asked(timedelta())[proposals:].exists()

    def tools(self) -> list[Tool]:
        """The imported tools that were called most."""
        imported = self._asked(timedelta()).filter(proposal__case__origin=Origin.TRANSCRIPT)
        counts = imported.values_list("action").annotate(calls=Count("*")).order_by("-calls", "action")
        return [
            Tool(name, calls, self._numeric_arguments(imported.filter(action=name)))
            for name, calls in counts[:MAX_TOOLS]
        ]

    def _numeric_arguments(self, calls: QuerySet[Revision]) -> list[str]:
        readings = self.reader.read_as_written(calls.order_by("-at").values_list("record", flat=True)[:CALLS_SAMPLED])
        found = Counter(path for id in readings for path in numeric_arguments(readings.fields(id).get("arguments")))
        return sorted(path for path, _ in found.most_common(MAX_ARGUMENTS))

    def _asked(self, lead_in: timedelta) -> QuerySet[Revision]:
        """The revisions that workers asked for. One that a reviewer made keeps the time of the one that they edited."""
        edited = Revision.objects.filter(
            proposal=OuterRef("proposal"), at=OuterRef("at"), number__lt=OuterRef("number")
        )
        asked = Revision.objects.filter(
            case_folders_open_to(self.reader.by, "proposal__case__folder"),
            Q(proposal__case__origin=Origin.TRANSCRIPT) | ~Exists(edited),
            proposal__case__workflow=self.workflow,
        )
        bounds = {
            "at__gte": self.start and self.start - lead_in,
            "at__lt": self.end,
            "proposal__case__origin": self.origin,
        }
        return asked.filter(**{name: value for name, value in bounds.items() if value})

    def _load(self, ids: list[UUID]) -> Iterator[PastProposal]:
        rows = {row["id"]: row for row in Revision.objects.filter(pk__in=ids).values(*_COLUMNS)}
        sequels = _Sequels(rows)
        readings = self.reader.read_as_written(row["record"] for row in rows.values())
        families = family_rows({id for each in readings.values() for id in _about(each)})
        for row in map(rows.__getitem__, ids):
            if sequels.was_replaced_unseen(row):
                continue
            reading = readings[row["record"]]
            if reading.withheld == Withheld.TOO_LARGE:
                reading = self.reader.read_as_written([row["record"]])[row["record"]]
            people = tuple(dict.fromkeys(family[0] for id in _about(reading) if (family := families.get(id))))
            yield self._past(row, reading, people, sequels)

    def _past(self, row: Any, reading: Reading, people: tuple[int, ...], sequels: "_Sequels") -> PastProposal:
        content, imported = reading.content or {}, row["proposal__case__origin"] == Origin.TRANSCRIPT
        amount, currency, attempts = row["amount"], row["currency"], sequels.attempts[row["id"]]
        if imported and (named := self.amounts.get(row["action"])):
            amount = named.read(content.get("arguments"))
            currency = "" if amount is None else named.currency
        # Recording what was done by hand adds a revision that nobody proposed.
        only_recorded = any(each["recorded_at"] == row["at"] for each in attempts)
        return PastProposal(
            id=row["proposal"],
            case=row["proposal__case"],
            case_number=row["proposal__case__number"],
            at=row["at"],
            effect=Effect(
                destination=row["destination"],
                environment=row["proposal__case__environment"],
                action=row["action"],
                subject=content.get("subject", ""),
                amount=amount,
                currency=currency,
                arguments=content.get("arguments", {}),
            ),
            agent=row["by__name"],
            data_subjects=people,
            readable=not reading.withheld,
            imported=imported,
            by_hand=only_recorded,
            in_period=self.start is None or row["at"] >= self.start,
            decision=sequels.decisions.get(row["id"]),
            approvers=frozenset(sequels.approvers[row["id"]]),
            sent=tuple(
                Sent(
                    sums=((amount, currency),) if imported else _real_and_approved(each),
                    failed_at=each["changed_at"] if each["status"] == AttemptStatus.FAILED else None,
                )
                for each in attempts
            ),
        )


def _real_and_approved(attempt: Any) -> tuple[tuple[Decimal | None, str], ...]:
    return (attempt["amount"], attempt["currency"]), (attempt["revision__amount"], attempt["revision__currency"])


class _Sequels:
    """What followed each of some revisions, counting what followed a reviewer's edit of it."""

    def __init__(self, rows: Mapping[UUID, Any]) -> None:
        self.decisions: dict[UUID, Decision] = {}
        self.approvers: defaultdict[UUID, set[UUID]] = defaultdict(set)
        self.attempts: defaultdict[UUID, list[Any]] = defaultdict(list)
        by_time = {(row["proposal"], row["at"]): id for id, row in rows.items()}
        revisions = Revision.objects.filter(proposal__in={row["proposal"] for row in rows.values()})
        asked, objected, declined = {}, set(), set()
        for each in revisions.values_list(
            "id",
            "proposal",
            "at",
            "proposal__case__origin",
            "changes_requested",
            "revoked_at",
            "declined_at",
            named=True,
        ):
            is_live = each.proposal__case__origin == Origin.LIVE
            original = by_time.get((each.proposal, each.at)) if is_live else each.id
            if original is not None and original in rows:
                asked[each.id] = original
                if each.id != original or each.changes_requested or each.revoked_at:
                    objected.add(original)
                if each.declined_at:
                    declined.add(original)
        for revision, approver in Approval.objects.filter(revision__in=asked).values_list("revision", "by"):
            self.decisions[asked[revision]] = Decision.APPROVED
            self.approvers[asked[revision]].add(approver)
        self.decisions |= dict.fromkeys(objected, Decision.CORRECTED) | dict.fromkeys(declined, Decision.REFUSED)
        for revision in Refusal.objects.filter(revision__in=asked).values_list("revision", flat=True):
            self.decisions[asked[revision]] = Decision.REFUSED
        attempts = Attempt.objects.filter(outcome__in={row["proposal__outcome"] for row in rows.values()})
        for attempt in attempts.values(*_ATTEMPT_COLUMNS):
            if attempt["revision"] in asked:
                self.attempts[asked[attempt["revision"]]].append(attempt)
                if attempt["spot_check__result"] == CheckResult.WRONG:
                    self.decisions.setdefault(asked[attempt["revision"]], Decision.FOUND_WRONG)

    def was_replaced_unseen(self, row: Any) -> bool:
        """Whether the worker revised it before it was decided or sent."""
        return not (row["id"] == row["proposal__current"] or row["id"] in self.decisions or self.attempts[row["id"]])


def _about(reading: Reading) -> list[int]:
    """The data subjects that a cap counts a proposal against."""
    return [*reading.record.folder.subjects, *(reading.record.named or ())]
