"""Every page's route, and a value for each parameter. A new kind of parameter needs one in `things`."""

import re

import pytest
from django.urls import URLResolver, get_resolver

from tests.support.auditing import draw

SECRET = "canary7"
PUBLIC_PAGES = ("healthz", "readyz", "metricsz", "accounts/", "admin/login/", "admin/logout/", "api/v1/", "mcp")
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")


@pytest.fixture
def things(world):
    """A value for each parameter, in a case whose every piece of content holds `SECRET`."""
    outcomes = [{"key": key, "description": SECRET} for key in ("sent", "refund", "refused")]
    case = world.open(objective=SECRET, outcomes=outcomes, conversation=SECRET)
    attempt = case.sent("no_response", "sent", subject=SECRET)
    refusal = world.refuse(case.propose("refused", action="email", subject=SECRET), reason=SECRET)
    for text in ("one", "two"):
        case.checkpoint(summary=SECRET, findings=[{"key": SECRET, "text": f"{SECRET} {text}"}])
    sample = draw(world)
    return {
        "case_id": case.id,
        "sample_id": sample.pk,
        "audit_id": sample.audits.get(case=case.id).pk,
        "proposal_id": case.propose(subject=f"{SECRET} too")["id"],
        "attempt_id": attempt["id"],
        "conflict_id": case.read()["conflicts"][0]["id"],
        "refusal_id": refusal["id"],
        "record_id": case.record(SECRET)["id"],
        "freeze_id": world.admin.post("/freezes", reason="Maintenance.", destination="payments")["id"],
        "hold_id": world.privacy.post("/holds", reason=SECRET, case=case.id)["id"],
        "request_id": world.privacy.post("/privacy-requests", kind="access", subject=SECRET)["id"],
        "class_id": world.privacy.get("/retention-classes")["results"][0]["id"],
        "handoff_id": world.add_person().post("/handoffs", cases=[case.id], to="reviewer", note=SECRET)["handoffs"][0][
            "id"
        ],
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
