"""Schedule upload and download. The browser sends the file again for each step, so the server keeps no copy."""

import hashlib
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRedirect

from core import clock
from core.display.values import label
from core.errors import Invalid
from core.pages import PageRequest, page
from core.rules.periods import parse_period
from core.rules.roles import Role
from core.tables import writing
from core.tables.sheets import LARGEST_FILE, UnreadableTableError
from retention.actions.schedules import WouldDestroy, import_schedule
from retention.queries.requests import require_desk
from retention.queries.schedules import HEADINGS, Plan, exported_rows, plan_import
from retention.schedule.columns import Column
from retention.schedule.periods import Unit
from retention.schedule.reading import MOST_CLASSES, Layout, Schedule, UnknownColumnsError, read_schedule

ABSENT = "(none)"


class FileForm(forms.Form):
    file = forms.FileField(
        label="Schedule file",
        help_text=f"CSV, TSV or XLSX, up to {LARGEST_FILE >> 20} MiB and {MOST_CLASSES:,} rows.",
    )


class ColumnsForm(forms.Form):
    """Each choice starts at what was recognised, and is sent back only as a heading or as absent."""

    def __init__(self, layout: Layout, sent: QueryDict) -> None:
        super().__init__(initial=sent.dict(), label_suffix="")
        units = [("", "As the file says"), *((unit.value, label(unit)) for unit in Unit)]
        for column in Column:
            automatic = "Not found" if sent.get(column) or column not in layout.headings else layout.headings[column]
            choices = [("", "Recognise it" if sent.get(column) else automatic), (ABSENT, "Leave it out")]
            choices += [(heading, heading) for heading in layout.table.headings]
            self.fields[column.value] = forms.ChoiceField(
                label=f"{label(column)} column", choices=choices, required=False
            )
            if column == Column.PERIOD:
                self.fields["bare"] = forms.ChoiceField(label="Bare numbers are", choices=units, required=False)


@page(Role.PRIVACY)
def upload(request: PageRequest) -> HttpResponse:
    require_desk(request.user)
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    context: dict[str, Any] = {"title": "Import a schedule", "form": form}
    if form.is_valid():
        context |= _carry_out(request, form.cleaned_data["file"].read(LARGEST_FILE + 1))
    if "imported" in context:
        counts = ", ".join(f"{count} {kind}" for kind, count in context["imported"].counts.items())
        messages.success(request, f"The schedule is imported. Classes: {counts}.")
        onward = redirect("import-schedule")
        return HttpResponseClientRedirect(onward.url) if request.htmx else onward
    return render(request, f"retention/schedule/{'preview' if request.htmx else 'upload'}.html", context)


@page(Role.PRIVACY)
def export(request: PageRequest) -> HttpResponse:
    kind, rows = request.GET.get("format", "csv"), exported_rows()
    if kind not in writing.CONTENT_TYPES:
        raise Invalid({"format": "Choose csv or xlsx."})
    data = writing.write_csv(HEADINGS, rows) if kind == "csv" else writing.write_xlsx(HEADINGS, rows, title="Schedule")
    disposition = content_disposition_header(True, f"retention-schedule.{kind}")
    return HttpResponse(
        data, content_type=writing.CONTENT_TYPES[kind], headers={"Content-Disposition": str(disposition)}
    )


def _carry_out(request: PageRequest, data: bytes) -> dict[str, Any]:
    digest = hashlib.sha256(data).hexdigest()
    # Choices made for one file say nothing of another.
    sent = request.POST if request.POST.get("digest") == digest else QueryDict()
    chosen = {column: "" if said == ABSENT else said for column in Column if (said := sent.get(column))}
    unit = next((unit for unit in Unit if unit == sent.get("bare")), None)
    context: dict[str, Any] = {"digest": digest, "reading": _fingerprint(chosen, unit), "adjusted": chosen or unit}
    try:
        schedule = read_schedule(data, chosen=chosen, unit=unit)
        context["columns"] = ColumnsForm(schedule.layouts[0], sent)
        if sent.get("import") == context["reading"]:
            agreed = sent.get("destroy", "")
            may_destroy = int(agreed[:12]) if agreed.isdecimal() else 0
            try:
                return {"imported": import_schedule(schedule=schedule, may_destroy=may_destroy, by=request.user)}
            except WouldDestroy as refusal:
                context["error"] = f"{refusal.detail} Confirm that below to go ahead."
        return context | _preview(schedule)
    except UnknownColumnsError as error:
        return context | {"error": f"{error} Choose them below.", "columns": ColumnsForm(error.layout, sent)}
    except UnreadableTableError as error:
        return context | {"error": str(error)}
    except Invalid as problem:
        return context | {"error": " ".join(said for each in problem.errors.values() for said in each)}


def _fingerprint(*choices: object) -> str:
    """Ties the Import button to the choices that were previewed."""
    return hashlib.sha256(repr(choices).encode()).hexdigest()


def _preview(schedule: Schedule) -> dict[str, Any]:
    plan: Plan = plan_import(schedule, now=clock.now())
    steps = sorted(plan.steps, key=lambda step: (step.kind != "changed", not step.entry.problems))
    rows = [
        {"step": step, "period": _in_words(step.asked.period), "was": step.before and _in_words(step.before.period)}
        for step in steps
    ]
    return {"plan": plan, "rows": rows, "to_save": len(steps) - plan.counts["unchanged"]}


def _in_words(period: str | None) -> str:
    if not period:
        return "No end"
    length = parse_period(period)
    amounts = {unit: getattr(length, f"{unit}s") for unit in ("year", "month", "day", "hour", "minute", "second")}
    return " ".join(f"{n:g} {unit}{'s' * (n != 1)}" for unit, n in amounts.items() if n) or "At once"
