"""What every page shares: who may open it, and how an action's refusal is shown."""

import functools
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django import forms
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import NON_FIELD_ERRORS, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, QueryDict
from django.shortcuts import render
from django.template.loader import render_to_string
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from core.errors import Blocked, Invalid, Problem
from core.models import Actor
from core.rules.roles import Role
from core.web.display.values import label

Result = TypeVar("Result")
View = Callable[..., HttpResponseBase]


class PageRequest(HttpRequest):
    """A request that `page` has let through."""

    user: Actor
    htmx: HtmxDetails


def page(*roles: Role, harmless_post: str = "") -> Callable[[View], View]:
    """Demand a signed-in person with any of the roles, or with none named any person. Show a Problem as a page.

    A view that takes a form is a `core.web.binding.form_page`. If its POST changes nothing, `harmless_post` says why.
    """

    def decorate(view: View) -> View:
        takes_post = harmless_post or getattr(view, "takes_form", False)
        methods = ["GET", "HEAD", "POST"] if takes_post else ["GET", "HEAD"]

        @functools.wraps(view)
        def guarded(request: PageRequest, /, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if not request.user.is_authenticated or request.user.is_agent:
                # htmx would follow a redirect, and swap the sign-in form into the middle of the page.
                return HttpResponseClientRefresh() if request.htmx else redirect_to_login(request.get_full_path())
            try:
                if roles:
                    request.user.require(*roles)
                if request.method not in methods:
                    return HttpResponseNotAllowed(methods)
                return view(request, *args, **kwargs)
            except Problem as problem:
                return problem_page(request, problem)

        vars(guarded)["harmless_post"] = harmless_post
        return guarded

    return decorate


def problem_page(request: HttpRequest, problem: Problem) -> HttpResponse:
    tone = "neutral" if problem.status in {404, 410} else "warn"
    context = {"title": problem.title, "tone": tone, "sentences": problem_messages(problem)}
    return render(request, "core/problem.html", context, status=problem.status)


def problem_messages(problem: Problem) -> list[str]:
    if isinstance(problem, Blocked):
        return [f"{blocker.message} {blocker.remedy}" for blocker in problem.blockers]
    if isinstance(problem, Invalid):
        return [f"{label(field)}: {' '.join(texts)}" for field, texts in problem.errors.items()]
    return [problem.detail]


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """The 400 handler. It answers 413 for a request that is only too large, which Django calls a 400."""
    status = 413 if isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent) else 400
    return HttpResponse(render_to_string(f"{status}.html"), status=status)


def server_error(request: HttpRequest) -> HttpResponse:
    """The 500 handler. It answers 503 if the exception being handled is a lost database."""
    if isinstance(sys.exception(), OperationalError | InterfaceError):
        return unavailable_page()
    return HttpResponse(render_to_string("500.html"), status=500)


def unavailable_page() -> HttpResponse:
    return HttpResponse(render_to_string("503.html"), status=503, headers={"Retry-After": "2"})


def posted(request: HttpRequest) -> QueryDict | None:
    """What to bind a form to. Unlike `request.POST or None`, it binds a POST that has no fields."""
    return request.POST if request.method == "POST" else None


@dataclass(frozen=True)
class Done(Generic[Result]):
    """The result of an action that ran. It is truthy, whatever the action returned."""

    value: Result


def submit(
    form: forms.BaseForm,
    action: Callable[[], Result],
    *,
    rename: Mapping[str, str] | None = None,
) -> Done[Result] | None:
    """Run `action` if the form is valid. A refusal goes on the form, which keeps what was typed.

    It checks no token, so alone it suits only a preview. `rename` maps the action's field names to the form's.
    """
    if not form.is_valid():
        return None
    try:
        return Done(action())
    except Invalid as problem:
        add_errors(form, problem, rename or {})
    except Problem as problem:
        form.add_error(None, forms.ValidationError(problem_messages(problem)))
    return None


def add_errors(form: forms.BaseForm, problem: Invalid, rename: Mapping[str, str]) -> None:
    """Put each message beside its field, or at the top if the form does not show that field."""
    # "body" is the whole of what was asked, and "types.0" an item of the list in the field `types`.
    names = {"body": NON_FIELD_ERRORS, **rename}
    for field, texts in problem.errors.items():
        name = names.get(field, re.sub(r"\.\d+$", "", field))
        if name == NON_FIELD_ERRORS or (name in form.fields and not form[name].is_hidden):
            form.add_error(name, forms.ValidationError(texts))
        else:
            form.add_error(None, f"{label(field)}: {' '.join(texts)}")
