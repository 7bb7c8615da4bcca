"""A case's discussion: questions between the agent and people, and people's comments."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from cases.actions.comments import add_comment, mark_mentions_read
from cases.actions.questions import answer_question, ask_question
from cases.forms.discussion import AnswerForm, CommentForm, QuestionForm
from cases.models import Question
from cases.queries.cases import case_id_of
from cases.queries.comments import colleagues_on, mentions_of
from cases.queries.discussion import posts_in, read_open_questions, read_posts
from cases.queries.questions import read_questions, with_actors
from cases.rules.mentions import mentions_others
from cases.views.binding import lock_case_of_route
from cases.views.brief import brief_sections
from cases.views.case_page import CASE_READERS, CasePage
from core.rules.roles import Role
from core.web.binding import digest, form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, page, posted

PER_PAGE = 25
NOT_TOLD = "A name after an @ is no colleague who may read this case, so that person was not told."


def discussion_context(case_page: CasePage, *, per_page: int, number: str | None = None) -> dict[str, Any]:
    """What the discussion's templates need, on its own tab or within another page."""
    case, reader = case_page.case, case_page.reader
    shown = Paginator(posts_in(case), per_page).get_page(number)
    asks = case_page.decides and case_page.is_open and not case_page.is_history
    return {
        "page": shown,
        "posts": read_posts(case, shown, reader),
        "open_questions": read_open_questions(case, reader),
        "question_form": QuestionForm(auto_id="question_%s") if asks else None,
        "question_state": _case_status(case_page),
        "comment_form": CommentForm(None, colleagues_on(case, reader.by), auto_id="comment_%s"),
        "no_state": {},
    }


@page(*CASE_READERS)
def discussion(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    shows(request)
    mentions = mentions_of(request.user, case_page.reader.now).filter(case=case_id).select_related("comment__by")
    unread = list(mentions.order_by("at")[:PER_PAGE])
    return case_page.render(
        "cases/discussion.html",
        tab="discussion",
        mentions=unread,
        mentioned_in=read_posts(case_page.case, ((each.comment_id, each.at) for each in unread), case_page.reader),
        **discussion_context(case_page, per_page=PER_PAGE, number=request.GET.get("page")),
    )


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def ask(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page, form = CasePage.of(request, case_id), QuestionForm(posted(request))
    shown = shows(request, _case_status(case_page))
    if shown.submit(form, lambda: ask_question(case_id=case_id, by=request.user, **form.cleaned_data)):
        messages.success(request, "You asked the agent. Its answer will be in the case's discussion.")
        return redirect(_return_address(case_page))
    return _render_form(case_page, form, "Ask the agent", "Ask")


@form_page(*CASE_READERS, lock=lock_case_of_route)
def comment(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    form = CommentForm(posted(request), colleagues_on(case_page.case, request.user))
    if done := shows(request).submit(form, lambda: add_comment(case_id=case_id, by=request.user, **form.cleaned_data)):
        told = sorted(done.value.mentions.values_list("person__name", flat=True))
        messages.success(request, f"You commented, and told {', '.join(told)}." if told else "You commented.")
        if mentions_others(form.cleaned_data["text"], [*told, request.user.name]):
            messages.warning(request, NOT_TOLD)
        return redirect(_return_address(case_page))
    return _render_form(case_page, form, "Comment", "Add the comment")


@form_page(*CASE_READERS, lock=None)
def read_mentions(request: PageRequest, case_id: UUID) -> HttpResponse:
    """The form names the mentions that it showed, so one that came since stays unread."""
    CasePage.of(request, case_id)
    if request.method != "POST":
        return redirect("case-discussion", case_id)
    ids = []
    for sent in request.POST.getlist("mention"):
        with suppress(ValueError):
            ids.append(UUID(sent))
    shows(request).press(lambda: mark_mentions_read(case_id=case_id, mention_ids=ids, by=request.user))
    messages.success(request, "Marked as read, and taken out of your inbox.")
    return redirect("inbox-next") if "queue" in request.GET else redirect("case-discussion", case_id)


@form_page(*CASE_READERS, lock=lock_case_of_route)
def answer(request: PageRequest, question_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id_of(Question, question_id))
    [question] = read_questions([with_actors(Question.objects.all()).get(pk=question_id)], case_page.reader)
    form = AnswerForm(posted(request), question.choices)
    if form.is_bound:
        request.user.require(Role.REVIEWER)
    asked = {"Question": digest([question.text, question.choices]), "Answered by": question.answered_by}
    shown = shows(request, _case_status(case_page) | asked)
    if shown.submit(form, lambda: answer_question(question_id=question_id, text=form.answer, by=request.user)):
        messages.success(request, f"You answered the question in case {case_page.case.number}.")
        return redirect("inbox-next" if "queue" in request.GET else "inbox-back")
    waits = question.to == "people" and question.status == "open" and question.text is not None
    return case_page.render(
        "cases/question.html",
        form=form,
        question=question,
        may_answer=waits and case_page.decides and case_page.is_open,
        brief=brief_sections(case_page, without=question_id),
    )


def _case_status(case_page: CasePage) -> dict[str, object]:
    return {"Case": label(case_page.case.status)}


def _return_address(case_page: CasePage) -> str:
    """The page that held the form, if that is one of this site's."""
    given = case_page.request.POST.get("next", "")
    is_own = given.startswith("/") and url_has_allowed_host_and_scheme(given, allowed_hosts=None)
    return given if is_own else reverse("case-discussion", args=[case_page.case.pk])


def _render_form(case_page: CasePage, form: QuestionForm | CommentForm, title: str, submit: str) -> HttpResponse:
    return case_page.render("cases/post.html", form=form, title=title, submit=submit, next=_return_address(case_page))
