"""A plain sentence for each event in a case's journal."""

from collections import defaultdict
from datetime import timedelta
from typing import Any

from cases.queries.shapes import EventView
from core.display.quantities import duration
from core.display.values import event_name, label

SENTENCES = {
    "case.opened": "{who} opened the case in {workflow}.",
    "case.subjects_added": "{who} named more people whom the case is about.",
    "case.objective_changed": "{who} reworded the objective.",
    "case.amended": "{who} amended the task{changes}.",
    "case.resumed": "{who} {resumption}.",
    "case.resume_refused": "{who} was not allowed to take the case up: {blockers}.",
    "case.paused": "{who} handed the case back.",
    "case.cancelled": "{who} cancelled the case.",
    "case.closed": "{who} closed the case.",
    "case.reopened": "{who} reopened the case.",
    "case.restored": "Casekeep was restored from a backup, which ended any lease and approvals.",
    "case.imported": "The case came from another installation, where it was case {was}. Any lease and approvals ended.",
    "case.escalated": "The case escalated to all its reviewers: {concern}.",
    "case.taken_on": "{who} took the case on, as its owner.",
    "handoff.offered": "{who} offered the case to {to}.",
    "handoff.accepted": "{who} accepted the case, and now owns it.",
    "handoff.declined": "{who} declined the case.",
    "handoff.withdrawn": "{who} ended the offer of the case.",
    "attempt.unapproved_checked": "{who} looked into “{outcome}”, which was done without approval.",
    "attempt.done_by_hand": "{who} recorded doing “{outcome}” by hand.{repeated}{unapproved}",
    "audit.started": "{who} started an audit of the case.",
    "audit.finished": "{who} finished an audit of the case.",
    "lease.lapsed": "The worker went quiet, and its lease ran out.",
    "token.issued": "{who} made a token for this case alone.",
    "checkpoint.written": "{who} wrote checkpoint {number}, in the state “{state}”.",
    "thread.interrupted": "The graph that {who} runs stopped at an interrupt.",
    "thread.copied": "{who} copied another case's LangGraph thread into this one.",
    "thread.pruned": "{who} pruned the LangGraph thread to its latest state.",
    "thread.runs_deleted": "{who} deleted some runs from the LangGraph thread.",
    "thread.deleted": "{who} deleted the LangGraph thread. The case and its effects remain.",
    "record.written": "{who} kept a record of the kind “{kind}”.",
    "record.copied": "{who} registered that {holder} holds a copy of a record.",
    "record.corrected": "{who} corrected a record (version {version}).",
    "record.superseded": "{who} replaced a record (version {version}).",
    "record.promoted": "{who} made a record a company record, in the class {retention_class}.",
    "record.redacted": "{who} redacted a record, and all that was derived from it.",
    "record.reviewed": "{who} reviewed a record whose period had ended, and {decision} it.",
    "records.went_stale": "A correction elsewhere made {count} of this case's records stale.",
    "records.destroyed": "Casekeep destroyed {count} of this case's records ({cause}).",
    "retention.event": "{who} recorded the event that starts the period of the class {code}.",
    "hold.placed": "{who} placed a hold on the case.",
    "hold.released": "{who} released a hold on the case.",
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
    "proposal.changes_requested": "{who} asked for changes to “{outcome}”.",
    "proposal.refused": "{who} refused “{outcome}”.",
    "proposal.revoked": "{who} revoked the authority for “{outcome}”.",
    "refusal.lifted": "{who} lifted the refusal of “{outcome}”.",
    "dispatch.blocked": "{who} was stopped from sending “{outcome}”: {blockers}.{prevented}",
    "attempt.dispatched": "{who} got permission to send “{outcome}” to {destination} (attempt {attempt}).",
    "attempt.imported": "The transcript shows the agent sending “{outcome}”.{repeated}",
    "attempt.sending": "Casekeep began to send “{outcome}”.",
    "attempt.unqueued": "“{outcome}” may have been sent since the backup, so it is {status}.",
    "attempt.carried_over": "“{outcome}” was unsettled when the case was exported, so it is {status}.{repeated}",
    "attempt.overdue": "“{outcome}” could not be settled in time, and went to a person.",
    "attempt.reported": "{who} reported that “{outcome}” {result}.",
    "attempt.lapsed": "No report on “{outcome}” came in time, so it is {status}.",
    "attempt.verified": "{who} looked for “{outcome}” and {sighting}{manner}. {effect}",
    "attempt.resolved": "{who} resolved “{outcome}” as {status}.",
    "attempt.duplicate_flag_dismissed": "{who} looked into “{outcome}”, and dismissed its flag as a duplicate.",
    "attempt.observed": "{who} noted what came of “{outcome}”.",
}
# In an imported case, these were done by an agent that Casekeep never met.
_IN_HISTORY = {
    "proposal.made": "The agent called {action}.",
    "attempt.reported": "The transcript shows that “{outcome}” {result}.",
}
_WHEN_BROKERED = {
    "attempt.dispatched": "{who} asked Casekeep to send “{outcome}” to {destination} (attempt {attempt}).",
}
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


def sentence(event: EventView, *, imported: bool = False) -> str:
    who = event.by or "Casekeep"
    wording = SENTENCES | _IN_HISTORY if imported else SENTENCES
    if event.data.get("brokered"):
        wording = wording | _WHEN_BROKERED
    if event.type not in wording:
        about = f" for “{event.data['outcome']}”" if "outcome" in event.data else ""
        return f"{event_name(event.type)}{about}, by {who}."
    return wording[event.type].format_map(defaultdict(lambda: "unknown", event.data | _phrases(event.data), who=who))


def _phrases(data: dict[str, Any]) -> dict[str, str]:
    status, changed = _words([data.get("status", "")]), _words(data.get("changed", []))
    taken = "took the case over" if data.get("took_over") else "took the case up"
    return {
        "status": status,
        "blockers": _words(data.get("blockers", [])),
        "changes": f": {changed}" if changed else "",
        "resumption": taken if "fence" in data else f"could not take the case up: {_words(data.get('blockers', []))}",
        "sum": f" of {data['amount']} {data.get('currency')}" if "amount" in data else "",
        "as_repeat": ", as a repeat" if data.get("allow_repeat") else "",
        "prevented": " That prevented a duplicate." if data.get("duplicate") else "",
        "repeated": " It may be a duplicate." if data.get("repeat") else "",
        "unapproved": " It was not approved." if data.get("unapproved") else "",
        "concern": _words([data.get("concern", "")]),
        "result": _RESULTS.get(data.get("result", ""), "was answered"),
        "sighting": _SIGHTINGS.get(data.get("sighting", ""), "recorded what was there"),
        "manner": _manner(data),
        "effect": "That settled nothing." if data.get("discounted") else f"Its status is now “{status}”.",
    }


def _manner(data: dict[str, Any]) -> str:
    notes = ["simulated"] if data.get("basis") == "synthetic" else []
    if seconds := data.get("late_seconds"):
        notes.append(f"{duration(timedelta(seconds=seconds))} late")
    return f" ({', '.join(notes)})" if notes else ""


def _words(names: list[str]) -> str:
    return ", ".join(label(name.removesuffix("_at")).lower() for name in names)
