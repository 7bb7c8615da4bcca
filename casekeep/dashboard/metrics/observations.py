"""For each metric, and each other measure that the pages total, the SQL that lists what it counts.

Every query gives the same columns: the case, the time that places it in a period, whether it counts towards the
metric, an amount (seconds, bytes or money), and whether it is still open. Some add the labels that group it.

Totals are kept of these, so a change to one needs a migration that adds a `Change` for every case.
"""

from cases.rules.blockers import Code
from cases.rules.vocabulary import UNSETTLED

_CORRECTIONS = ["record.corrected", "case.amended", "conflict.decided", "proposal.changes_requested"]
DECISIONS = [
    "proposal.approved",
    "proposal.refused",
    "proposal.declined",
    "proposal.edited",
    "proposal.changes_requested",
    "proposal.revoked",
    "refusal.lifted",
    "conflict.decided",
    "attempt.resolved",
    "attempt.duplicate_flag_dismissed",
    "attempt.unapproved_checked",
]
_ANSWERS = ["proposal.approved", "proposal.refused", "proposal.declined", "proposal.changes_requested"]
# A revision's own columns keep only its latest answer, and one that a reviewer made keeps the time of asking.
_ITS_EVENTS = "core_event e WHERE e.stream = p.case_id AND e.about = p.id"
_AWAITS_APPROVAL = """
    (p.needs_person OR (r.rule_document ->> 'approvals')::int > 0)
    AND NOT EXISTS (SELECT FROM cases_attempt WHERE outcome_id = p.outcome_id AND revision_id = r.id)
    AND r.withdrawn_at IS NULL
    AND EXISTS (SELECT FROM cases_outcome WHERE id = p.outcome_id AND status = 'open')
    AND EXISTS (SELECT FROM cases_case WHERE id = p.case_id AND status = 'open')
"""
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
SQL_CONSTANTS = {
    "corrections": _CORRECTIONS,
    "decisions": DECISIONS,
    "answers": _ANSWERS,
    "work": [*_WORK, *_CORRECTIONS, *DECISIONS],
    "stale": [code.value for code in _STALE],
    "unsettled": [status.value for status in UNSETTLED],
}

# A reviewer dismisses a flag once it has been dealt with, whether or not it was a duplicate.
_DUPLICATED = """(
    a.possible_duplicate
    OR EXISTS (SELECT FROM cases_verification WHERE attempt_id = a.id AND sighting = 'several')
    OR EXISTS (
        SELECT FROM core_event e
        WHERE e.stream = a.case_id AND e.about = a.id AND e.type = 'attempt.duplicate_flag_dismissed'
    )
)"""
_VERIFIED_BY_PERSON = "(type = 'attempt.verified' AND data ->> 'basis' = 'person')"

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
               status = 'open' AND active_at <= %(now)s - %(idle)s AND coalesce(next_review_at <= %(now)s, true)
               AND NOT EXISTS (SELECT FROM cases_wait WHERE case_id = c.id AND ended_at IS NULL AND until > %(now)s),
               NULL::numeric, false
        FROM cases_case c
    """,
    # An attempt with no report by `send_by` is unknown, whether or not a job has saved that status yet.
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
        FROM core_event WHERE type = ANY(%(work)s) OR {_VERIFIED_BY_PERSON}
    """,
    # The second half is the waits. A reviewer's edit or lower amount makes the next revision, and answers this one.
    "review_burden": f"""
        SELECT stream, at, type = ANY(%(decisions)s) OR {_VERIFIED_BY_PERSON}, NULL::numeric, false
        FROM core_event WHERE type = ANY(%(work)s) OR {_VERIFIED_BY_PERSON}
        UNION ALL
        SELECT p.case_id, r.at, false, extract(epoch FROM decided.at - r.at)::numeric, decided.at IS NULL
        FROM cases_revision r JOIN cases_proposal p ON p.id = r.proposal_id, LATERAL (
            SELECT least(
                (SELECT min(e.at) FROM {_ITS_EVENTS}
                 AND e.type = ANY(%(answers)s) AND e.data -> 'revision' = to_jsonb(r.number)),
                (SELECT min(e.at) FROM cases_revision n, {_ITS_EVENTS}
                 AND e.type = 'proposal.made' AND e.data -> 'revision' = to_jsonb(n.number) AND n.proposal_id = p.id
                 AND n.number = r.number + 1 AND coalesce(n.lowered_by_id, n.edited_by_id) IS NOT NULL)
            ) AS at OFFSET 0
        ) decided
        WHERE r.lowered_by_id IS NULL AND r.edited_by_id IS NULL
            AND (decided.at IS NOT NULL OR p.current_id = r.id AND {_AWAITS_APPROVAL})
    """,
    "storage_cost": "SELECT folder_id, created_at, true, size::numeric, false FROM retention_record",
    "model_cost": """
        SELECT case_id, at, true, cost, false, ARRAY[cost_currency] FROM cases_checkpoint WHERE cost IS NOT NULL
    """,
    "manual_fallback_quality": f"""
        SELECT case_id, recorded_at, status = 'succeeded' AND NOT (unapproved OR {_DUPLICATED}), NULL::numeric,
               status = ANY(%(unsettled)s) AND NOT (unapproved OR {_DUPLICATED})
        FROM cases_attempt a WHERE manual
    """,
    "wrong_automatic_effects": """
        SELECT s.case_id, s.drawn_at, s.result = 'wrong', NULL::numeric, s.result = ''
        FROM cases_spotcheck s JOIN cases_attempt a ON a.id = s.attempt_id
        WHERE s.result IN ('right', 'wrong') OR s.result = '' AND a.status NOT IN ('in_flight', 'failed')
    """,
    **{
        key: f"SELECT case_id, at, true, {key}::numeric, false FROM cases_checkpoint WHERE {key} IS NOT NULL"
        for key in ("input_tokens", "output_tokens")
    },
    # `money.queries` lists the same writes under the same labels.
    "money": """
        SELECT a.case_id, a.dispatched_at, true, a.amount::numeric, false, ARRAY[
            a.currency,
            CASE WHEN a.status = 'succeeded' THEN 'confirmed'
                 WHEN a.status = 'failed'
                     OR a.status = 'in_flight' AND a.brokered AND a.send_marked_at IS NULL AND a.send_by <= %(now)s
                 THEN 'failed' ELSE 'unconfirmed' END,
            coalesce(r.by_id::text, ''),
            coalesce((
                SELECT data ->> 'model' FROM core_event
                WHERE stream = a.case_id AND type = 'case.resumed' AND actor_id = r.by_id AND at <= r.at
                ORDER BY number DESC LIMIT 1
            ), ''),
            r.action,
            coalesce(length(floor(a.amount)::text)::text, '')
        ]
        FROM cases_attempt a JOIN cases_revision r ON r.id = a.revision_id WHERE a.kind = 'write'
    """,
    "spot_checks": """
        SELECT s.case_id, s.drawn_at, true, NULL::numeric, false,
               ARRAY[c.workflow_id, s.rule, s.tier, s.condition, s.result]
        FROM cases_spotcheck s JOIN cases_attempt a ON a.id = s.attempt_id JOIN cases_case c ON c.id = s.case_id
        WHERE s.result <> '' OR a.status NOT IN ('in_flight', 'failed')
    """,
    # These two are for the record of processing.
    "destinations": """
        SELECT a.case_id, a.dispatched_at, true, NULL::numeric, false, r.destination_id::text || k.purposes::text[]
        FROM cases_attempt a JOIN cases_revision r ON r.id = a.revision_id JOIN retention_record k ON k.id = r.record_id
        WHERE k.destroyed_at IS NULL
    """,
    "providers": """
        SELECT stream, at, true, NULL::numeric, false, ARRAY[data ->> 'provider', actor_id::text, c.workflow_id]
        FROM core_event JOIN cases_case c ON c.id = stream
        WHERE type = 'case.resumed' AND data ? 'provider' AND actor_id IS NOT NULL
    """,
}
# None of these is content. The agent is an account's identifier, and the amount is its number of whole digits.
LABELS = {
    "model_cost": ("currency",),
    "money": ("currency", "standing", "agent", "model", "action", "amount"),
    "spot_checks": ("workflow", "rule", "tier", "condition", "result"),
    "destinations": ("destination", "each purpose"),
    "providers": ("provider", "actor", "workflow"),
}
# Each time that is compared with the present, above or in a kept section of the inbox, and its case.
CHANGES_AT = """
    SELECT id, active_at + %(idle)s FROM cases_case WHERE status = 'open'
    UNION ALL SELECT id, next_review_at FROM cases_case WHERE status = 'open'
    UNION ALL SELECT case_id, until FROM cases_wait WHERE ended_at IS NULL
    UNION ALL SELECT case_id, send_by FROM cases_attempt WHERE status = 'in_flight'
    UNION ALL SELECT case_id, settle_by FROM cases_attempt WHERE status = ANY(%(unsettled)s)
    UNION ALL SELECT case_id, changed_at + %(unverified_after)s FROM cases_attempt WHERE status = 'acknowledged'
    UNION ALL SELECT case_id, due_at FROM cases_handoff WHERE status = 'offered'
"""
