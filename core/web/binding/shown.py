"""Binding a page's forms to the state that it shows, and acting only if that state still holds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from django import forms
from django.core.exceptions import ImproperlyConfigured

from core.db import clock
from core.errors import Conflict
from core.web.binding.states import State, differences, snapshot
from core.web.binding.tokens import FormToken
from core.web.display.values import Change
from core.web.pages import Done, PageRequest, Result, submit

CHANGED = "This changed after you opened it, so nothing was done. Check it, then send it again."
EXPIRED = "This page was out of date, so nothing was done. Check it, then send it again."
EDITED = "This form was already sent and carried out, so what it holds now was not. Check it, then send it again."


class StaleForm(Conflict):
    code, title = "stale_form", "Nothing was done"


@dataclass
class Submission:
    """One POST to a `form_page`."""

    token: FormToken | None
    # Why the token cannot be used, whatever the state.
    refusal: str = ""
    stopped: bool = False
    changes: list[Change] = field(default_factory=list)
    done: bool = False
    secret_prefix: str = ""
    secret_back: str = ""


class FormRequest(PageRequest):
    """A request to a page that has a form."""

    shown: "Shown"
    submission: Submission


@dataclass
class Shown:
    """The state that this request's page shows, as returned by `shows`. Views act through it."""

    request: FormRequest
    state: State

    @property
    def earlier(self) -> State:
        """The state that the form showed when it was opened, if it is being sent."""
        token = self._submission.token if self.request.method == "POST" else None
        return token.state if token else {}

    def submit(
        self, form: forms.BaseForm, action: Callable[[], Result], *, rename: Mapping[str, str] | None = None
    ) -> Done[Result] | None:
        """Run `action` if the form was sent, is valid and is not stale. Otherwise it keeps what was typed.

        `rename` maps the action's field names to the form's.
        """
        if not form.is_bound:
            return None
        # Before validation: a page drawn again for a mistake is bound to the new state, so it must show the change.
        if refusal := self._refusal():
            form.add_error(None, refusal)
            return None
        done = submit(form, action, rename=rename)
        self._submission.done |= done is not None
        return done

    def press(self, action: Callable[[], Result]) -> Result:
        """For a button with no fields. If it is stale or refused, the error's page says so and links back."""
        if refusal := self._refusal():
            raise StaleForm(refusal)
        result = action()
        self._submission.done = True
        return result

    def secret(self, prefix: str, *, back: str) -> str:
        """A new secret, for an action whose answer shows it once. Call this inside the action given to `submit`."""
        submission = self._submission
        assert submission.token is not None
        submission.secret_prefix, submission.secret_back = prefix, back
        return submission.token.secret(prefix)

    def new_token(self, state: Mapping[str, object] | None = None) -> str:
        bound = self.state if state is None else snapshot(state)
        return FormToken(bound, self.request.get_full_path(), self._now).signed_for(self.request)

    @cached_property
    def _now(self) -> float:
        return clock.now().timestamp()

    @property
    def _submission(self) -> Submission:
        if not hasattr(self.request, "submission"):
            raise ImproperlyConfigured(f"The view of {self.request.path} takes a form, so it needs @form_page.")
        return self.request.submission

    def _refusal(self) -> str:
        submission = self._submission
        submission.changes = differences(submission.token.state, self.state) if submission.token else []
        refusal = submission.refusal or (CHANGED if submission.changes else "")
        submission.stopped = bool(refusal)
        return refusal


def shows(request: PageRequest, state: Mapping[str, object] | None = None) -> Shown:
    """Bind the page's forms to `state`: the facts, under readable names, on which the person decides.

    Leave out whatever moves by itself, and pass content through `digest`. A form that only adds something has none.
    """
    bound = cast(FormRequest, request)
    bound.shown = Shown(bound, snapshot(state or {}))
    return bound.shown
