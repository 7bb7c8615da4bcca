"""The brief's items on the work: why it exists, what is next, what is allowed, and what has been done."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any

from cases.models import Case
from cases.queries.schemas import AttemptView, OutcomeView, ProposalView, RecoveryRecord, WaitView
from cases.rules import authority, blockers, undo
from cases.rules.blockers import Code
from cases.rules.brief.structure import CURRENT, Item, ItemKind, ItemOrigin, Part, Quote, Rank, Topic, Words, say
from cases.rules.gate import Ruling
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Next, OutcomeStatus, ProposalStatus, Verdict
from core.api.problems import BlockerDetails
from core.rules import jsontext
from core.rules.names import normal_form

EXCERPT_CHARS = 300
_FINISHED = (Next.DONE, Next.STOPPED)
_READY = (Next.PROPOSE, Next.DISPATCH, Next.RETRY_READ)
_ROLES = (blockers.WORKER, blockers.REVIEWER, blockers.OWNER, blockers.ADMINISTRATOR, blockers.CONNECTOR, blockers.TIME)
_STEPS = {
    Next.PROPOSE: say("propose an action that is allowed, or complete it if it needs no write."),
    Next.AWAIT_APPROVAL: say("wait for a person's approval."),
    Next.DISPATCH: say("dispatch it, and send it only if that is granted."),
    Next.RETRY_READ: say("dispatch the read again."),
    Next.AWAIT_RESULT: say("wait for the sender's report. Do not send it again."),
    Next.VERIFY: say("read it back from the destination, and verify it. Do not send it again."),
    Next.RECONCILE: say("find out whether it happened. Do not send it again."),
    Next.BLOCKED: say("first clear what is in the way."),
}
_EFFECTS = {
    AttemptStatus.IN_FLIGHT: say("It is being sent."),
    AttemptStatus.ACKNOWLEDGED: say("The destination accepted it, and nobody has verified that."),
    AttemptStatus.UNKNOWN: say("It may have happened."),
    AttemptStatus.DISPUTED: say("There is evidence both for and against it."),
    AttemptStatus.FAILED: say("It did not happen."),
    AttemptStatus.ABANDONED: say("A person gave up finding out. It may have happened."),
}


def items(case: Case, record: RecoveryRecord, ruling: Ruling) -> Iterator[Item]:
    yield from _objective(record)
    yield from _next_steps(record, ruling)
    yield from _blockers(record, ruling)
    of_people = {each.id for each in ruling.case.waits if each.by_person}
    yield from (_wait(each, by_person=str(each.id) in of_people) for each in record.waits)
    undoing = {each.key: each.undo for each in ruling.case.outcomes}
    for outcome in record.outcomes:
        if outcome.proposal and outcome.next not in _FINISHED:
            yield from _authority(outcome, outcome.proposal, ruling)
        yield from _history(outcome, undoing.get(outcome.key), undo.undone_by(ruling.case, outcome.key))
    yield from _prohibitions(case, record)
    yield from _limits(case, record)


def as_text(content: Any) -> str:
    return content if isinstance(content, str) else jsontext.dumps(content)


def _objective(record: RecoveryRecord) -> Iterator[Item]:
    target = say(", about {}", record.target) if record.target else ()
    ending = (Quote(record.ending, say("It ended with:")),) if record.ending else ()
    yield Item(
        topic=Topic.OBJECTIVE,
        kind=ItemKind.OBJECTIVE,
        origin=ItemOrigin.TASK,
        words=say("This case is {}, in {} ({}){}:", record.status, record.workflow, record.environment, target),
        quotes=(Quote(record.objective), *ending),
    )
    owner = say("Its owner is {}.", record.owner) if record.owner else say("It has no owner.")
    state = say(" Its state is {}.", record.state) if record.state else ()
    holder = say(" {} holds the lease.", record.lease_holder) if record.lease_holder else ()
    yield Item(topic=Topic.OBJECTIVE, kind=ItemKind.OWNER, words=owner + state + holder)


def _next_steps(record: RecoveryRecord, ruling: Ruling) -> Iterator[Item]:
    step = partial(Item, topic=Topic.NEXT, kind=ItemKind.NEXT_STEP)
    unfinished = [outcome for outcome in record.outcomes if outcome.next not in _FINISHED]
    if record.verdict != Verdict.CONTINUE and (ready := [each.key for each in unfinished if each.next in _READY]):
        yield step(words=say("The verdict does not stop every outcome."), outcomes=tuple(ready), rank=Rank.FIRST)
    for outcome in unfinished:
        about, call = None, ""
        if outcome.attempt and outcome.attempt.status in UNSETTLED:
            about = outcome.attempt.id
            call = "" if outcome.next == Next.AWAIT_RESULT else f"POST /attempts/{about}/verify"
        elif outcome.proposal:
            about = outcome.proposal.id
            call = f"POST /proposals/{about}/dispatch" if outcome.next in (Next.DISPATCH, Next.RETRY_READ) else ""
        yield step(
            origin=ItemOrigin.TASK,
            words=say("For {}, {}", outcome.key, _STEPS[outcome.next]),
            quotes=(Quote(outcome.description),),
            outcomes=(outcome.key,),
            code=outcome.next,
            about=about,
            call=call,
        )
    if record.status != CaseStatus.OPEN:
        if not unfinished:
            yield step(words=say("The case has ended. Do no more in it."))
        return
    being_undone = {outcome.proposal.undoes for outcome in unfinished if outcome.proposal}
    to_undo = [each for each in undo.not_undone(ruling.case) if each.key not in being_undone]
    for each in to_undo:
        words = say("Before closing, keep the effect of {}, or undo it: in another outcome,", each.key)
        words += say(" propose {} and say that it undoes {}.", each.undo, each.key)
        yield step(words=words, outcomes=(each.key,))
    if not (unfinished or to_undo):
        yield step(words=say("No outcome is left to work on. Add one, or close the case."))


def _blockers(record: RecoveryRecord, ruling: Ruling) -> Iterator[Item]:
    """The verdict's blockers and those that only a dispatch would meet, each once, with the outcomes that it names."""
    at_dispatch = (each for outcome in record.outcomes if outcome.next not in _FINISHED for each in outcome.blockers)
    alike: dict[tuple[str, ...], list[BlockerDetails]] = defaultdict(list)
    for each in (*record.blockers, *at_dispatch):
        alike[each.code, each.message, each.remedy].append(each)
    against_writes = {each.message for each in ruling.against_writes}
    for blocker, *others in alike.values():
        outcomes = list(dict.fromkeys(each.outcome for each in (blocker, *others) if each.outcome))
        if blocker.code == Code.CONTEXT_WITHHELD:
            stops = say("nothing")
        elif blocker.message in against_writes:
            stops = say("writes{}, but no read or undo", say(" for {}", outcomes) if outcomes else ())
        else:
            stops = say("{}", outcomes) if outcomes else say("all work")
        who = (Part(blocker.cleared_by),) if blocker.cleared_by in _ROLES else say("{}", blocker.cleared_by)
        way_out = say("Time clears it:") if blocker.cleared_by == blockers.TIME else say("For {} to clear:", who)
        words = say("Stops {}. {}", stops, way_out)
        if blocker.uris:
            words = say("About {}. {}", blocker.uris, words)
        # A message embeds stored names, and so may any remedy but its code's own.
        is_usual = blocker.remedy == Code(blocker.code).remedy
        yield Item(
            topic=Topic.BLOCKERS,
            kind=ItemKind.BLOCKER,
            words=(*words, Part(f" {blocker.remedy}")) if is_usual else words,
            quotes=(Quote(blocker.message if is_usual else f"{blocker.message} {blocker.remedy}"),),
            outcomes=tuple(outcomes),
            code=blocker.code,
        )


def _wait(wait: WaitView, *, by_person: bool) -> Item:
    item = partial(Item, kind=ItemKind.WAIT, origin=ItemOrigin.UNKNOWN, about=wait.id)
    outcomes, description = (wait.outcome,) if wait.outcome else (), Quote(wait.description)
    if wait.ended_at is None:
        return item(
            topic=Topic.BLOCKERS,
            words=say("{} waits for this until {}", wait.outcome or say("The case"), wait.until),
            quotes=(description,),
            by=wait.by,
            standing="overdue" if wait.overdue else CURRENT,
            outcomes=outcomes,
            call="" if by_person else f"POST /waits/{wait.id}/end",
        )
    return item(
        topic=Topic.EFFECTS,
        words=say("A wait, no longer in the way"),
        quotes=(description, Quote(wait.note, say("It ended with:"))) if wait.note else (description,),
        by=wait.ended_by,
        at=wait.ended_at,
        standing="ended",
        outcomes=outcomes,
        rank=Rank.HISTORY,
        excerpt=EXCERPT_CHARS,
    )


def _effect(proposal: ProposalView, sent: AttemptView | None = None) -> Words:
    money = sent or proposal
    amount = say(" of {}", f"{money.amount} {money.currency}") if money.amount else ()
    if sent and sent.revision != proposal.revision:
        return say("{}{} at {}, as proposed earlier", sent.action, amount, sent.destination)
    undoes = say(", to undo {},", proposal.undoes) if proposal.undoes else ()
    return say("{}{} on {} at {}{}", proposal.action, amount, proposal.subject, proposal.destination, undoes)


def _authority(outcome: OutcomeView, proposal: ProposalView, ruling: Ruling) -> Iterator[Item]:
    item = partial(Item, topic=Topic.LIMITS, outcomes=(outcome.key,), about=proposal.id, record=proposal.record)
    facts = next((each.proposal for each in ruling.case.outcomes if each.key == outcome.key), None)
    if facts is None or proposal.status == ProposalStatus.DISPATCHED:
        return
    if proposal.declined:
        verdict = say("was declined by {}. Do not propose it again unchanged.", proposal.declined.by)
    elif proposal.withdrawn_at:
        verdict = say("was withdrawn.")
    elif proposal.status == ProposalStatus.OBSERVED:
        verdict = say("is not approved, and may be sent only because its workflow is in observe mode.")
    elif proposal.status != ProposalStatus.APPROVED:
        verdict = say("is not approved.")
    elif until := authority.approved_until(facts, ruling.now):
        approvers = [each.by for each in authority.valid_approvals(facts, ruling.now)]
        how = (
            say("with the arguments that {} edited", proposal.edited_by)
            if proposal.edited_by
            else say("exactly as proposed")
        )
        verdict = say("is approved by {} until {}, {}.", approvers, until, how)
    else:
        verdict = say("needs no approval.")
    asked = proposal.changes_requested
    quotes = (Quote(asked, say("A reviewer asked for this change:")),) if asked else ()
    yield item(
        kind=ItemKind.AUTHORITY,
        words=say("For {}, {} {}", outcome.key, _effect(proposal), verdict),
        quotes=(Quote(proposal.declined.reason, say("The reason:")),) if proposal.declined else quotes,
        standing=CURRENT if proposal.status == ProposalStatus.APPROVED else proposal.status,
    )
    if proposal.arguments:
        yield item(
            kind=ItemKind.ARGUMENTS,
            origin=ItemOrigin.UNKNOWN,
            by=proposal.edited_by or proposal.by,
            words=say("The arguments for {}", outcome.key),
            quotes=(Quote(as_text(proposal.arguments)),),
            standing="stale" if facts.record_change else CURRENT,
            rank=Rank.DETAIL,
            excerpt=EXCERPT_CHARS,
        )


def _history(outcome: OutcomeView, undo_action: str | None, undone_by: str | None) -> Iterator[Item]:
    item = partial(Item, topic=Topic.EFFECTS, outcomes=(outcome.key,))
    if (attempt := outcome.attempt) and outcome.proposal:
        in_doubt = attempt.status in (*UNSETTLED, AttemptStatus.ABANDONED)
        result = _EFFECTS.get(attempt.status) or say("It is verified (basis: {}).", attempt.basis)
        if attempt.status in UNSETTLED:
            result += say(" Its idempotency key is {}.", attempt.idempotency_key)
        if attempt.status == AttemptStatus.UNKNOWN and attempt.quiet_until:
            result += say(" Not finding it counts only from {}.", attempt.quiet_until)
        standing, bounds = str(attempt.status), in_doubt
        if undone_by:
            standing, result = "undone", say("The outcome {} undid it.", undone_by)
        elif undo_action:
            standing, bounds, result = "not_undone", True, say("It is in effect until {} undoes it.", undo_action)
        if attempt.would_block:
            result += say(" Only observe mode let it go: the policy would have stopped it.")
        effect = _effect(outcome.proposal, attempt)
        answer = None if bounds else attempt.error if attempt.status == AttemptStatus.FAILED else attempt.receipt
        yield item(
            kind=ItemKind.EFFECT,
            words=say("For {}, {} was dispatched at {}. {}", outcome.key, effect, attempt.dispatched_at, result),
            quotes=(Quote(as_text(answer)),) if answer else (),
            standing=standing,
            about=attempt.id,
            rank=None if bounds else Rank.FIRST,
            excerpt=EXCERPT_CHARS,
        )
    elif outcome.next in _FINISHED:
        yield item(
            kind=ItemKind.OUTCOME,
            words=say("The outcome {}.", outcome.key),
            quotes=(Quote(outcome.description if outcome.result is None else as_text(outcome.result)),),
            standing="stopped" if outcome.status == OutcomeStatus.OPEN else outcome.status,
            rank=Rank.FIRST,
            excerpt=EXCERPT_CHARS,
        )


def _prohibitions(case: Case, record: RecoveryRecord) -> Iterator[Item]:
    prohibition = partial(Item, topic=Topic.LIMITS, kind=ItemKind.PROHIBITION)
    if prohibited := case.all_prohibited_actions():
        yield prohibition(words=say("Prohibited: {}.", prohibited))
    if record.allowed_tools is not None:
        allowed = record.allowed_tools
        yield prohibition(words=say("Only these may be used: {}.", allowed) if allowed else say("No tool may be used."))
    # A refusal from another case can be in force here too.
    inherited = (each for outcome in record.outcomes if outcome.proposal for each in outcome.proposal.refusals)
    for refusal in {each.id: each for each in (*record.refusals, *inherited) if each.in_force}.values():
        until = say(" until {}", refusal.expires_at) if refusal.expires_at else ()
        yield Item(
            topic=Topic.LIMITS,
            kind=ItemKind.REFUSAL,
            origin=ItemOrigin.PERSON,
            by=refusal.by,
            words=say("Refused{}: {}. Do not seek another way to do it.", until, refusal.action),
            quotes=(Quote(refusal.reason),),
            about=refusal.id,
        )


def _limits(case: Case, record: RecoveryRecord) -> Iterator[Item]:
    limit = partial(Item, topic=Topic.LIMITS, kind=ItemKind.LIMIT)
    if record.status != CaseStatus.OPEN:
        return
    if budget := record.budget:
        left, whole = (f"{amount} {budget.currency}" for amount in (budget.remaining, budget.amount))
        yield limit(words=say("{} is left of a budget of {}.", left, whole))
    if record.deadline:
        yield limit(words=say("The deadline is {}.", record.deadline))
    if record.next_review_at:
        overdue = record.next_review_at <= record.as_of
        yield limit(
            words=say("Review is due at {}.", record.next_review_at), standing="overdue" if overdue else CURRENT
        )
    if record.permitted_states is not None:
        states = record.permitted_states
        yield limit(words=say("The state may become: {}.", states) if states else say("The state may not change."))
    yield limit(words=_approval_rules(case, record), rank=Rank.FIRST)


def _approval_rules(case: Case, record: RecoveryRecord) -> Words:
    policy, prohibited = case.workflow.policy, set(map(normal_form, case.all_prohibited_actions()))
    if policy.observes:
        return say("The workflow is in observe mode: a new action needs no approval, unless a blocker says so.")
    if policy.caps or policy.patterns or policy.default or any(rule.tiers for rule in policy.actions.values()):
        return say("Whether an action needs a person's approval depends on the policy. Propose it to find out.")
    free = [
        name
        for name, rule in policy.actions.items()
        if not (rule.approvals or normal_form(name) in prohibited)
        and (record.allowed_tools is None or name in record.allowed_tools)
    ]
    others = say("No approval is needed to dispatch {}. Any other", free) if free else say("Any new")
    return say("{} action that is allowed needs a person's approval.", others)
