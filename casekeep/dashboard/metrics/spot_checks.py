"""What spot checks found for each tier, and the list behind each count."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django import forms
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.forms import FilterForm
from casekeep.dashboard.metrics.queries import MetricsQuery
from casekeep.dashboard.metrics.totals.sums import Sum
from casekeep.dashboard.spot_checks import queries
from cases.models import SpotCheck
from cases.rules.spot_checks import CheckResult
from core.models import Actor
from core.rules.roles import Role
from core.web.display.values import label
from core.web.pages import PageRequest, page

PER_PAGE = 50
# The value of `result` for each count of a tier.
RESULTS = {**{result.value: result.value for result in CheckResult}, "waiting": ""}


@dataclass(frozen=True)
class TierResults:
    workflow: str
    rule: str
    tier: str
    condition: str
    # One of its checks, which stands for the tier in an address.
    example: str
    right: int
    wrong: int
    unclear: int
    waiting: int

    @property
    def judged(self) -> int:
        return self.right + self.wrong

    @property
    def share_wrong(self) -> float | None:
        return self.wrong / self.judged if self.judged else None

    @property
    def share_words(self) -> str | None:
        return None if self.share_wrong is None else METRICS["wrong_automatic_effects"].format_value(self.share_wrong)


def in_period(period: MetricsQuery) -> QuerySet[SpotCheck]:
    return SpotCheck.objects.filter(
        queries.COUNTS, case__in=period.cases, drawn_at__gte=period.start, drawn_at__lt=period.end
    )


def by_tier(period: MetricsQuery) -> list[TierResults]:
    """The tiers with the most wrong effects come first."""
    tiers: dict[tuple[str, ...], dict[str, Sum]] = defaultdict(dict)
    for labels, found in sorted(period.sums("spot_checks")["spot_checks"].items()):
        tiers[labels[:-1]][labels[-1]] = found
    firsts = [Sum.of(results.values()).first_case for results in tiers.values()]
    checks = SpotCheck.objects.filter(case__number__in=firsts).order_by("pk")
    examples = {row[1:]: str(row[0]) for row in checks.values_list("pk", "case__workflow", "rule", "tier", "condition")}
    rows = []
    for (workflow, rule, tier, condition), results in tiers.items():
        counts = {name: results.get(result, Sum()).observed for name, result in RESULTS.items()}
        rows.append(TierResults(workflow, rule, tier, condition, examples[workflow, rule, tier, condition], **counts))
    return sorted(rows, key=lambda row: -row.wrong)


class CheckFilterForm(FilterForm):
    def __init__(self, asked: QueryDict, by: Actor) -> None:
        super().__init__(asked, by)
        results = [("", "Any"), *((name, label(name)) for name in RESULTS), ("unstaffed", "In nobody's inbox")]
        # Imported history is never drawn.
        self.fields["origin"].widget = forms.HiddenInput()
        self.fields["result"] = forms.ChoiceField(choices=results, required=False)
        self.fields["tier_of"] = forms.UUIDField(required=False, widget=forms.HiddenInput)


@page(Role.MANAGER)
def check_list(request: PageRequest) -> HttpResponse:
    filters = CheckFilterForm(request.GET, request.user)
    context: dict[str, Any] = {"title": "Spot checks", "filters": filters}
    if filters.is_valid():
        period, given = filters.metrics_query(), filters.cleaned_data
        checks, tiers = in_period(period), by_tier(period)
        if given["tier_of"]:
            example = context["example"] = queries.load(given["tier_of"], request.user)
            checks = checks.filter(case__workflow=example.case.workflow_id, rule=example.rule)
            checks = checks.filter(tier=example.tier, condition=example.condition)
            its_tier = example.case.workflow_id, example.rule, example.tier, example.condition
            tiers = [each for each in tiers if (each.workflow, each.rule, each.tier, each.condition) == its_tier]
        if given["result"] == "unstaffed":
            checks = queries.open_to_nobody(checks)
        elif given["result"]:
            checks = checks.filter(result=RESULTS[given["result"]])
        rows = checks.select_related("case", "attempt__revision", "reviewer").order_by("-drawn_at", "pk")
        paginator = Paginator(rows, PER_PAGE)
        if given["result"] != "unstaffed":
            paginator.count = sum(
                getattr(each, name) for each in tiers for name in RESULTS if given["result"] in ("", name)
            )
        shown = context["page"] = paginator.get_page(request.GET.get("page"))
        unstaffed = queries.open_to_nobody(SpotCheck.objects.filter(pk__in=[each.pk for each in shown]))
        context["unstaffed"] = set(unstaffed.values_list("pk", flat=True))
    return render(request, "spot_checks/list.html", context)
