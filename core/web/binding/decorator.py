"""Running a POST once, in one transaction and under the lock of what it changes."""

import functools
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.contrib import messages
from django.core.exceptions import ImproperlyConfigured, ValidationError
from django.db.models import Model
from django.http import HttpResponseBase, HttpResponseRedirect
from django.shortcuts import render
from django_htmx.http import HttpResponseClientRedirect

from core.db import clock
from core.db.transactions import action
from core.errors import Problem
from core.models import UsedFormToken
from core.rules.roles import Role
from core.web.binding import tokens
from core.web.binding.shown import EDITED, EXPIRED, FormRequest, Submission
from core.web.binding.tokens import FormToken
from core.web.pages import View, page

Lock = Callable[..., object]
Receipt = tuple[int, str]

SECRET_SHOWN_FOR = timedelta(minutes=1)
MAX_WAIT_SECONDS, POLL_SECONDS = 30, 0.1

SENT_TWICE = "The form was sent twice, and carried out once."
STILL_RUNNING = "This form was already sent, and has not finished. Reload the page in a moment to see how it went."
SECRET_GONE = "Its secret was shown then, and cannot be shown again. If it is lost, replace it."


def form_page(*roles: Role, lock: Lock | None, atomic: bool = True) -> Callable[[View], View]:
    """A `page` that takes a form. The view acts through `shows(request, state).submit(...)`.

    A POST is one transaction. `lock` is called first, with the route's parameters, so that what the view then reads
    cannot change before it acts. It takes the lock that the action would take first, and is None for a form that only
    adds something. A view that calls another system, or commits in batches, says `atomic=False` and has no lock.
    """
    assert atomic or lock is None, "A lock lasts only as long as a transaction."

    def decorate(view: View) -> View:
        @functools.wraps(view)
        def once(request: FormRequest, /, **parameters: Any) -> HttpResponseBase:
            if request.method != "POST":
                return view(request, **parameters)

            def run_view() -> HttpResponseBase:
                if lock:
                    lock(**parameters)
                return view(request, **parameters)

            return (action(_post) if atomic else _post)(request, run_view)

        vars(once)["takes_form"] = True
        return page(*roles)(once)

    return decorate


def row_lock(model: type[Model], parameter: str, *, field: str = "pk") -> Lock:
    """A `lock` on the row that one of the route's parameters names."""

    def lock(**parameters: Any) -> None:
        # A value that no row could have is left for the view to refuse.
        if "\x00" not in str(value := parameters[parameter]):
            with suppress(ValidationError):
                rows = model._default_manager.filter(**{field: value})
                list(rows.order_by("pk").select_for_update(no_key=True).values_list("pk"))

    return lock


def _post(request: FormRequest, run_view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    token, now = FormToken.sent_with(request), clock.now()
    submission = request.submission = Submission(token)
    if token is None or token.has_expired(now):
        submission.refusal = EXPIRED
        return _run_checked(request, run_view)[0]
    used, is_first = tokens.use(token, request, now)
    if not is_first:
        if used.request == tokens.fingerprint(token, request):
            return _replay_result(request, token, used) if _await_result(used) else _post(request, run_view)
        submission.refusal = EDITED
        return _run_checked(request, run_view)[0]
    try:
        response, receipts = _run_checked(request, run_view)
    except Problem:
        used.delete()
        raise
    if submission.done:
        used.location = _location(response) or submission.secret_back or token.page
        used.receipt_levels, used.receipts = [level for level, _ in receipts], [text for _, text in receipts]
        used.secret_prefix = submission.secret_prefix
        used.save()
    else:
        used.delete()
    return response


def _run_checked(
    request: FormRequest, run_view: Callable[[], HttpResponseBase]
) -> tuple[HttpResponseBase, list[Receipt]]:
    """Run the view, and return its response and messages. One that redirects without acting must say why."""
    earlier = len(_waiting_messages(request))
    response = run_view()
    if not _location(response):
        return response, []
    receipts = _waiting_messages(request)[earlier:]
    says_why_not = receipts and all(level != messages.SUCCESS for level, _ in receipts)
    if not (request.submission.done or says_why_not):
        raise ImproperlyConfigured(f"The view of {request.path} must act through shows(...).submit or .press.")
    return response, receipts


def _replay_result(request: FormRequest, token: FormToken, used: UsedFormToken) -> HttpResponseBase:
    """Give the first request's result: after a double click, the browser shows only the second answer."""
    if used.secret_prefix and clock.now() < used.used_at + SECRET_SHOWN_FOR:
        context = {"title": "Your new secret", "secret": token.secret(used.secret_prefix), "back": used.location}
        return render(request, "core/secret.html", context)
    note = f"{SENT_TWICE} {SECRET_GONE}" if used.secret_prefix else SENT_TWICE if used.location else STILL_RUNNING
    waiting = _waiting_messages(request)
    for level, text in [*zip(used.receipt_levels, used.receipts, strict=True), (messages.INFO, note)]:
        if (level, text) not in waiting:
            messages.add_message(request, level, text)
    return (HttpResponseClientRedirect if request.htmx else HttpResponseRedirect)(used.location or token.page)


def _await_result(used: UsedFormToken) -> bool:
    """False if the first request did nothing after all. Only a view that is not atomic is ever waited for here."""
    give_up_at = time.monotonic() + MAX_WAIT_SECONDS
    while not used.location and time.monotonic() < give_up_at:
        time.sleep(POLL_SECONDS)
        try:
            used.refresh_from_db()
        except UsedFormToken.DoesNotExist:
            return False
    return True


def _location(response: HttpResponseBase) -> str:
    return response.get("Location") or response.get("HX-Redirect") or ""


def _waiting_messages(request: FormRequest) -> list[Receipt]:
    storage: Any = messages.get_messages(request)
    was_used, waiting = storage.used, [(each.level, str(each)) for each in storage]
    storage.used = was_used
    return waiting
