"""A case's checkpoints, and the difference between any two."""

from uuid import UUID

from django import forms
from django.core.paginator import Paginator
from django.http import HttpResponse

from cases.queries.context import view_checkpoint
from cases.views.case_page import CASE_READERS, CasePage
from core.web.pages import PageRequest, page

PER_PAGE = 25


class ComparisonForm(forms.Form):
    def __init__(self, request: PageRequest, count: int) -> None:
        latest_two = {"before": max(count - 1, 1), "after": count}
        super().__init__({name: request.GET.get(name, number) for name, number in latest_two.items()})
        for name, label in (("before", "From checkpoint"), ("after", "To checkpoint")):
            self.fields[name] = forms.IntegerField(label=label, min_value=1, max_value=count)


@page(*CASE_READERS)
def checkpoints(request: PageRequest, case_id: UUID) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    rows = case_page.case.checkpoints.select_related("by").order_by("-number")
    paged = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    form = ComparisonForm(request, case_page.case.checkpoint_count)
    numbers = form.cleaned_data if form.is_valid() else {}
    wanted = [*paged, *rows.filter(number__in=numbers.values())]
    records = case_page.reader.read_many(each.record_id for each in wanted)
    views = {each.number: view_checkpoint(each, records) for each in wanted}
    fields_by_number = {each.number: records.fields(each.record_id) for each in wanted}
    return case_page.render(
        "cases/checkpoints.html",
        tab="checkpoints",
        form=form,
        page=paged,
        checkpoints=[views[each.number] for each in paged],
        **{name: views[number] for name, number in numbers.items()},
        **{f"{name}_fields": fields_by_number[number] for name, number in numbers.items()},
    )
