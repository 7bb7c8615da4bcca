import re
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from casekeep.demo import cast, seeding
from cases.models import Case
from core import clock, journal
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
    assert Case.objects.filter(status="closed").count() == 7 + 19
    assert sorted(PrivacyRequest.objects.values_list("kind", "status")) == [
        ("access", "open"),
        ("erasure", "open"),
        ("erasure", "partial"),
    ]
    assert Case.objects.filter(next_review_at__lt=clock.now()).exists()
    assert not Event.objects.filter(at__gt=clock.now()).exists()
    assert list(journal.faults()) == []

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
