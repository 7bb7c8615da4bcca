"""Schedule upload and download. The browser sends the file again for each step, so the server keeps no copy."""

import hashlib
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.forms.models import model_to_dict
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django_htmx.http import HttpResponseClientRedirect

from core.db import clock
from core.errors import Invalid
from core.rules.roles import Role
from core.tables import writing
from core.tables.encodings import ENCODING_HELP
from core.tables.sheets import MAX_FILE_BYTES, UnreadableTableError
from core.web.binding import digest, form_page, shows
from core.web.display.values import label
from core.web.pages import PageRequest, page
from retention.actions.classes import import_schedule, lock_classes
from retention.display.wording import loss_words, period_words
from retention.forms.previews import loss_state
from retention.queries.requests import require_desk
from retention.queries.schedules import HEADINGS, Plan, exported_rows, plan_import
from retention.schedule.columns import Column
from retention.schedule.periods import Unit
from retention.schedule.reading import MAX_CLASSES, Layout, UnknownColumnsError, read_schedule

ABSENT = "(none)"


class FileForm(forms.Form):
    file = forms.FileField(
        label="Schedule file",
        help_text=f"CSV, TSV or XLSX, up to {MAX_FILE_BYTES >> 20} MiB and {MAX_CLASSES:,} rows.",
    )
    encoding = forms.CharField(required=False, help_text=ENCODING_HELP)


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


@form_page(Role.PRIVACY, lock=lock_classes)
def upload(request: PageRequest) -> HttpResponse:
    require_desk(request.user)
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    context: dict[str, Any] = {"title": "Import a schedule", "form": form}
    shows(request)
    if form.is_valid():
        context |= _preview_or_import(request, form)
    if "imported" in context:
        counts = ", ".join(f"{count} {kind}" for kind, count in context["imported"].counts.items())
        loss = loss_words(context["imported"].effect)
        messages.success(request, f"The schedule is imported. Classes: {counts}. {loss}".strip())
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


def _preview_or_import(request: PageRequest, form: FileForm) -> dict[str, Any]:
    data, encoding = form.cleaned_data["file"].read(MAX_FILE_BYTES + 1), form.cleaned_data["encoding"]
    checksum = hashlib.sha256(data + encoding.encode()).hexdigest()
    # Another file, or another encoding, has other headings, so earlier choices are dropped.
    sent = request.POST if request.POST.get("digest") == checksum else QueryDict()
    chosen = {column: "" if value == ABSENT else value for column in Column if (value := sent.get(column))}
    unit = next((unit for unit in Unit if unit == sent.get("bare")), None)
    context: dict[str, Any] = {"digest": checksum, "adjusted": chosen or unit}
    try:
        schedule = read_schedule(data, chosen=chosen, unit=unit, encoding=encoding)
        context["columns"] = ColumnsForm(schedule.layouts[0], sent)
        plan = plan_import(schedule, now=clock.now())
        shown = shows(request, _state(plan))
        may_destroy = plan.effect.lost if "destroy" in sent else 0
        action = partial(import_schedule, schedule=schedule, may_destroy=may_destroy, by=request.user)
        if "import" in sent and (done := shown.submit(form, action)):
            return {"imported": done.value}
        return context | _preview(plan)
    except UnknownColumnsError as error:
        return context | {"error": f"{error} Choose them below.", "columns": ColumnsForm(error.layout, sent)}
    except UnreadableTableError as error:
        return context | {"error": str(error)}
    except Invalid as problem:
        return context | {"error": " ".join(value for each in problem.errors.values() for value in each)}


def _state(plan: Plan) -> dict[str, object]:
    saved = [(step.before and model_to_dict(step.before), step.asked) for step in plan.steps]
    return {"Classes": digest(saved), **loss_state(plan.effect)}


def _preview(plan: Plan) -> dict[str, Any]:
    steps = sorted(plan.steps, key=lambda step: (step.kind != "changed", not step.entry.problems))
    rows = [
        {
            "step": step,
            "period": _period_label(step.asked.period),
            "was": step.before and _period_label(step.before.period),
        }
        for step in steps
    ]
    return {"plan": plan, "rows": rows, "to_save": len(steps) - plan.counts["unchanged"]}


def _period_label(period: str | None) -> str:
    length = period_words(period) if period else "No end"
    return "At once" if length == "0 days" else length
