"""What was open at the time of a backup, for the administrator who lifts its freeze. None of it is content."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import Prefetch, Q

from cases.models import Attempt, Case, Freeze, Outcome
from cases.rules.vocabulary import UNSETTLED, OutcomeStatus
from core.web.pages import PageRequest

PER_PAGE = 50


def open_work(request: PageRequest, freeze: Freeze) -> dict[str, Any]:
    """What has been settled or closed since the restore stays listed, with its status now."""
    unsettled = Q(status__in=UNSETTLED) | Q(settled_at__gte=freeze.at)
    attempts = Attempt.objects.filter(unsettled, dispatched_at__lt=freeze.at, imported=False)
    was_open = Q(ended_at=None) | Q(ended_at__gte=freeze.at) | Q(pk__in=attempts.values("case"))
    cases = Case.objects.filter(was_open, opened_at__lt=freeze.at)
    visible = cases.filter(workflow__in=request.user.workflows) if request.user.workflows else cases
    proposed = Outcome.objects.filter(status=OutcomeStatus.OPEN, proposal__isnull=False)
    listed = visible.order_by("number").prefetch_related(
        Prefetch("attempts", attempts.select_related("revision").order_by("dispatched_at"), to_attr="in_doubt"),
        Prefetch("outcomes", proposed.select_related("proposal__current"), to_attr="proposed"),
    )
    page = Paginator(listed, PER_PAGE).get_page(request.GET.get("page"))
    count = cases.count()
    return {"page": page, "cases": count, "attempts": attempts.count(), "hidden": count - page.paginator.count}
