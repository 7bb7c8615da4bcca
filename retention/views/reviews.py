"""Disposition review: the records whose period has ended, and one decision on many of them."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpResponse
from django.shortcuts import redirect, render

from core.db import clock
from core.web.display.quantities import counted
from core.web.pages import PageRequest, posted
from retention.actions import reviews
from retention.actions.classes import lock_classes
from retention.display.wording import loss_words, moment
from retention.forms.previews import preview_or_submit
from retention.forms.reviews import ReviewForm
from retention.models import Record
from retention.queries import obstacles
from retention.queries.access import Reader
from retention.queries.forecasts import Forecast
from retention.rules.inputs import Review, ReviewDecision
from retention.views.desk import desk_form, paged

PER_PAGE = 100


@desk_form(lock=lock_classes)
def review(request: PageRequest) -> HttpResponse:
    form = ReviewForm(posted(request))
    by = request.user
    effect, done = preview_or_submit(
        request,
        form,
        lambda: reviews.preview(asked=form.review(), by=by),
        lambda: reviews.decide(asked=form.review(), by=by),
    )
    if done:
        messages.success(request, _receipt(form.review(), done.value))
        return redirect(request.get_full_path())

    now, code = clock.now(), request.GET.get("class", "").replace("\x00", "")
    due = obstacles.due_for_review(now)
    in_class = due.filter(retention_class__code=code) if code else due
    ids = in_class.order_by("due_at", "pk").values_list("pk", flat=True)
    counts = dict(due.order_by().values_list("retention_class").annotate(Count("pk")))
    listed = paged(request, ids, PER_PAGE)
    rows = Record.objects.filter(pk__in=list(listed)).annotate(obstacle=obstacles.obstacle(now, routine=True))
    readings = list(Reader(request.user, now).read_all(rows.order_by("due_at", "pk")).values())
    context = {
        "title": "Disposition review",
        "form": form,
        "effect": effect,
        "chosen": request.POST.getlist("records"),
        "code": code,
        "classes": sorted(({code: 0} | counts if code else counts).items()),
        "total": sum(counts.values()),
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
    return f"You {done}. {loss_words(effect)}".strip()
