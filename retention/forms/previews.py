"""Forms that show what they would destroy, and act only on what they showed."""

from collections.abc import Callable, Mapping

from django import forms

from core.web.binding import digest, shows
from core.web.pages import Done, PageRequest, Result, submit
from retention.queries.forecasts import Forecast

# The name of the button that stands beside the effect.
CONFIRM = "confirm"


def loss_state(effect: Forecast) -> dict[str, object]:
    return {"Records destroyed": effect.destroyed, "Records held": effect.held}


def preview_or_submit(
    request: PageRequest,
    form: forms.BaseForm,
    forecast: Callable[[], Forecast],
    action: Callable[[], Result],
    *,
    opened: Mapping[str, object] | None = None,
    rename: Mapping[str, str] | None = None,
) -> tuple[Forecast | None, Done[Result] | None]:
    """The effect of what was typed, and the action's result if that was confirmed.

    `opened` is what the form was filled in from. A preview stays bound to that as it was when the page was opened.
    """
    seen = submit(form, forecast, rename=rename)
    state = dict(opened or {})
    previewed = {"What you typed": digest(form.cleaned_data), **loss_state(seen.value)} if seen else {}
    if seen and CONFIRM in request.POST:
        return seen.value, shows(request, state | previewed).submit(form, action, rename=rename)
    earlier = shows(request).earlier if form.is_bound else {}
    state = {name: earlier.get(name, value) for name, value in state.items()}
    shows(request, state | previewed)
    return seen.value if seen else None, None
