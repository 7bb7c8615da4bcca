"""A plain sentence for each event in a case's journal."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from cases.queries.schemas import EventView
from core.web.display.quantities import duration
from core.web.display.values import event_name, label

SENTENCES = {
    "case.opened": "{who} opened the case in {workflow}.",
    "case.subjects_added": "{who} named more people whom the case is about.",
    "case.objective_changed": "{who} reworded the objective.",
    "case.amended": "{who} amended the task{changes}.",
    "case.limits_tightened": "{who} opened the case again with a tighter limit{changes}.",
    "case.resumed": "{who} {resumption}.",
    "case.resume_refused": "{who} was not allowed to take the case up: {blockers}.",
    "case.paused": "{who} handed the case back.",
    "case.ready": "An agent could go on with the case.",
    "case.cancelled": "{who} cancelled the case.",
    "case.closed": "{who} closed the case.",
    "case.reopened": "{who} reopened the case.",
    "case.restored": "Casekeep was restored from a backup, which stopped any worker and ended all approvals.",
    "case.imported": "The case came from another installation, where it was case {was}. Its approvals ended.",
    "case.move_confirmed": "{who} confirmed that the other installation has stopped working on the case.",
    "case.escalated": "The case escalated to all its reviewers: {concern}.",
    "case.taken_on": "{who} became the owner of the case.",
    "handoff.offered": "{who} offered the case to {to}.",
    "handoff.accepted": "{who} accepted the case, and now owns it.",
    "handoff.assigned": "{who} reassigned the case to {to}.",
    "handoff.declined": "{who} declined the case.",
    "handoff.withdrawn": "{who} ended the offer of the case.",
    "attempt.unapproved_checked": "{who} looked into “{outcome}”, which was not authorised.",
    "attempt.struck_out": "{who} struck out their record of doing “{outcome}” by hand, as a mistake.",
    "attempt.done_by_hand": "{who} recorded doing “{outcome}” by hand.{repeated}{unapproved}",
    "audit.started": "{who} started an audit of the case.",
    "audit.finished": "{who} finished an audit of the case.{audit_findings}",
    "audit.given_up": "{who} gave up an audit of the case.",
    "question.asked": "{who} asked a question.",
    "question.answered": "{who} answered a question.",
    "comment.added": "{who} left a comment.",
    "audit.spot_checked": "{who} spot-checked “{outcome}”, and found it {judged}.",
    "lease.lapsed": "The worker stopped responding, so another may take the case up.",
    "token.issued": "{who} made a token for this case alone.",
    "checkpoint.written": "{who} wrote checkpoint {number}, in the state “{state}”.",
    "thread.interrupted": "The graph that {who} runs stopped at an interrupt.",
    "thread.waiting": "Its graph is waiting to be resumed, or an effect is not undone, so the case stays open.",
    "thread.copied": "{who} copied another case's LangGraph thread into this one.",
    "thread.memory_read": "{who} read long-term memories about other people into the LangGraph thread.",
    "memory.deleted": "{who} deleted an item of long-term memory.",
    "thread.pruned": "{who} pruned the LangGraph thread to its latest state.",
    "thread.runs_deleted": "{who} deleted some runs from the LangGraph thread.",
    "thread.deleted": "{who} deleted the LangGraph thread. The case and its effects remain.",
    "record.written": "{who} kept a record of the kind “{kind}”.",
    "record.pinned": "{who} pinned a record.",
    "record.unpinned": "{who} unpinned a record.",
    "record.copied": "{who} registered that {holder} holds a copy of a record.",
    "record.corrected": "{who} corrected a record (version {version}).",
    "record.superseded": "{who} replaced a record (version {version}).",
    "record.promoted": "{who} made a record a company record, in the class {retention_class}.",
    "record.redacted": "{who} redacted a record, and all that was derived from it.",
    "record.reviewed": "{who} reviewed a record whose period had ended, and {decision} it.",
    "records.went_stale": "A correction elsewhere made {count} of this case's records stale.",
    "records.tagged": "{who} tagged {count} of this case's records with identifiers that were found in them.",
    "records.destroyed": "Casekeep destroyed {count} of this case's records ({cause}).",
    "retention.event": "{who} recorded the event that starts the period of the class {code}.",
    "hold.placed": "{who} placed a hold on the case.",
    "hold.released": "{who} released a hold on the case.",
    "wait.started": "{who} started a wait.",
    "wait.moved": "{who} changed how long the case waits.",
    "wait.ended": "{who} ended a wait.",
    "effect.kept": "{who} chose to leave “{outcome}” in place, and not to undo it.",
    "finding.revised": "{who} revised a finding.",
    "conflict.raised": "{who} found readings that conflict.",
    "conflict.decided": "{who} decided a conflict.",
    "outcome.added": "{who} added the outcome “{outcome}”.",
    "outcome.changed": "{who} changed the outcome “{outcome}”.",
    "outcome.dropped": "{who} dropped the outcome “{outcome}”.",
    "outcome.restored": "{who} brought back the outcome “{outcome}”.",
    "outcome.completed": "{who} completed “{outcome}”.",
    "proposal.made": "{who} proposed {action}{sum} at {destination} for “{outcome}” (revision {revision}).",
    "proposal.approved": "{who} approved revision {revision} of “{outcome}”{as_repeat}.",
    "approval.expired": "An approval of “{outcome}” expired before it was sent.",
    "proposal.changes_requested": "{who} asked for changes to “{outcome}”.",
    "proposal.declined": "{who} declined “{outcome}”.",
    "proposal.withdrawn": "{who} withdrew the proposal for “{outcome}”.",
    "proposal.edited": "{who} edited “{outcome}”, which now needs a colleague to approve it.",
    "proposal.restored": "Revision {restored} of “{outcome}” stands again, as revision {revision}.",
    "proposal.refused": "{who} refused “{outcome}”.",
    "proposal.revoked": "{who} revoked the authority for “{outcome}”.",
    "proposal.unchanged": "{who} proposed “{outcome}” again, unchanged.",
    "proposal.sent_back": "“{outcome}” needs approving again, because a source that had changed was dropped.",
    "proposal.outdated": "“{outcome}” relied on what a correction replaced, and must be proposed again.",
    "source.dropped": "{who} dropped {count} of the case's sources.",
    "refusal.lifted": "{who} lifted the refusal of “{outcome}”.",
    "dispatch.blocked": "{who} was stopped from sending “{outcome}”: {blockers}.{prevented}",
    "attempt.dispatched": "{who} got permission to send “{outcome}” to {destination} (attempt {attempt}).{spared}",
    "attempt.imported": "The transcript shows the agent sending “{outcome}”.{repeated}",
    "attempt.sending": "Casekeep began to send “{outcome}”.",
    "attempt.unqueued": "“{outcome}” may have been sent since the backup, so it is {status}.",
    "attempt.carried_over": "“{outcome}” was unsettled when the case was exported, so it is {status}.{repeated}",
    "attempt.overdue": "“{outcome}” could not be settled in time, and went to a person.",
    "attempt.reported": "{who} reported that “{outcome}” {result}.",
    "attempt.lapsed": "No report on “{outcome}” came in time, so it is {status}.",
    "attempt.verified": "{who} looked for “{outcome}” and {sighting}{manner}. {effect}",
    "attempt.resolved": "{who} resolved “{outcome}” as {status}{booked}.",
    "attempt.postponed": "The destination asked Casekeep to slow down, so “{outcome}” waits.",
    "attempt.duplicate_flag_dismissed": "{who} looked into “{outcome}”, and dismissed its flag as a duplicate.",
    "attempt.observed": "{who} noted what came of “{outcome}”.",
}
# In an imported case, the actor of these events is the importer, and not the agent that acted.
_WHEN_IMPORTED = {
    "proposal.made": "The agent called {action}.",
    "attempt.reported": "The transcript shows that “{outcome}” {result}.",
}
_WHEN_BROKERED = {
    "attempt.dispatched": "{who} asked Casekeep to send “{outcome}” to {destination} (attempt {attempt}).{spared}",
}
_WHEN_SENT_ON_APPROVAL = {
    "attempt.dispatched": "“{outcome}” was approved, so Casekeep queued it for {destination} (attempt {attempt}).",
}
_WHEN_EDITED = {"proposal.made": "{who} changed the arguments of “{outcome}” (revision {revision})."}
_WHEN_LOWERED = {"proposal.made": "{who} lowered “{outcome}” to {amount} {currency} (revision {revision})."}
_RESULTS = {
    "accepted": "was accepted",
    "rejected": "was rejected",
    "no_response": "got no clear answer",
    "not_sent": "was not sent",
}
_SIGHTINGS = {
    "found": "found it",
    "absent": "did not find it",
    "inconclusive": "could not tell",
    "pending": "found it unfinished",
    "declined": "found that it was declined",
    "different": "found it with other fields",
    "several": "found it more than once",
}
_OBJECTIONS = {
    "approval_pending": "it lacked a person's approval",
    "approval_expired": "its approval had expired",
    "policy_changed": "its rule had become stricter",
    "action_prohibited": "the action was prohibited",
    "over_limit": "it was over its limit or the case's budget",
    "refused": "a reviewer had refused it",
    "declined": "a reviewer had declined it",
    "withdrawn": "it was no longer wanted",
    "case_closed": "the case had ended",
    "over_cap": "it was over a cap",
}


def objections(codes: list[str]) -> str:
    """What would have stopped an effect that was sent in observe mode, or done by hand."""
    return ", and ".join(_OBJECTIONS.get(code) or label(code).lower() for code in codes)


def sentence(event: EventView, *, imported: bool = False, lowered_by: str | None = None) -> str:
    who = lowered_by or event.by or "Casekeep"
    wording = SENTENCES | (_WHEN_IMPORTED if imported else {}) | (_WHEN_BROKERED if event.data.get("brokered") else {})
    wording |= _WHEN_SENT_ON_APPROVAL if event.data.get("on_approval") else {}
    wording |= _WHEN_LOWERED if lowered_by else _WHEN_EDITED if event.data.get("edited") else {}
    if event.type not in wording:
        about = f" for “{event.data['outcome']}”" if "outcome" in event.data else ""
        return f"{event_name(event.type)}{about}, by {who}."
    return wording[event.type].format_map(defaultdict(lambda: "unknown", event.data | _phrases(event.data), who=who))


def _phrases(data: dict[str, Any]) -> dict[str, str]:
    """The values of the placeholders that are not simply keys of the event's data."""
    status = _join_labels([data.get("status", "")])
    changed = _join_labels(data["changed"]) if isinstance(data.get("changed"), list) else ""
    amount = f"{data['amount']} {data.get('currency')}" if "amount" in data else ""
    blockers = _join_labels(data.get("blockers", []))
    spared = data.get("would_block")
    taken = "took the case over" if data.get("took_over") else "took the case up"
    return {
        "status": status,
        "blockers": blockers,
        "changes": f": {changed}" if changed else "",
        "resumption": taken if "fence" in data else f"could not take the case up: {blockers}",
        "sum": f" of {amount}" if amount else "",
        "booked": f", for {amount}" if amount and data.get("status") == "succeeded" else "",
        "as_repeat": ", as a repeat" if data.get("allow_repeat") else "",
        "prevented": " That prevented a duplicate." if data.get("duplicate") else "",
        "repeated": " It may be a duplicate." if data.get("repeat") else "",
        "unapproved": f" It was not authorised: {lack_of_authority(data)}." if data.get("unapproved") else "",
        "audit_findings": _audit_findings(data),
        "spared": f" Only observe mode let it go: {objections(spared)}." if spared else "",
        "concern": _join_labels([data.get("concern", "")]),
        "result": _RESULTS.get(data.get("result", ""), "was answered"),
        "judged": _join_labels([data.get("result", "")]),
        "sighting": _SIGHTINGS.get(data.get("sighting", ""), "recorded what was there"),
        "manner": _verification_notes(data),
        "effect": "That settled nothing." if data.get("discounted") else f"Its status is now “{status}”.",
    }


def lack_of_authority(data: dict[str, Any]) -> str:
    """Why work done by hand was flagged, from its event's data."""
    return objections(data["objections"]) if data.get("objections") else "nothing allowed it at the time"


def _audit_findings(data: dict[str, Any]) -> str:
    lists = {"Could not be rebuilt": data.get("gaps"), "Found in the record": data.get("concerns")}
    return (
        "".join(f" {title}: {_join_labels(names)}." for title, names in lists.items() if names) or " It found no fault."
    )


def _verification_notes(data: dict[str, Any]) -> str:
    notes = ["simulated"] if data.get("basis") == "synthetic" else []
    if seconds := data.get("late_seconds"):
        notes.append(f"{duration(timedelta(seconds=seconds))} late")
    return f" ({', '.join(notes)})" if notes else ""


def _join_labels(names: list[str]) -> str:
    return ", ".join(label(name.removesuffix("_at")).lower() for name in names)
