"""The brief's items on questions between agents and people. Comments are never in a brief."""

from collections.abc import Iterator
from dataclasses import replace

from cases.queries.brief_knowledge import SUMMARY_CHARS
from cases.queries.questions import QuestionView
from cases.queries.schemas import RecoveryRecord
from cases.rules.brief.structure import Item, ItemKind, ItemOrigin, Quote, Rank, Topic, say
from cases.rules.vocabulary import CaseStatus


def items(record: RecoveryRecord) -> Iterator[Item]:
    for question in record.questions:
        if question.answered_at:
            # No worker has yet said what it made of this answer.
            is_news = record.checkpoint is None or record.checkpoint.at < question.answered_at
            yield _answered(question, is_news=is_news)
        elif question.text is not None and record.status == CaseStatus.OPEN:
            yield _open(question)


def _open(question: QuestionView) -> Item:
    choices = [Quote("\n".join(question.choices), say("Its choices:"))] if question.choices else []
    item = Item(
        topic=Topic.DOUBTS,
        kind=ItemKind.QUESTION,
        words=say("A question that a person has yet to answer"),
        quotes=(Quote(question.text), *choices),
        origin=ItemOrigin.UNKNOWN,
        by=question.by,
        at=question.at,
        record=question.record,
        about=question.id,
    )
    if question.to == "people":
        return item
    call = f"POST /questions/{question.id}/answer"
    return replace(item, topic=Topic.NEXT, words=say("A question for the agent to answer"), call=call)


def _answered(question: QuestionView, *, is_news: bool) -> Item:
    item = Item(
        topic=Topic.EVIDENCE,
        kind=ItemKind.ANSWER,
        words=say("Answer to a question from {}", question.by),
        quotes=(Quote(question.answer), Quote(question.text, say("The question was:"))),
        origin=ItemOrigin.UNKNOWN,
        by=question.answered_by,
        at=question.answered_at,
        record=question.answer_record,
        about=question.id,
        rank=Rank.HISTORY,
        excerpt=SUMMARY_CHARS,
    )
    if question.to == "agent":
        return item
    if is_news and len(question.answer or "") + len(question.text or "") <= SUMMARY_CHARS:
        return replace(item, topic=Topic.NOTES, rank=None)
    return replace(item, topic=Topic.NOTES, rank=Rank.FIRST)
