"""Which of the gate's blockers wait for a person. The inbox lists these, so it cannot disagree with the gate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from cases.rules import authority
from cases.rules.blockers import ADMINISTRATOR, CONNECTOR, REVIEWER, TIME, WORKER, Code
from cases.rules.facts import ProposalFacts
from cases.rules.gate import Ruling
from cases.rules.vocabulary import CaseStatus, OutcomeStatus, TodoKind
from core.errors import Blocker

# The code of the to-do for an approved effect that Casekeep has not sent.
NOT_SENT = "not_sent"
_APPROVALS = {
    Code.APPROVAL_PENDING,
    Code.APPROVAL_EXPIRED,
    Code.APPROVAL_REVOKED,
    Code.POLICY_CHANGED,
    Code.REFUSED,
    Code.EFFECT_DONE,
}
# The inbox lists the attempts and conflicts themselves, since an attempt also needs settling once its case has ended.
_LISTED_DIRECTLY = {Code.EFFECT_UNKNOWN, Code.EFFECT_DISPUTED, Code.EFFECT_UNVERIFIED, Code.CONFLICT_OPEN}


@dataclass(frozen=True, slots=True)
class Need:
    kind: TodoKind
    blocker: Blocker
    approved_by: tuple[str, ...] = ()
    # The group whose approval is missing.
    group: str = ""


@dataclass(frozen=True, slots=True)
class Staff:
    # The groups of each person who can review the case, by name.
    reviewers: Mapping[str, Sequence[str]]
    # By outcome, those who had a hand in its proposal and so may not approve it.
    involved: Mapping[str, set[str]]


def needs_of(ruling: Ruling, staff: Staff) -> list[Need]:
    """What people must do for the case to go on. Work that no reviewer can do goes to the administrators."""
    blockers = for_people(ruling)
    needs = [Need(TodoKind.SETTING, each) for each in blockers if each.cleared_by == ADMINISTRATOR]
    blockers = [each for each in blockers if each.cleared_by != ADMINISTRATOR]
    if blockers and not staff.reviewers:
        return [*needs, _unstaffed("It needs a reviewer, and none has access to it.", None)]
    approvals: dict[str, Blocker] = {}
    for blocker in blockers:
        if blocker.code in _APPROVALS and blocker.outcome:
            approvals.setdefault(blocker.outcome, blocker)
        elif blocker.code not in _LISTED_DIRECTLY:
            needs.append(Need(TodoKind.DECISION, blocker))
    for key, blocker in approvals.items():
        if proposal := ruling.outcome(key).proposal:
            needs += _approval_needs(key, proposal, blocker, staff, ruling.now)
    return needs


def unsent_need(key: str, blockers: Sequence[Blocker], *, spent: bool, needs: Sequence[Need]) -> Need | None:
    """For an approved effect that Casekeep was to send, and has not. No worker may be awake to see why."""
    if any(each.kind != TodoKind.SETTING and each.blocker.outcome in (key, None) for each in needs):
        return None
    if spent:
        message = f"Casekeep tried once to send “{key}”, and that failed."
        remedy = "Approve it again for another try, or decline it."
    elif lasting := [each for each in blockers if each.code != Code.EFFECT_IN_FLIGHT]:
        message = f"“{key}” cannot go yet. {lasting[0].message}"
        remedy = "Casekeep sends it once that is cleared, if its approval still stands."
    else:
        return None
    return Need(TodoKind.DECISION, Blocker(NOT_SENT, message, remedy, REVIEWER, key))


def for_people(ruling: Ruling) -> list[Blocker]:
    """The blockers that a worker, a connector or time cannot clear. A new code is included with no change here."""
    case = ruling.case
    if case.status != CaseStatus.OPEN:
        return []
    always = {*_LISTED_DIRECTLY, Code.WAIT_OVERDUE}
    blockers = [each for each in ruling.blockers if each.outcome is None or each.code in always]
    if case.outcomes and all(outcome.status != OutcomeStatus.OPEN for outcome in case.outcomes):
        # Nothing is left to stop, and a worker can close it.
        blockers = [each for each in blockers if each.code not in (Code.DEADLINE_PASSED, Code.FROZEN)]
    for outcome in case.outcomes:
        if outcome.awaits_attempt and not case.restricted and not _awaits_worker(outcome.proposal):
            blockers += [each for each in ruling.against_dispatch(outcome.key) if each.outcome == outcome.key]
    codes = {(each.code, each.outcome) for each in blockers}
    return [
        each
        for each in dict.fromkeys(blockers)
        if each.cleared_by not in (WORKER, CONNECTOR, TIME)
        # Until it is overdue, even a person's wait asks nothing of them.
        and each.code != Code.WAITING
        and not (each.code == Code.OVER_LIMIT and (Code.BUDGET_SPENT, each.outcome) in codes)
        and not (each.code in _APPROVALS and (Code.ACTION_PROHIBITED, each.outcome) in codes)
    ]


def _awaits_worker(proposal: ProposalFacts | None) -> bool:
    """Whether the worker must act next: a person has answered the proposal, or it must be proposed again."""
    if proposal is None:
        return False
    sent_back = proposal.changes_requested and not proposal.repeated_unchanged
    ended = proposal.refused_itself or proposal.declined or proposal.withdrawn
    return sent_back or ended or proposal.target_changed or proposal.record_change is not None


def _approval_needs(key: str, proposal: ProposalFacts, blocker: Blocker, staff: Staff, now: datetime) -> Iterator[Need]:
    valid = authority.valid_approvals(proposal, now)
    if blocker.code == Code.REFUSED:
        yield Need(TodoKind.DECISION if staff.reviewers.keys() <= staff.involved[key] else TodoKind.APPROVAL, blocker)
        return
    group = authority.missing_group(proposal, valid) or ""
    # To say that a repeat is meant, an approver answers again.
    approved_by = () if blocker.code == Code.EFFECT_DONE else tuple(approval.by for approval in valid)
    yield Need(TodoKind.APPROVAL, blocker, approved_by, group)

    able = [groups for name, groups in staff.reviewers.items() if name not in {*staff.involved[key], *approved_by}]
    if group and not any(group in groups for groups in able):
        message = f"“{key}” needs an approver from the {group} group, and none can approve it."
        yield _unstaffed(message, key, remedy=f"Add a reviewer of its workflow to the {group} group.")
    elif len(able) < max(authority.approvals_needed(proposal) - len(valid), 1):
        yield _unstaffed(f"“{key}” needs more approvers than there are reviewers who may approve it.", key)


def _unstaffed(message: str, outcome: str | None, *, remedy: str = "") -> Need:
    remedy = remedy or "Give someone the reviewer role, with access to its workflow."
    return Need(TodoKind.SETTING, Code.NOT_ENTITLED.blocker(message, outcome=outcome, remedy=remedy))
