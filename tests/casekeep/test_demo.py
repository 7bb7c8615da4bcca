import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from casekeep.dashboard.metrics.alerts.checking import check_one
from casekeep.dashboard.metrics.models import Alert
from casekeep.dashboard.metrics.now.queries import Now
from casekeep.demo import cast, seeding
from cases.actions import todos
from cases.models import Case, SpotCheck
from core import journal
from core.actions.actors import named
from core.db import clock
from core.models import Actor, Event
from retention.models import PrivacyRequest
from tests.support.world import Caller


def seed():
    call_command("seed_demo", stdout=(said := StringIO()))
    return said.getvalue()


def test_the_demo_tells_its_stories_once_and_lets_every_role_in(db, client):
    said = seed()

    agent = Caller(None, re.search(r"CASEKEEP_TOKEN=(\S+)", said)[1])
    records = [agent.get(f"/cases/{case.pk}") for case in Case.objects.all()]
    assert {code for record in records for code in record.blockers} >= {
        "effect_unknown",
        "conflict_open",
        "approval_expired",
        "approval_pending",
        "refused",
    }
    [incident] = [record for record in records if record["reference"] == "incident-209"]
    assert (incident["owner"], incident["summary"]["standing"]) == ("reviewer", "overruled")
    assert [outcome["next"] for outcome in incident["outcomes"]] == ["done", "done", "propose"]
    [capped] = [each for each in records if each["workflow"] == "goodwill" and each["status"] == "open"]
    assert "cap" in capped["blockers"][0]["message"]
    assert sorted(SpotCheck.objects.values_list("result", flat=True)) == ["", "", "right", "right", "wrong"]
    # Two stories with the same reference would share a case.
    assert not Event.objects.filter(type="case.subjects_added").exists()
    assert Case.objects.filter(status="closed").count() == 14 + 22 + 20 + 3
    assert sorted(PrivacyRequest.objects.values_list("kind", "status")) == [
        ("access", "open"),
        ("access", "open"),
        ("erasure", "open"),
        ("erasure", "partial"),
        ("objection", "open"),
    ]
    assert Case.objects.filter(next_review_at__lt=clock.now()).exists()
    assert not Event.objects.filter(at__gt=clock.now()).exists()
    assert list(journal.faults()) == []

    # No job has run, so the alert must bring the inbox up to date before it counts.
    check_one()
    assert Alert.objects.get().firing_since
    todos.catch_up_fully(seconds=60)
    now = Now(named("manager"))
    assert set(now.awaiting_approval) == {"EUR", "USD"}
    assert all(now.backlog.counts(kind)["waiting"] for kind in ("unknown_effect", "conflict", "question"))
    assert all(now.backlog.counts("approval").values())
    client.force_login(named("manager"))
    money = client.get(reverse("money")).text
    assert all(name in money for name in (cast.BILLING, cast.SMALL_MODEL, cast.OTHER_MODEL, "USD", "Credit note"))
    client.logout()

    assert "This is a demo" in client.get("/accounts/login/").text
    for account in cast.PEOPLE:
        assert account.name in said
        assert client.login(username=account.name, password=cast.PASSWORD)
        assert "With made-up data" in client.get("/", follow=True).text

    assert "as you left them" in seed()
    assert Case.objects.count() == len(records)


def test_a_story_that_is_new_is_added_to_an_older_demo(db, monkeypatch):
    stories = seeding.STORIES
    monkeypatch.setattr(seeding, "STORIES", stories[:1])
    seed()
    monkeypatch.setattr(seeding, "STORIES", stories[:2])
    seed()
    assert Case.objects.count() == 2


def test_the_demo_refuses_an_installation_that_is_in_use(world, client):
    world.add_person("somebody")
    with pytest.raises(CommandError, match="set CASEKEEP_HOME to a new folder"):
        seed()
    assert Actor.objects.count() == 1
    assert cast.PASSWORD not in client.get("/accounts/login/").text
