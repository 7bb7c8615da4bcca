"""A policy replayed on past proposals: the counts, and the rows of one of them."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpResponse, QueryDict

from casekeep.dashboard.simulation.forms import PeriodForm, RowsForm, ToolAmountForm
from casekeep.dashboard.simulation.trial import PAGE_SIZE, Trial
from cases.queries.simulation import simulate
from cases.rules.simulation import Count, Replayed
from core.rules.roles import STAFF
from core.web.pages import PageRequest, page, submit

MAX_ACTIONS = 50
HEADINGS = {
    Count.PROPOSALS: "All proposals",
    Count.AUTOMATIC: "Would go through by themselves",
    Count.NEEDS_PERSON: "Would need a person",
    Count.BLOCKED: "Would be blocked",
    Count.CHANGED: "Treated differently than by the policy in force",
    Count.AUTOMATIC_REFUSED: "Would go through by themselves, and people refused them",
    Count.AUTOMATIC_CORRECTED: "Would go through by themselves, and people corrected them",
    Count.AUTOMATIC_UNDECIDED: "Would go through by themselves, and nobody decided on them",
    Count.APPROVED: "Approved as they were asked",
    Count.OBJECTED: "Refused or corrected",
    Count.UNREADABLE: "Erased, expired or withheld from you",
    Count.WITH_AMOUNT: "With an amount",
}
COLUMNS = (Count.PROPOSALS, Count.AUTOMATIC, Count.NEEDS_PERSON, Count.BLOCKED)


@dataclass
class Listing:
    """One page of the rows that a form selects. No others are kept. Past the end, it is the last page."""

    form: RowsForm
    total: int = 0
    rows: list[Replayed] = field(default_factory=list)

    def add(self, row: Replayed) -> None:
        if not self.form.selects(row):
            return
        if self.total < self._number * PAGE_SIZE:
            if self.total % PAGE_SIZE == 0:
                self.rows.clear()
            self.rows.append(row.without_arguments())
        self.total += 1

    @property
    def page(self) -> "Page[Any]":
        return Paginator(range(self.total), PAGE_SIZE).get_page(self._number)

    @property
    def _number(self) -> int:
        return self.form.cleaned_data.get("page") or 1


@page(*STAFF)
def history(request: PageRequest, name: str) -> HttpResponse:
    trial, period = Trial.of(request, name), PeriodForm(request.GET)
    if trial.reads_history and period.needs_choosing(trial.workflow.name, request.user):
        return trial.render("history", period=period, needs_choosing=True)
    done = trial.reads_history and submit(period, lambda: _replay(trial, period))
    return trial.render("history", period=period, **(done.value if done else {}))


def _replay(trial: Trial, period: PeriodForm) -> dict[str, Any]:
    asked, past = trial.request.GET, period.history(trial.workflow.name, trial.request.user)
    tools, listing = [ToolAmountForm(asked, tool) for tool in past.tools()], Listing(RowsForm(asked))
    if not all([form.is_valid() for form in tools]):  # noqa: C419 - every form must show its errors.
        return {"tools": tools, "tools_invalid": True}
    # A filter that cannot be read is left out.
    listing.form.is_valid()
    amounts = {form.tool.name: form.amount for form in tools if form.amount}
    totals = simulate(replace(past, amounts=amounts), trial.policy, in_force=trial.workflow.policy, each=listing.add)
    busiest = sorted(totals.by_action.items(), key=lambda pair: (-pair[1][Count.PROPOSALS], pair[0]))
    return {
        "tools": tools,
        "amounts": amounts,
        "unmatched": [name for name in amounts if not totals.by_action[name][Count.WITH_AMOUNT]],
        "counts": {count.value: _linked(asked, totals.counts, count) for count in Count},
        "actions": [
            (action, [_linked(asked, counts, count, action=action) for count in COLUMNS])
            for action, counts in busiest[:MAX_ACTIONS]
        ],
        "more_actions": len(busiest[MAX_ACTIONS:]),
        "listing": listing,
        "heading": HEADINGS[listing.form.count],
    }


def _linked(asked: QueryDict, counts: Counter[Count], count: Count, **filters: str) -> dict[str, Any]:
    kept = QueryDict(mutable=True)
    kept.update({name: value for name in asked if name not in RowsForm.base_fields and (value := asked.get(name))})
    kept.update({"show": count.value, **filters})
    return {"value": counts[count], "text": f"{counts[count]:,}", "url": f"?{kept.urlencode()}#rows"}
