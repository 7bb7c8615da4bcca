"""The summary, questions, answers and decisions that stand. Their words are read from the checkpoints' records."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Statement
from cases.queries.attempts import name_of
from cases.queries.schemas import AnswerView, StatementView, SummaryView
from cases.rules.statements import StatementKind, text_at
from cases.rules.summaries import FindingHistory, Standing
from core.db import prepared
from retention.queries.access import Readings
from retention.rules.vocabulary import Status


@prepared.Query
def statements_of(case_id: UUID) -> QuerySet[Statement]:
    found = Statement.objects.filter(case=case_id).select_related("checkpoint__by")
    return found.order_by("checkpoint__number", "position")


def text_of(statement: Statement, records: Readings) -> str | None:
    return text_at(records.fields(statement.record_id), statement.kind, statement.position)


def is_stale(statement: Statement, records: Readings) -> bool:
    return records[statement.record_id].record.status == Status.STALE


def view_statements(statements: Sequence[Statement], records: Readings, findings: FindingHistory) -> dict[str, Any]:
    """The recovery record's fields for them."""
    views = {each.pk: view for each in statements if (view := _view(each, records))}
    unanswered = views.keys() - {each.question_id for each in statements}

    def of_kind(kind: StatementKind) -> list[StatementView]:
        return [views[each.pk] for each in statements if each.kind == kind and each.pk in unanswered]

    return {
        "summary": next((_summary(view, findings) for view in of_kind(StatementKind.SUMMARY)), None),
        "open_questions": of_kind(StatementKind.QUESTION),
        "decisions": of_kind(StatementKind.DECISION),
        "answers": [
            AnswerView(**dict(views[each.pk]), question=views[each.question_id].text)
            for each in statements
            if each.question_id and each.pk in views and each.question_id in views
        ],
        "statements_omitted": sum(
            withheld is not None and not withheld.gone
            for withheld in (records[each.record_id].withheld for each in statements)
        ),
    }


def _view(statement: Statement, records: Readings) -> StatementView | None:
    if not (text := text_of(statement, records)):
        return None
    checkpoint = statement.checkpoint
    return StatementView(
        id=statement.pk,
        text=text,
        by=name_of(checkpoint.by),
        by_person=checkpoint.by_person,
        at=checkpoint.at,
        checkpoint=checkpoint.number,
        record=checkpoint.record_id,
        standing=Standing.STALE if is_stale(statement, records) else Standing.CURRENT,
    )


def _summary(view: StatementView, findings: FindingHistory) -> SummaryView:
    standing, in_doubt = findings.judge(view.at, is_stale=view.standing == Standing.STALE)
    return SummaryView(**dict(view) | {"standing": standing}, findings_in_doubt=in_doubt)
