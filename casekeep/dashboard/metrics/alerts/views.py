"""The page on which a manager sets their alerts and asks for the weekly report."""

from typing import Any

from babel.numbers import is_currency
from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from casekeep.dashboard.metrics.alerts import actions, checking
from casekeep.dashboard.metrics.forms import workflow_choices
from casekeep.dashboard.metrics.measures import MEASURES
from casekeep.dashboard.metrics.models import Alert, WeeklyReport
from casekeep.dashboard.notices.creation import by_email, by_webhook, preference_of
from casekeep.dashboard.notices.kinds import Kind
from core.models import Actor
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest

MAX_HOURS = 24 * 365


class AlertForm(forms.Form):
    measure = forms.ChoiceField(
        label="Watch",
        choices=[("", "Choose"), *((key, f"{each.title} ({each.unit})") for key, each in MEASURES.items())],
    )
    threshold = forms.DecimalField(
        min_value=0,
        max_digits=14,
        decimal_places=4,
        help_text="In the unit shown above. You hear when it rises above this or, where more is better, falls below.",
        error_messages={"invalid": "Give a plain number, such as 12.5."},
    )
    currency = forms.CharField(required=False, max_length=3, help_text="For an amount only, such as EUR.")

    def __init__(self, data: Any, by: Actor) -> None:
        super().__init__(data)
        self.fields["workflow"] = forms.ChoiceField(choices=[("", "All"), *workflow_choices(by)], required=False)

    def clean(self) -> None:
        given = self.cleaned_data
        if (measure := MEASURES.get(given.get("measure", ""))) is None:
            return
        threshold = given.get("threshold", 0)
        if measure.unit == "percent" and threshold > 100:
            self.add_error("threshold", "This is a percentage. Give a number from 0 to 100.")
        elif measure.unit == "items" and threshold % 1:
            self.add_error("threshold", "This is a count. Give a whole number.")
        elif measure.unit == "hours" and threshold > MAX_HOURS:
            self.add_error("threshold", f"Give at most {MAX_HOURS:,} hours, which is a year.")
        given["currency"] = given.get("currency", "").upper() if measure.is_money else ""
        if measure.is_money and not is_currency(given["currency"]):
            self.add_error("currency", "Give the amount's currency as three letters, such as EUR.")


class RemovalForm(forms.Form):
    remove = forms.UUIDField(widget=forms.HiddenInput)


@form_page(Role.MANAGER, lock=None)
def alerts(request: PageRequest) -> HttpResponse:
    by, operation = request.user, request.POST.get("do")
    own = list(Alert.objects.filter(person=by).order_by("measure", "workflow", "currency", "threshold"))
    report = WeeklyReport.objects.filter(person=by).first()
    form = AlertForm(request.POST if operation == "add" else None, by)
    removal = RemovalForm(request.POST if "remove" in request.POST else None)
    shown = shows(request, {"Alerts": [str(each) for each in own], "Weekly report": report is not None})
    if operation in ("start-report", "stop-report"):
        wanted = operation == "start-report"
        shown.press(lambda: actions.choose_weekly_report(wanted=wanted, by=by))
        messages.success(request, f"The weekly report is {'on' if wanted else 'off'}.")
    elif shown.submit(form, lambda: actions.add_alert(by=by, **form.cleaned_data)):
        messages.success(request, "The alert is set.")
    elif shown.submit(removal, lambda: actions.remove_alert(alert_id=removal.cleaned_data["remove"], by=by)):
        messages.success(request, "The alert is removed.")
    else:
        preference = preference_of(by)
        heard = {kind: by_email(preference, kind) or by_webhook(preference, kind) for kind in (Kind.ALERT, Kind.REPORT)}
        context = {
            "title": "Metrics",
            "form": form,
            "removal": removal,
            "rows": [(each, checking.path_of(each)) for each in own],
            "report": report,
            "hears_alerts": heard[Kind.ALERT],
            "hears_report": heard[Kind.REPORT],
        }
        return render(request, "metrics/alerts.html", context)
    return redirect("alerts")
