"""Cases that the gate stops until a person acts."""

from datetime import datetime

from django.db.models import Case, Expression, Q, QuerySet, When
from django.urls import reverse

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section, Tier
from cases.models import Todo
from cases.rules.blockers import Code
from cases.rules.todos import NOT_SENT
from cases.rules.vocabulary import CaseStatus, TodoKind
from core.models import Actor
from core.rules.roles import Role
from core.web.display.values import label
from retention.queries.access import Reader, Readings

# For each blocker: its status in the inbox, and the button that clears it, with that button's route.
_DECISIONS: dict[str, tuple[str, str, str]] = {
    Code.DEADLINE_PASSED: ("Deadline passed", "Amend", "amend-case"),
    Code.BUDGET_SPENT: ("Budget spent", "Amend", "amend-case"),
    Code.OVER_LIMIT: ("Over budget", "Amend", "amend-case"),
    Code.OVER_CAP: ("Over a cap", "Open", "case"),
    Code.RETRIES_SPENT: ("No retries left", "Amend", "amend-case"),
    Code.ACTION_PROHIBITED: ("Prohibited", "Amend", "amend-case"),
    Code.DEPENDENCY_PENDING: ("Cannot go on", "Amend", "amend-case"),
    Code.WAIT_OVERDUE: ("Wait overdue", "Open", "case"),
    Code.MOVE_UNCONFIRMED: ("Moved here", "Confirm", "confirm-move"),
    Code.OBJECTED: ("Objected to", "Open", "case"),
    NOT_SENT: ("Approved, not sent", "Review", "review-proposal"),
    Code.RECORD_ERASED: ("Erased or restricted", "Open", "case"),
}
_SETTINGS: dict[str, tuple[str, str, str]] = {
    Code.FROZEN: ("Frozen", "See the freeze", "status"),
    Code.DESTINATION_REVOKED: ("Destination disabled", "Enable it", "admin:cases_destination_changelist"),
    Code.ACTION_PROHIBITED: ("Prohibited by policy", "Edit policy", "admin:cases_workflow_changelist"),
    Code.NOT_ENTITLED: ("Nobody can decide", "Give access", "admin:core_actor_changelist"),
}


class TodoSection(Section[Todo]):
    todo_kind: TodoKind
    since_field, revision_field, state_fields = "since", "revision", ("code",)
    queue = ("since",)
    kept = True

    def waiting(self, now: datetime) -> QuerySet[Todo]:
        return Todo.objects.filter(kind=self.todo_kind, case__status=CaseStatus.OPEN)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Todo]:
        return super().for_person(person, now).select_related("revision")


class BlockedCases(TodoSection):
    key, title, case_badge, tone = "blocked", "Blocked cases", "Blocked", "warn"
    kind = "blocked"
    description = "No worker can go on with these until a reviewer changes or ends them."
    todo_kind = TodoKind.DECISION

    def item(self, row: Todo, readings: Readings, now: datetime) -> Item:
        status, button, route = _DECISIONS.get(row.code, (label(row.code), "Open", "case"))
        target = row.revision.proposal_id if row.revision and row.code == NOT_SENT else row.case_id
        return Item(
            id=row.pk,
            case=row.case,
            what=row.message,
            status=status,
            remedy=row.remedy,
            since=row.since,
            button=button,
            url=link(route, target),
        )


class StoppedBySettings(TodoSection):
    key, title, case_badge, tone = "settings", "Stopped by a setting", "Needs an administrator", "warn"
    kind = "setting"
    description = "These cases cannot go on until an administrator changes something."
    todo_kind = TodoKind.SETTING
    roles = (Role.ADMIN,)
    shows_content = False

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Todo]:
        rows = self.waiting(now).select_related("case")
        return rows.filter(case__workflow__in=person.workflows) if person.workflows else rows

    def rank(self) -> Expression:
        return Case(When(code=Code.FROZEN, then=1), default=0)

    def decidable(self, reader: Reader) -> QuerySet[Todo]:
        """A setting is changed once for all the cases that it stops."""
        return Todo.objects.none()

    def tiers(self, horizon: datetime) -> list[Tier]:
        """Frozen cases come last: one freeze can stop every case, and would bury the rest."""
        return [Tier(~Q(code=Code.FROZEN), self.queue), Tier(Q(code=Code.FROZEN), self.queue)]

    def item(self, row: Todo, readings: Readings, now: datetime) -> Item:
        status, button, route = _SETTINGS.get(row.code, (label(row.code), "Open", "admin:index"))
        return Item(
            id=row.pk,
            case=row.case,
            what=row.message,
            status=status,
            # The other remedies are addressed to a worker.
            remedy=row.remedy if row.code == Code.NOT_ENTITLED else "",
            since=row.since,
            button=button,
            url=reverse(route),
        )
