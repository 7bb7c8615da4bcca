"""The brief's items on what is known: decisions, doubts, evidence and the records that workers kept."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cases.queries.brief_work import EXCERPT_CHARS, as_text
from cases.queries.schemas import ConflictView, ContextRecord, FindingView, RecoveryRecord, SourceView, StatementView
from cases.rules.brief.structure import CURRENT, Item, ItemKind, ItemOrigin, Quote, Rank, Topic, Words, say
from cases.rules.gate import Ruling
from cases.rules.vocabulary import FindingStatus

SUMMARY_CHARS = 1500
_FRESHNESS = {
    "changed": say(" It now has another version."),
    "stale": say(" That was too long ago."),
    "unchecked": say(" Nobody has said which version is current."),
    "unconfirmed": say(" That could not be confirmed just now."),
}

# The query finds out whether each writer is a person or an agent.
_written = partial(Item, origin=ItemOrigin.UNKNOWN)


def items(record: RecoveryRecord, ruling: Ruling) -> Iterator[Item]:
    yield from _statements(record)
    findings = {finding.id: finding for finding in record.findings}
    disputed = set()
    for conflict in record.conflicts:
        if conflict.status == "open":
            disputed |= {reading.id for reading in conflict.readings}
            yield from _open_conflict(conflict)
        else:
            yield _ruling_on(conflict, [findings.get(reading.id, reading) for reading in conflict.readings])
    yield from (_finding(each) for each in record.findings if each.id not in disputed and not _is_revised(each))
    yield from map(_source, record.sources)
    successors = {change.successor for change in ruling.case.record_changes}
    yield from (_record(each, is_successor=each.id in successors) for each in record.context if _is_shown(each))
    yield from _saved_state(record)


def records_omitted(record: RecoveryRecord) -> int:
    return record.context_omitted + sum(not _is_shown(each) for each in record.context)


def _is_shown(kept: ContextRecord) -> bool:
    return kept.pinned or not kept.content_omitted


def _statement(topic: Topic, kind: ItemKind, words: Words, stated: StatementView) -> Item:
    quotes = (Quote(stated.text),)
    return _written(
        topic=topic, kind=kind, words=words, quotes=quotes, by=stated.by, standing=stated.standing, record=stated.record
    )


def _statements(record: RecoveryRecord) -> Iterator[Item]:
    if note := record.handoff_note:
        yield _written(
            topic=Topic.NOTES,
            kind=ItemKind.HANDOFF_NOTE,
            words=say("Handoff note for {}{}", note.to, () if note.accepted else say(", who has yet to accept")),
            quotes=(Quote(note.text),),
            by=note.by,
            at=note.at,
            record=note.record,
        )
    for decision in record.decisions:
        yield _statement(Topic.NOTES, ItemKind.DECISION, say("Decision"), decision)
    for question in record.open_questions:
        yield _statement(Topic.DOUBTS, ItemKind.OPEN_QUESTION, say("Open question"), question)
    if record.statements_omitted:
        words = say("Questions, decisions or summaries that cannot be shown to you: {}.", record.statements_omitted)
        yield Item(topic=Topic.NOTES, kind=ItemKind.DECISION, words=words, standing="withheld")
    if summary := record.summary:
        item = _statement(
            Topic.EVIDENCE, ItemKind.SUMMARY, say("Summary{}", _doubts(summary.findings_in_doubt)), summary
        )
        yield replace(item, at=summary.at, rank=Rank.FIRST, excerpt=SUMMARY_CHARS)
    for answer in record.answers:
        item = _statement(Topic.EVIDENCE, ItemKind.ANSWER, say("Answered question"), answer)
        quotes = (Quote(answer.question), Quote(answer.text, say("Its answer:")))
        yield replace(item, quotes=quotes, rank=Rank.HISTORY, excerpt=EXCERPT_CHARS)


def _doubts(keys: list[str]) -> Words:
    return say(", not to be relied on for {}", keys) if keys else ()


def _open_conflict(conflict: ConflictView) -> Iterator[Item]:
    over = say(" over {}", conflict.key) if conflict.key else ()
    yield Item(
        topic=Topic.DOUBTS,
        kind=ItemKind.CONFLICT,
        origin=ItemOrigin.UNKNOWN,
        words=say("A conflict{}, which a person must decide. Rely on no reading until then.", over),
        quotes=(Quote(conflict.text),) if conflict.text else (),
        standing="undecided",
        outcomes=tuple(conflict.outcomes),
        about=conflict.id,
    )
    for reading in conflict.readings:
        yield replace(_finding(reading), topic=Topic.DOUBTS, outcomes=tuple(conflict.outcomes), rank=None)


def _ruling_on(conflict: ConflictView, readings: list[FindingView]) -> Item:
    """A person's decision of a conflict. It shares the later fate of the reading that it upheld."""
    upheld = next((_standing(each) for each in readings if each.text and each.text == conflict.decision), CURRENT)
    return _written(
        topic=Topic.NOTES,
        kind=ItemKind.DECISION,
        words=say("Decision of the conflict{}", say(" over {}", conflict.key) if conflict.key else ()),
        quotes=(Quote(conflict.decision), Quote(conflict.reason, say("Its reason:"))),
        by=conflict.decided_by,
        at=conflict.decided_at,
        standing=upheld,
        about=conflict.id,
    )


def _is_revised(finding: FindingView) -> bool:
    return finding.status == FindingStatus.REVISED


def _standing(finding: FindingView) -> str:
    if finding.status != FindingStatus.ACCEPTED:
        return finding.status
    return FindingStatus.STALE if finding.changed_sources else CURRENT


def _finding(finding: FindingView) -> Item:
    words = say("Finding on {}", finding.key) if finding.key else say("Finding")
    for place, uri in enumerate(finding.sources):
        version = say(" at version {}", finding.source_versions[uri]) if uri in finding.source_versions else ()
        changed = say(" (since changed)") if uri in finding.changed_sources else ()
        words += say(" and {}{}{}" if place else ", from {}{}{}", uri, version, changed)
    return _written(
        topic=Topic.EVIDENCE,
        kind=ItemKind.FINDING,
        words=words,
        quotes=(Quote(finding.text),),
        by=finding.by,
        standing=_standing(finding),
        record=finding.record,
        rank=Rank.HISTORY if finding.status == FindingStatus.OVERRULED else Rank.EVIDENCE,
        excerpt=EXCERPT_CHARS,
    )


def _source(source: SourceView) -> Item:
    what = say("The target") if source.is_target else say("Source")
    doubt = _FRESHNESS.get(source.freshness, ())
    return Item(
        topic=Topic.EVIDENCE,
        kind=ItemKind.SOURCE,
        words=say("{} {}, version {}, read at {}.{}", what, source.uri, source.version, source.observed_at, doubt),
        standing=source.freshness,
        # The target is what the whole case is about.
        outcomes=() if source.is_target else tuple(source.outcomes),
        rank=None if source.freshness in ("changed", "stale") else Rank.EVIDENCE,
    )


def _record(kept: ContextRecord, *, is_successor: bool) -> Item:
    item = _written(
        topic=Topic.RECORDS,
        kind=ItemKind.RECORD,
        words=say("Record of the kind {}{}", kept.kind, _doubts(kept.findings_in_doubt)),
        quotes=(Quote("", shortened=True) if kept.content_omitted else Quote(as_text(kept.content)),),
        by=kept.author,
        at=kept.created_at,
        standing=kept.standing,
        record=kept.id,
    )
    if kept.pinned:
        return replace(
            item,
            topic=Topic.NOTES,
            kind=ItemKind.PINNED_RECORD,
            words=say("Pinned {}{}", kept.kind, _doubts(kept.findings_in_doubt)),
        )
    if is_successor:
        # Being served it clears a blocker, so a part of it will not do.
        words = say("The new version of a record of the kind {}", kept.kind)
        return replace(item, topic=Topic.CHANGES, words=words, rank=Rank.FIRST)
    if kept.kind == "summary":
        return replace(item, rank=Rank.DETAIL, excerpt=SUMMARY_CHARS)
    return replace(item, rank=Rank.LAST, excerpt=EXCERPT_CHARS)


def _saved_state(record: RecoveryRecord) -> Iterator[Item]:
    if (checkpoint := record.checkpoint) and (data := getattr(checkpoint, "data", None)) is not None:
        yield _written(
            topic=Topic.RECORDS,
            kind=ItemKind.DATA,
            words=say("The data saved with checkpoint {}", checkpoint.number),
            quotes=(Quote(as_text(data)),),
            standing="unchecked",
            rank=Rank.DETAIL,
            excerpt=EXCERPT_CHARS,
        )
