"""What every page shares: who may open it, and how an action's refusal is shown."""

import copy
import functools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import NON_FIELD_ERRORS, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from core.display.values import label
from core.errors import Blocked, Invalid, Problem, StaleRevision
from core.models import Actor
from core.rules.roles import Role

Result = TypeVar("Result")
View = Callable[..., HttpResponseBase]

STALE = "This changed after you opened it, so nothing was done. Check it, then send it again."


class PageRequest(HttpRequest):
    """A request that `page` has let through."""

    user: Actor
    htmx: HtmxDetails


def page(*roles: Role) -> Callable[[View], View]:
    """Demand a signed-in person with any of the roles, or with none named any person. Show a Problem as a page."""

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def guarded(request: PageRequest, /, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated or request.user.is_agent:
                # htmx would follow a redirect, and swap the sign-in form into the middle of the page.
                return HttpResponseClientRefresh() if request.htmx else redirect_to_login(request.get_full_path())
            try:
                if roles:
                    request.user.require(*roles)
                return view(request, *args, **kwargs)
            except Problem as problem:
                return problem_page(request, problem)

        return guarded

    return decorate


def problem_page(request: HttpRequest, problem: Problem) -> HttpResponse:
    tone = "neutral" if problem.status in {404, 410} else "warn"
    context = {"title": problem.title, "tone": tone, "sentences": sentences(problem)}
    return render(request, "core/problem.html", context, status=problem.status)


def sentences(problem: Problem) -> list[str]:
    if isinstance(problem, Blocked):
        return [f"{blocker.message} {blocker.remedy}" for blocker in problem.blockers]
    if isinstance(problem, Invalid):
        return [f"{label(field)}: {' '.join(said)}" for field, said in problem.errors.items()]
    return [problem.detail]


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django calls every unreadable request a 400, including one that is only too large."""
    status = 413 if isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent) else 400
    return HttpResponse(render_to_string(f"{status}.html"), status=status)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django calls this while it handles the exception, whether a view or a middleware raised it."""
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "2"})
    return HttpResponse(render_to_string("500.html"), status=500)


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to. Unlike `request.POST or None`, it binds a POST that has no fields."""
    return request.POST if request.method == "POST" else None


@dataclass(frozen=True)
class Done(Generic[Result]):
    """An action ran. This is true in a condition, whatever the action returned."""

    value: Result


def submit(
    form: forms.BaseForm,
    action: Callable[[], Result],
    *,
    rename: Mapping[str, str] | None = None,
    showing: int | None = None,
) -> Done[Result] | None:
    """Run `action` if the form is valid. A refusal goes on the form, which keeps what was typed.

    `rename` maps the action's field names to the form's. `showing` is the revision that the page shows when it is
    drawn again: a stale form's `revision` moves on to it, so that sending it a second time decides on what was seen.
    """
    if not form.is_valid():
        return None
    try:
        return Done(action())
    except Invalid as problem:
        add_errors(form, problem, rename or {})
    except StaleRevision as problem:
        if showing is None:
            form.add_error(None, problem.detail)
        else:
            form.add_error(None, STALE)
            replace_value(form, "revision", str(showing))
    except Problem as problem:
        form.add_error(None, forms.ValidationError(sentences(problem)))
    return None


def add_errors(form: forms.BaseForm, problem: Invalid, rename: Mapping[str, str]) -> None:
    """Put each message beside its field, or at the top if the form does not show that field."""
    for field, said in problem.errors.items():
        name = rename.get(field, field)
        if name == NON_FIELD_ERRORS or (name in form.fields and not form[name].is_hidden):
            form.add_error(name, forms.ValidationError(said))
        else:
            form.add_error(None, f"{label(field)}: {' '.join(said)}")


def replace_value(form: forms.BaseForm, name: str, value: str) -> None:
    """Change what a bound form shows in one field, when it is drawn again."""
    data: Any = copy.copy(form.data)
    data[form.add_prefix(name)] = value
    form.data = data
