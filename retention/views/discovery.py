"""Discovery: how well each workflow and agent tags, the identifiers that they missed, and tagging those in bulk."""

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import urlencode

from core.db import clock
from core.models import Actor, Heartbeat
from core.web.binding import digest, shows
from core.web.display.quantities import counted
from core.web.pages import PageRequest
from retention.actions import tagging
from retention.forms.discovery import IGNORE, TAG, TAG_ALL, MentionDecision, MentionFilters
from retention.models import Mention, Record
from retention.queries import coverage, lineage
from retention.queries.access import Reader
from retention.views.desk import desk_form, desk_page, lock_holds, paged

# For one press of the button. The receipt says how many are left.
MAX_IDENTIFIERS, MAX_MENTIONS = 200, 5000


@desk_page
def overview(request: PageRequest) -> HttpResponse:
    report = coverage.report(clock.now())
    context = {
        "title": "Discovery",
        "total": report.total,
        "tables": [("Workflow", "workflow", report.workflows), ("Agent or person", "agent", report.agents)],
        "ran_at": Heartbeat.objects.filter(job="discovery").values_list("ran_at", flat=True).first(),
    }
    return render(request, "retention/discovery/coverage.html", context)


@desk_page
def identifiers(request: PageRequest) -> HttpResponse:
    form, now = MentionFilters(request.GET), clock.now()
    mentions = form.mentions(now)
    listed = paged(request, coverage.most_mentioned(mentions))
    context = {
        "title": "Untagged identifiers",
        "form": form,
        "filters": _filters(form),
        "page": listed,
        **_table(mentions, [key for key, _ in listed], Reader(request.user, now)),
    }
    return render(request, "retention/discovery/identifiers.html", context)


@desk_form(lock=lock_holds)
def decide(request: PageRequest) -> HttpResponse:
    form, now = MentionDecision(request.POST if request.method == "POST" else request.GET), clock.now()
    mentions, decision = form.mentions(now), form.cleaned_data.get("decision")
    if decision == TAG_ALL:
        mentions = coverage.taggable(mentions)
    else:
        ticked = Mention.objects.filter(pk__in=form.cleaned_data.get("like", []))
        mentions = mentions.filter(key__in=ticked.values("key"))
    keys = [key for key, _ in coverage.most_mentioned(mentions)[:MAX_IDENTIFIERS]]
    is_tagging, chosen = decision in (TAG, TAG_ALL), mentions.filter(key__any=keys)
    if is_tagging:
        rows = dict(coverage.taggable(chosen).order_by("pk").values_list("pk", "record")[:MAX_MENTIONS])
    else:
        rows = dict(coverage.samples(chosen).values_list("pk", "record"))
    records = list(set(rows.values()))
    state = {"Identifiers": len(keys), "Mentions": len(rows), "Which mentions": digest(sorted(rows))}
    shown, back = shows(request, state), f"{reverse('untagged-identifiers')}?{urlencode(_filters(form))}"

    def act() -> str:
        ids, by = list(rows), request.user
        return _tag(ids, mentions, by) if is_tagging else _ignore(ids, decision == IGNORE, by)

    if request.method == "POST" and rows and (done := shown.submit(form, act)):
        messages.success(request, done.value)
        return redirect(back)
    reached = lineage.kin(records=records) if is_tagging else Record.objects.none()
    context = {
        "title": "Tag records" if is_tagging else "Ignore identifiers" if decision == IGNORE else "Stop ignoring",
        "form": form,
        "back": back,
        "decision": TAG if is_tagging else decision,
        **_table(chosen, keys, Reader(request.user, now)),
        "records": len(records),
        "derived": reached.filter(destroyed_at=None).exclude(pk__any=records).count(),
    }
    return render(request, "retention/discovery/decide.html", context)


def _tag(ids: list[int], asked: QuerySet[Mention], by: Actor) -> str:
    tagged = tagging.tag_mentions(mentions=ids, by=by)
    receipt = f"You tagged {counted(tagged.records, 'record')} with {counted(tagged.identifiers, 'identifier')}."
    left = coverage.taggable(asked).count()
    return f"{receipt} Repeat this for the {counted(left, 'mention')} still untagged." if left else receipt


def _ignore(ids: list[int], ignored: bool, by: Actor) -> str:
    count = counted(tagging.set_ignored(mentions=ids, ignored=ignored, by=by), "identifier")
    return f"You chose to ignore {count}." if ignored else f"You stopped ignoring {count}."


def _table(mentions: QuerySet[Mention], keys: list[str], reader: Reader) -> dict[str, object]:
    lines = coverage.describe(mentions, keys, reader)
    return {"lines": lines, "folders": {line.record.folder_id for line in lines}}


def _filters(form: MentionFilters) -> dict[str, str]:
    return {name: form.data[name] for name in MentionFilters.base_fields if form.cleaned_data.get(name)}
