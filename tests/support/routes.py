"""Every page's route, and a value for each parameter. A new kind of parameter needs one in `things`."""

import re
from datetime import time, timedelta
from uuid import uuid4

import pytest
from django.urls import URLResolver, get_resolver

from casekeep.dashboard.inbox.models import SavedView
from casekeep.dashboard.team import actions as team
from cases.actions.absences import add_absence
from cases.models import Source, SpotCheck
from core.db import clock
from tests.support.auditing import draw

SECRET = "canary7"
PUBLIC_PAGES = ("healthz", "readyz", "metricsz", "accounts/", "admin/login/", "admin/logout/", "api/v1", "mcp")
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


@pytest.fixture
def things(world):
    return make_things(world)


def make_things(world, *, sampled=None):
    """A value for each parameter, in a case whose every piece of content holds `SECRET`. `sampled` is a workflow."""
    outcomes = [{"key": key, "description": SECRET} for key in ("sent", "refund", "refused")]
    case = world.open(objective=SECRET, outcomes=outcomes, conversation=SECRET, target=SECRET)
    world.add_agent(roles=["source"]).post("/sources", uri=SECRET, version=SECRET)
    attempt = case.sent("no_response", "sent", subject=SECRET)
    refusal = world.refuse(case.propose("refused", action="email", subject=SECRET), reason=SECRET)
    for text in ("one", "two"):
        case.checkpoint(summary=SECRET, findings=[{"key": SECRET, "text": f"{SECRET} {text}"}])
    world.reviewer.post(f"{case.path}/comments", text=SECRET)
    sample = draw(world, workflow=sampled)
    check = SpotCheck.objects.create(case_id=case.id, attempt_id=attempt["id"], drawn_at=sample.drawn_at, rule="refund")
    proposal, away, manager = case.propose(subject=f"{SECRET} too"), world.add_person().actor, world.manager.actor
    hours = team.set_hours(name="Office", zone="UTC", weekdays=[1], opens=time(9), closes=time(17), by=manager)
    level = team.set_level(
        kind="spot-checks", within=timedelta(hours=4), warn_before=timedelta(hours=1), hours=hours, by=manager
    )
    return {
        "case_id": case.id,
        "source_id": Source.objects.get().pk,
        "sample_id": sample.pk,
        "audit_id": sample.audits.get(case=case.id).pk,
        "check_id": check.pk,
        "proposal_id": proposal["id"],
        "item_id": proposal["id"],
        "view_id": SavedView.objects.create(person=world.reviewer.actor, name="Large").pk,
        "absence_id": add_absence(person=away, ends_at=clock.now() + timedelta(days=1), by=away).pk,
        "level_id": level.pk,
        "hours_id": hours.pk,
        "attempt_id": attempt["id"],
        "conflict_id": case.read()["conflicts"][0]["id"],
        "refusal_id": refusal["id"],
        "wait_id": case.leased("waits", description=SECRET, until=world.later(days=1), outcome="refused")["id"],
        "question_id": case.leased("questions", text=SECRET, choices=[SECRET])["id"],
        "record_id": case.record(SECRET)["id"],
        "freeze_id": world.admin.post("/freezes", reason="Maintenance.", destination="payments")["id"],
        "hold_id": world.privacy.post("/holds", reason=SECRET, case=case.id)["id"],
        "request_id": world.privacy.post("/privacy-requests", kind="access", subject=SECRET)["id"],
        "class_id": world.privacy.get("/retention-classes")["results"][0]["id"],
        "handoff_id": world.add_person().post("/handoffs", cases=[case.id], to="reviewer", note=SECRET)["handoffs"][0][
            "id"
        ],
        "blackout_id": uuid4(),
        "number": 1,
        "key": "refund",
        "name": "refunds",
    }


def fill(route, things):
    return "/" + PARAMETER.sub(lambda parameter: str(things[parameter[1]]), route)


def pages(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        route = prefix + str(pattern.pattern)
        if isinstance(pattern, URLResolver):
            yield from pages(pattern.url_patterns, route)
        # The admin's routes for one row are tested with its rows.
        elif not route.startswith(PUBLIC_PAGES) and not (route.startswith("admin/") and "<" in route):
            yield route
