"""Disposition review: the records whose period has ended, and one decision on many of them."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core import clock
from core.pages import PageRequest, page, posted, submit
from core.rules.roles import Role
from retention.actions import reviews
from retention.display.wording import counted, moment
from retention.forms.reviews import ReviewForm
from retention.models import Record
from retention.queries import obstacles
from retention.queries.access import Reader
from retention.queries.forecasts import Forecast
from retention.queries.requests import require_desk
from retention.rules.reviews import Review, ReviewDecision

PER_PAGE = 100


@page(Role.PRIVACY)
def review(request: PageRequest) -> HttpResponse:
    require_desk(request.user)
    form = ReviewForm(posted(request))
    by = request.user
    seen = submit(form, lambda: reviews.preview(asked=form.review(), by=by))
    if seen and form.confirmed() and (done := submit(form, lambda: reviews.decide(asked=form.review(), by=by))):
        messages.success(request, _receipt(form.review(), done.value))
        return redirect(request.get_full_path())

    now, code = clock.now(), request.GET.get("class", "").replace("\x00", "")
    due = obstacles.due_for_review(now)
    ids = (
        (due.filter(retention_class__code=code) if code else due).order_by("due_at", "pk").values_list("pk", flat=True)
    )
    listed = Paginator(ids, PER_PAGE).get_page(request.GET.get("page"))
    rows = Record.objects.filter(pk__in=list(listed)).annotate(obstacle=obstacles.obstacle(now, routine=True))
    readings = list(Reader(request.user, now).read_all(rows.order_by("due_at", "pk")).values())
    context = {
        "title": "Disposition review",
        "form": form,
        "effect": seen.value if seen and not form.errors else None,
        "chosen": request.POST.getlist("records"),
        "code": code,
        "classes": due.values_list("retention_class").annotate(Count("pk")).order_by("retention_class"),
        "page": listed,
        "readings": readings,
    }
    return render(request, "retention/classes/review.html", context)


def _receipt(asked: Review, effect: Forecast) -> str:
    records = counted(effect.records, "record")
    if asked.decision == ReviewDecision.EXTEND and asked.until:
        return f"You extended {records} until {moment(asked.until)}."
    done = f"moved {records} to “{asked.retention_class}”"
    if asked.decision == ReviewDecision.DESTROY:
        done = f"chose to destroy {records}"
    destroyed = f" The expiry job will destroy {counted(effect.destroyed, 'record')}." if effect.destroyed else ""
    held = f" A hold or another obstacle keeps {effect.held:,} for now." if effect.held else ""
    return f"You {done}.{destroyed}{held}"
