"""The sources that a checkpoint cites. Each stands until a later one cites it again, or drops it by name."""

from typing import Any

from cases.actions.approvals import end_approvals
from cases.actions.locking import LockedCase
from cases.actions.sources import queue_read
from cases.queries.case_state import CaseState
from cases.queries.context import CITED_SOURCES
from cases.queries.sources import Citation, fields_of, sources_of, uri_keys
from cases.rules.inputs import CitedSource, NewCheckpoint
from core.errors import Invalid
from retention.actions.store import Lineage
from retention.models import Record
from retention.rules.vocabulary import Lifetime

MAX_SOURCES = 1000


def cite_sources(locked: LockedCase, stated: NewCheckpoint, checkpoint: Record) -> None:
    if not (stated.sources or stated.drop_sources):
        return
    earlier = sources_of(locked.case).citations if locked.case.citing_id else []
    cited, to_drop = {source.uri for source in stated.sources or ()}, {source.uri for source in stated.drop_sources}
    if cited & to_drop:
        raise Invalid({"drop_sources": "A source is both cited and dropped. Leave it out of one of the two."})
    dropped = [each for each in earlier if each.cited.uri in to_drop]
    kept = [each for each in earlier if each.cited.uri not in cited | to_drop]
    if dropped:
        _drop(locked, dropped, checkpoint)
    again = {source.uri: source for source in stated.sources or ()}
    if narrowed := [each for each in earlier if _is_narrowed(each.cited, again.get(each.cited.uri))]:
        _send_back(locked, _in_doubt(locked, narrowed))
    locked.change(citing=_list_all(locked, stated, kept, checkpoint) if kept else checkpoint)
    queue_read(locked)


def _list_all(locked: LockedCase, stated: NewCheckpoint, kept: list[Citation], checkpoint: Record) -> Record:
    """Write a record that lists all the sources in force. The checkpoint's own record holds only what was sent."""
    sources = [*map(_as_cited, kept), *(stated.as_sent().get("sources") or ())]
    if len(sources) > MAX_SOURCES:
        raise Invalid({"sources": f"A case cites at most {MAX_SOURCES} sources. End some with drop_sources."})
    earlier = locked.store.lock_sources([locked.case.citing_id] if locked.case.citing_id else [])
    return locked.store.write(
        CITED_SOURCES,
        {"sources": sources},
        lifetime=Lifetime.WORKFLOW,
        lineage=Lineage(parents=[checkpoint, *earlier]),
        lookups=sorted({key for source in sources for key in uri_keys(source["uri"])}),
    )


def _as_cited(citation: Citation) -> dict[str, Any]:
    """A citation to carry over. It keeps the time at which it was read, so that it does not become fresh."""
    return citation.cited.model_dump(mode="json", exclude_none=True) | {"observed_at": citation.observed_at}


def _is_narrowed(before: CitedSource, after: CitedSource | None) -> bool:
    """Whether the same version now bears on fewer outcomes, which drops it for the rest."""
    if after is None or after.version != before.version or not after.outcomes:
        return False
    return not (before.outcomes and set(before.outcomes) <= set(after.outcomes))


def _in_doubt(locked: LockedCase, citations: list[Citation]) -> list[Citation]:
    return [each for each in citations if each.facts.changed or each.facts.stale(locked.now)]


def _drop(locked: LockedCase, dropped: list[Citation], checkpoint: Record) -> None:
    in_doubt = _in_doubt(locked, dropped)
    locked.note("source.dropped", record=checkpoint, count=len(dropped), changed=len(in_doubt))
    _send_back(locked, in_doubt)


def _send_back(locked: LockedCase, in_doubt: list[Citation]) -> None:
    """End the approvals that relied on these sources."""
    if not in_doubt:
        return
    uris, first_read = {each.cited.uri for each in in_doubt}, min(each.observed_at for each in in_doubt)
    state = CaseState(locked.case, locked.now)
    for history in state.histories.values():
        approvals = [approval for approval in history.approvals if not approval.ended_at]
        if history.proposal and approvals and state.outcome_facts(history).awaits_attempt:
            basis = {source.get("uri") for source in fields_of(history.proposal.current.record).get("sources") or ()}
            if basis & uris or any(approval.at >= first_read for approval in approvals):
                end_approvals(locked, history.proposal, revoked=True)
                locked.note("proposal.sent_back", about=history.proposal.pk, outcome=history.outcome.key)
