"""Carrying a checkpoint's summary, questions and decisions over. Each stands until a later one ends it by name."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from cases.actions.locking import LockedCase, lock_case
from cases.models import Case, Checkpoint, Statement
from cases.queries.statements import is_stale, statements_of, text_of
from cases.rules.inputs import Answer, DroppedDecision, NewCheckpoint
from cases.rules.statements import (
    MAX_ANSWERS,
    MAX_STANDING,
    StatementKind,
    position_after_correction,
    standing_in,
    text_at,
    texts_in,
)
from core.db import prepared
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.names import normal_form
from retention.actions.store import Lineage
from retention.models import Record
from retention.queries.access import Reader
from retention.rules.sizes import SMALL
from retention.rules.vocabulary import CHECKPOINT_EXCERPT, Lifetime, Withheld

_SAVE = """
WITH ended AS (
    DELETE FROM cases_statement WHERE case_id = %(case)s
    AND (id = ANY(%(ended)s::uuid[]) OR (kind = 'summary' AND kind = ANY(%(kind)s::text[])))
)
INSERT INTO cases_statement (case_id, checkpoint_id, id, record_id, kind, position, question_id)
SELECT %(case)s, %(checkpoint)s, * FROM unnest(
    %(id)s::uuid[], %(record_id)s::uuid[], %(kind)s::text[], %(position)s::integer[], %(question_id)s::uuid[]
)
"""
_TOO_MANY = {
    StatementKind.QUESTION: f"A case holds at most {MAX_STANDING} open questions. End some with answered.",
    StatementKind.DECISION: f"A case holds at most {MAX_STANDING} decisions. End some with drop_decisions.",
}


def carry_over(locked: LockedCase, stated: NewCheckpoint, checkpoint: Checkpoint, by: Actor) -> None:
    added = [_statement(checkpoint, StatementKind.SUMMARY, 0)] if stated.summary else []
    ended: list[UUID] = []
    if stated.open_questions or stated.answered or stated.decisions or stated.drop_decisions:
        standing = _Standing(locked, checkpoint, by)
        standing.amend(stated)
        added, ended = [*added, *standing.added], standing.ended
    if added or ended:
        columns = ("id", "record_id", "kind", "position", "question_id")
        values = {name: [getattr(each, name) for each in added] for name in columns}
        prepared.run(_SAVE, {"case": locked.case.pk, "checkpoint": checkpoint.pk, "ended": ended, **values})


def carry_over_stored(case: Case) -> None:
    """Work out what stands in a case whose checkpoints came without statements, as from a transcript."""
    checkpoints = case.checkpoints.select_related("record").defer("record__search").order_by("number")
    contents = (((each.pk, each.record_id), each.record.content) for each in checkpoints.iterator(20))
    Statement.objects.bulk_create(
        Statement(case=case, checkpoint_id=checkpoint, record_id=record, kind=kind, position=position)
        for (checkpoint, record), kind, position in standing_in(contents)
    )


def follow_checkpoint(old: Record, new: Record) -> None:
    """Make what stands agree with a checkpoint, after `new` has replaced `old` in this transaction."""
    with lock_case(new.folder_id, None) as locked:
        if (checkpoint := locked.case.checkpoints.filter(record=new.series).first()) is None:
            return
        statements = locked.case.statements
        own = list(statements.filter(checkpoint=checkpoint).prefetch_related("record"))
        for kind in StatementKind:
            before, after = texts_in(old.content, kind), texts_in(new.content, kind)
            taken = {_move(each, new, before, after) for each in own if each.kind == kind}
            written_in = [at for at, text in enumerate(after) if text and text not in before and at not in taken]
            if written_in and kind == StatementKind.SUMMARY:
                statements.filter(kind=kind, checkpoint__number__lt=checkpoint.number).delete()
                if not statements.filter(kind=kind).exists():
                    _statement(checkpoint, kind, 0, record=new).save()
            elif written_in and kind in _TOO_MANY:
                if statements.filter(kind=kind, answer=None).count() + len(written_in) > MAX_STANDING:
                    raise Invalid({f"content.{kind}": _TOO_MANY[kind]})
                Statement.objects.bulk_create(_statement(checkpoint, kind, at, record=new) for at in written_in)


def _move(statement: Statement, new: Record, before: list[str | None], after: list[str | None]) -> int | None:
    text = text_at(statement.record.content, statement.kind, statement.position)
    position = position_after_correction(text, statement.position, old=before, new=after)
    row = Statement.objects.filter(pk=statement.pk)
    if position is None:
        row.delete()
    else:
        row.update(record=new, position=position)
    return position


def _statement(checkpoint: Checkpoint, kind: StatementKind, position: int, record: Record | None = None) -> Statement:
    return Statement(
        case_id=checkpoint.case_id,
        checkpoint=checkpoint,
        record_id=record.pk if record else checkpoint.record_id,
        kind=kind.value,
        position=position,
    )


class _Standing:
    """A case's questions, answers and decisions, while one checkpoint amends them."""

    def __init__(self, locked: LockedCase, checkpoint: Checkpoint, by: Actor) -> None:
        self.locked, self.checkpoint, self.by = locked, checkpoint, by
        self.earlier = [each for each in statements_of(locked.case.pk) if each.kind != StatementKind.SUMMARY]
        self.records = Reader(by, locked.now, logged=False).read_many(each.record_id for each in self.earlier)
        # Each with its text, if this writer may read it.
        self.texts = {each: text_of(each, self.records) for each in self.earlier}

    @property
    def added(self) -> list[Statement]:
        return [each for each in self.texts if each.checkpoint_id == self.checkpoint.pk]

    @property
    def ended(self) -> list[UUID]:
        return [each.pk for each in self.earlier if each not in self.texts]

    def amend(self, stated: NewCheckpoint) -> None:
        for each in self.earlier:
            is_gone = self.records[each.record_id].withheld in (Withheld.ERASED, Withheld.EXPIRED)
            if is_gone and each in self.texts:
                self._end(each)
        for position, dropped in enumerate(stated.drop_decisions):
            self._drop(position, dropped)
        self._state(StatementKind.DECISION, stated.decisions)
        self._state(StatementKind.QUESTION, stated.open_questions)
        for position, answer in enumerate(stated.answered):
            self._answer(position, answer)
        for oldest in self._open(StatementKind.ANSWER)[:-MAX_ANSWERS]:
            self._end(oldest)
        for kind, message in _TOO_MANY.items():
            if len(self._open(kind)) > MAX_STANDING:
                raise Invalid({kind.value: message})
        if self.checkpoint.record.size > SMALL and self.added:
            self._point_to_excerpt(stated)

    def _state(self, kind: StatementKind, texts: Sequence[str]) -> None:
        known = {self.texts[each]: each for each in self._open(kind)}
        for position, text in enumerate(texts):
            if first := known.get(text):
                if not self._is_renewed(first):
                    continue
                self._end(first)
            known[text] = _statement(self.checkpoint, kind, position)
            self.texts[known[text]] = text

    def _is_renewed(self, first: Statement) -> bool:
        """Whether a repeat takes the first one's place: a person adopts an agent's decision, or it had gone stale."""
        if first.checkpoint_id == self.checkpoint.pk:
            return False
        if first.kind == StatementKind.DECISION and first.checkpoint.by_person != self.checkpoint.by_person:
            return self.checkpoint.by_person
        return is_stale(first, self.records)

    def _drop(self, position: int, dropped: DroppedDecision) -> None:
        decision = self._named(dropped.decision, self._open(StatementKind.DECISION))
        if decision is None:
            message = "No such decision stands. Give the text or the id of one of the case's decisions."
            raise Invalid({f"drop_decisions.{position}.decision": message})
        if decision.checkpoint.by_person and self.by.is_agent:
            raise Forbidden(f"A person made the decision in drop_decisions.{position}. Ask a reviewer to drop it.")
        self._end(decision)

    def _answer(self, position: int, given: Answer) -> None:
        answers = {each.question_id: each for each in self._open(StatementKind.ANSWER)}
        question = self._named(given.question, self._open(StatementKind.QUESTION))
        named = self.texts[question] if question else None
        closed = self._named(named or given.question, [each for each in self.texts if each.pk in answers])
        if question is None:
            if closed and self.texts[answers[closed.pk]] == given.answer:
                return
            message = (
                "This was already answered. To change the answer, also ask it again in open_questions."
                if closed
                else "No such question is open. Give the text or the id of one of the case's open_questions."
            )
            raise Invalid({f"answered.{position}.question": message})
        if closed:
            self._end(closed)
        answer = _statement(self.checkpoint, StatementKind.ANSWER, position)
        answer.question_id = question.pk
        self.texts[answer] = given.answer

    def _open(self, kind: StatementKind) -> list[Statement]:
        answered = {each.question_id for each in self.texts}
        return [each for each in self.texts if each.kind == kind and each.pk not in answered]

    def _named(self, name: str, among: Sequence[Statement]) -> Statement | None:
        """By its identifier or its text. Letter case and spacing count only where they tell two apart."""
        if exact := [each for each in among if name in (str(each.pk), self.texts[each])]:
            return exact[0]
        wanted = normal_form(name)
        alike = [each for each in among if (text := self.texts[each]) and normal_form(text) == wanted]
        return alike[0] if len(alike) == 1 else None

    def _end(self, statement: Statement) -> None:
        """A question and its answer end together."""
        pair = {statement.pk, statement.question_id} - {None}
        self.texts = {each: text for each, text in self.texts.items() if pair.isdisjoint({each.pk, each.question_id})}

    def _point_to_excerpt(self, stated: NewCheckpoint) -> None:
        """Keep what a large checkpoint adds in a small record derived from it, so that no read loads all its `data`."""
        added, sent = self.added, stated.as_sent()
        places = {(each.kind, each.position) for each in added}
        content: dict[str, Any] = {
            kind: [item if (kind, at) in places else None for at, item in enumerate(sent[kind])]
            for kind in sorted({each.kind for each in added})
        }
        record = self.checkpoint.record
        excerpt = self.locked.store.write(
            CHECKPOINT_EXCERPT, content, lifetime=Lifetime.WORKFLOW, lineage=Lineage(parents=[record])
        )
        for each in added:
            each.record_id = excerpt.pk
