"""Questions between agents and people. Only the other side answers, once."""

from collections.abc import Sequence
from uuid import UUID

from cases.actions.leases import use_lease
from cases.actions.locking import lock_case
from cases.models import Question
from cases.queries.cases import case_id_of
from cases.queries.questions import MAX_OPEN, is_answerable, with_actors
from cases.queries.sources import fields_of
from core.db.transactions import action
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS
from retention.actions.store import Lineage
from retention.queries import lineage


@action
def ask_question(
    *, case_id: UUID, text: str, by: Actor, choices: Sequence[str] = (), lease: str | None = None
) -> tuple[Question, bool]:
    """The question, and whether it is new: a worker that starts again and asks the same gets the one that is open."""
    by.require(*WORKERS)
    if len(set(choices)) < len(choices):
        raise Invalid({"choices": "Two of these are the same. Give each choice once."})
    with lock_case(case_id, by) as locked:
        locked.store.require_unrestricted()
        if lease is not None:
            use_lease(locked, lease)
        locked.require_open()
        asked = {"text": text, "choices": list(choices)}
        unanswered = locked.case.questions.filter(is_answerable(locked.now), for_people=by.is_agent)
        earlier = list(unanswered.select_related("record"))
        if known := next((each for each in earlier if fields_of(each.record) == asked), None):
            return known, False
        if len(earlier) >= MAX_OPEN:
            raise Invalid({"text": f"This case has {MAX_OPEN} such questions open already. Wait for an answer first."})
        record = locked.store.write("question", asked)
        question = Question.objects.create(
            case=locked.case, for_people=by.is_agent, record=record, by=by, at=locked.now
        )
        locked.note("question.asked", about=question.pk, record=record, to="people" if by.is_agent else "agent")
        return question, True


@action
def answer_question(*, question_id: UUID, text: str, by: Actor) -> Question:
    """Answer it, with no lease. An answer grants nothing: only an approval does."""
    by.require(*WORKERS)
    with lock_case(case_id_of(Question, question_id), by) as locked:
        question = with_actors(Question.objects.all()).get(pk=question_id)
        if question.for_people == by.is_agent:
            other_side = "a reviewer" if question.for_people else "the agent"
            raise Forbidden(f"This question is for {other_side} to answer.")
        if question.answered_by:
            detail = f"{question.answered_by.name} has already answered this. To say more, ask a new question."
            raise Conflict(detail, code="already_answered")
        locked.require_open()
        # An answer may repeat its question, so erasing the question must reach it.
        parents = locked.store.lock_parents(lineage.latest_ids([question.record]), field="question")
        question.answer = locked.store.write("answer", {"text": text}, lineage=Lineage(parents=parents))
        question.answered_by, question.answered_at = by, locked.now
        question.save(update_fields=["answer", "answered_by", "answered_at"])
        locked.note("question.answered", about=question.pk, record=question.answer)
        return question
