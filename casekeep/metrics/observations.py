"""For each metric, the SQL that lists what it counts.

Every query gives the same columns: the case, the time that places it in a period, whether it counts towards the
metric, an amount (seconds, bytes or money), and whether it is still open.
"""

from cases.rules.blockers import Code
from cases.rules.vocabulary import UNSETTLED

_CORRECTIONS = ["record.corrected", "case.amended", "conflict.decided", "proposal.changes_requested"]
_DECISIONS = [
    "proposal.approved",
    "proposal.refused",
    "proposal.changes_requested",
    "proposal.revoked",
    "refusal.lifted",
    "conflict.decided",
    "attempt.resolved",
    "attempt.duplicate_flag_dismissed",
]
# Expiry and erasure also write to a case's journal, and are not work on it.
_WORK = ["case.opened", "case.resumed", "checkpoint.written", "proposal.made", "attempt.done_by_hand"]
_STALE = [
    Code.SOURCE_CHANGED,
    Code.SOURCE_STALE,
    Code.RECORD_CORRECTED,
    Code.RECORD_SUPERSEDED,
    Code.RECORD_ERASED,
    Code.TARGET_CHANGED,
    Code.POLICY_CHANGED,
    Code.APPROVAL_EXPIRED,
    Code.APPROVAL_REVOKED,
]
WORDS = {
    "corrections": _CORRECTIONS,
    "decisions": _DECISIONS,
    "work": [*_WORK, *_CORRECTIONS, *_DECISIONS],
    "stale": [code.value for code in _STALE],
    "unsettled": [status.value for status in UNSETTLED],
}

# A reviewer dismisses a flag once it has been dealt with, whether or not it was a duplicate.
_DUPLICATED = """(
    a.possible_duplicate
    OR a.id IN (SELECT attempt_id FROM cases_verification WHERE sighting = 'several')
    OR EXISTS (
        SELECT FROM core_event e
        WHERE e.stream = a.case_id AND e.about = a.id AND e.type = 'attempt.duplicate_flag_dismissed'
    )
)"""
_LOOKED = "(type = 'attempt.verified' AND data ->> 'basis' = 'person')"

OBSERVATIONS = {
    "stale_resumes": """
        SELECT stream, at, data -> 'blockers' ?| %(stale)s::text[], NULL::numeric, false
        FROM core_event WHERE type = 'case.resumed'
    """,
    "duplicated_effects": f"""
        SELECT case_id, dispatched_at, {_DUPLICATED}, NULL::numeric, false
        FROM cases_attempt a WHERE kind = 'write' AND status <> 'failed'
    """,
    "duplicates_prevented": """
        SELECT stream, at, data ? 'duplicate', NULL::numeric, false
        FROM core_event WHERE type IN ('dispatch.blocked', 'attempt.dispatched')
    """,
    "abandoned_cases": """
        SELECT id, opened_at,
               status = 'open' AND active_at <= %(idle_since)s AND coalesce(next_review_at <= %(now)s, true),
               NULL::numeric, false
        FROM cases_case
    """,
    # A silence past `send_by` is unknown already, whether or not a job has written that down.
    "reconciliation_time": """
        SELECT case_id, coalesce(unknown_since, send_by), settled_at IS NOT NULL,
               extract(epoch FROM settled_at - unknown_since)::numeric, settled_at IS NULL
        FROM cases_attempt
        WHERE kind = 'write' AND (
            unknown_since IS NOT NULL
            OR status = 'in_flight' AND send_by <= %(now)s AND NOT (brokered AND send_marked_at IS NULL)
        )
    """,
    "successful_handoffs": """
        SELECT case_id, offered_at, status = 'accepted' AND answered_at <= due_at,
               CASE WHEN status = 'accepted' THEN extract(epoch FROM answered_at - offered_at)::numeric END,
               status = 'offered' AND due_at > %(now)s
        FROM cases_handoff WHERE NOT (status = 'withdrawn' AND answered_at < due_at)
    """,
    "correction_effort": f"""
        SELECT stream, at, type = ANY(%(corrections)s), NULL::numeric, false
        FROM core_event WHERE type = ANY(%(work)s) OR {_LOOKED}
    """,
    # The second half is the waits. Approving a lower amount makes the next revision, and answers this one.
    "review_burden": f"""
        SELECT stream, at, type = ANY(%(decisions)s) OR {_LOOKED}, NULL::numeric, false
        FROM core_event WHERE type = ANY(%(work)s) OR {_LOOKED}
        UNION ALL
        SELECT p.case_id, r.at, false, extract(epoch FROM decided.at - r.at)::numeric, decided.at IS NULL
        FROM cases_revision r JOIN cases_proposal p ON p.id = r.proposal_id, LATERAL (
            SELECT least(
                r.changes_requested_at,
                (SELECT min(at) FROM cases_approval WHERE revision_id = r.id),
                (SELECT min(at) FROM cases_refusal WHERE revision_id = r.id),
                (SELECT at FROM cases_revision
                 WHERE proposal_id = p.id AND number = r.number + 1 AND lowered_by_id IS NOT NULL)
            ) AS at OFFSET 0
        ) decided
        WHERE r.lowered_by_id IS NULL AND (decided.at IS NOT NULL OR p.current_id = r.id AND p.review_at IS NOT NULL)
    """,
    "storage_cost": "SELECT folder_id, created_at, true, size::numeric, false FROM retention_record",
    "model_cost": """
        SELECT case_id, at, true, cost, false
        FROM cases_checkpoint WHERE cost IS NOT NULL AND cost_currency = %(currency)s
    """,
    "manual_fallback_quality": f"""
        SELECT case_id, recorded_at, status = 'succeeded' AND NOT (unapproved OR {_DUPLICATED}), NULL::numeric,
               status = ANY(%(unsettled)s) AND NOT (unapproved OR {_DUPLICATED})
        FROM cases_attempt a WHERE manual
    """,
}
