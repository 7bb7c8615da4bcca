"""Questions between agents and people, and comments between people."""

from typing import Annotated, Literal
from uuid import UUID

from django.http import HttpRequest
from pydantic import Field

from cases.actions import comments, questions
from cases.models import Comment, Question
from cases.queries import cases
from cases.queries.comments import COMMENTERS, CommentView, read_comments
from cases.queries.questions import QuestionView, read_questions, with_actors
from core.api.endpoint import Known
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS, WORKERS
from core.rules.types import Request, ShortText, Text
from retention.queries.access import Reader, require_person

routes = Routes("Questions and comments", scoped=True)


class NewQuestion(Request):
    text: ShortText
    choices: Annotated[list[Annotated[ShortText, Field(max_length=200)]], Field(max_length=10)] = []
    """Answers to offer. Any other may still be given."""
    lease: ShortText | None = None
    """If it is sent, it must be current."""


class Message(Request):
    text: Text


class QuestionFilter(Paged):
    status: Literal["open", "answered"] | None = None


def show_question(question: Question, by: Actor) -> QuestionView:
    cases.load(question.case_id, by)
    return read_questions([question], Reader(by, clock.now()))[0]


def show_comment(comment: Comment, by: Actor) -> CommentView:
    cases.load(comment.case_id, by)
    return read_comments([comment], Reader(by, clock.now()))[0]


@routes.post("cases/<uuid:case_id>/questions", WORKERS, show=show_question, status=201)
def ask_question(by: Actor, case_id: UUID, body: NewQuestion) -> Question | Known[Question]:
    """Ask people a question or, as a person, ask the agent.

    It blocks nothing. The text and choices of a question that is still open give 200, with that question.
    """
    question, created = questions.ask_question(case_id=case_id, by=by, **dict(body))
    return question if created else Known(question)


@routes.get("cases/<uuid:case_id>/questions", READERS)
def list_questions(by: Actor, case_id: UUID, query: QuestionFilter, request: HttpRequest) -> Page[QuestionView]:
    """List a case's questions with their answers, newest first."""
    rows, reader = with_actors(cases.load(case_id, by).questions.all()), Reader(by, clock.now())
    rows = rows.filter(answered_at__isnull=query.status == "open") if query.status else rows
    return page_of(rows, order="-at", asked=query, request=request, show=lambda page: read_questions(page, reader))


@routes.get("questions/<uuid:question_id>", READERS)
def read_question(by: Actor, question_id: UUID) -> QuestionView:
    """Read a question, with its answer if it has one."""
    cases.case_id_of(Question, question_id)
    return show_question(with_actors(Question.objects.all()).get(pk=question_id), by)


@routes.post("questions/<uuid:question_id>/answer", WORKERS, show=show_question)
def answer_question(by: Actor, question_id: UUID, body: Message) -> Question:
    """Answer a question from the other side.

    It needs no lease. A second answer gets 409 `already_answered`.
    """
    return questions.answer_question(question_id=question_id, text=body.text, by=by)


@routes.post("cases/<uuid:case_id>/comments", COMMENTERS, show=show_comment, status=201)
def add_comment(by: Actor, case_id: UUID, body: Message) -> Comment:
    """Comment on a case, for people only.

    `@name` tells a colleague who may read the case.
    """
    return comments.add_comment(case_id=case_id, text=body.text, by=by)


@routes.get("cases/<uuid:case_id>/comments", COMMENTERS)
def list_comments(by: Actor, case_id: UUID, query: Paged, request: HttpRequest) -> Page[CommentView]:
    """List a case's comments, newest first."""
    require_person(by)
    rows, reader = cases.load(case_id, by).comments.select_related("by"), Reader(by, clock.now())
    return page_of(rows, order="-at", asked=query, request=request, show=lambda page: read_comments(page, reader))
