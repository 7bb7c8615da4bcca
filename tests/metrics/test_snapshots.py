import pytest

from casekeep.metrics import snapshots
from casekeep.metrics.models import Snapshot
from core.models import Actor


@pytest.fixture
def look(world, client, monkeypatch):
    """Opens the dashboard of an installation in which one case counts as many."""
    monkeypatch.setattr(snapshots, "MANY_CASES", 1)
    world.open().checkpoint(usage={"cost": "0.25", "input_tokens": 7})

    def look(by=world.manager, **query):
        client.force_login(by.actor)
        return client.get("/metrics/", query).context

    return look


def cases(shown):
    return next(panel.whole.of for panel in shown["panels"] if panel.metric.key == "abandoned_cases")


def test_kept_figures_are_those_that_were_counted_and_say_when(world, look):
    attempt = world.open().sent("no_response")
    world.wait(minutes=3)
    world.verify(attempt, True)
    counted, kept = look(), look()
    assert not counted["counted_at"] and kept["counted_at"]
    assert (kept["panels"], kept["usage"]) == (counted["panels"], counted["usage"])


def test_figures_catch_up_by_the_job_or_on_request_or_by_growing_old(world, look, client):
    def one_behind():
        shown = cases(look())
        world.open()
        assert cases(look()) == shown
        return shown + 1

    expected = one_behind()
    world.wait(minutes=11)
    world.run("metrics")
    assert look()["counted_at"] and cases(look()) == expected
    expected = one_behind()
    assert cases(client.post("/metrics/", follow=True).context) == expected
    expected = one_behind()
    assert world.manager.get("/metrics")["metrics"]["abandoned_cases"]["of"] == expected
    world.wait(minutes=16)
    assert cases(look()) == expected


def test_figures_are_shared_only_for_the_same_cases_filters_and_zone(world, look, client):
    world.open(workflow="notes")
    assert cases(look()) == 2
    assert look(world.add_person(roles=["manager"]))["counted_at"]
    assert cases(look(world.add_person(roles=["manager"], workflows=["notes"]))) == cases(look(workflow="notes")) == 1
    client.cookies["timezone"] = "Asia/Tokyo"
    assert not look()["counted_at"]


def test_the_job_moves_the_usual_period_on_and_drops_what_is_no_longer_wanted(world, look):
    narrowed = world.add_person(roles=["manager"], workflows=["refunds"])
    look(), look(narrowed), look(**{"from": "2001-01-01"})
    Actor.objects.filter(pk=narrowed.actor.pk).update(workflows=[])
    world.wait(days=2)
    world.run("metrics")
    assert Snapshot.objects.count() == 1
    assert look()["counted_at"]
    world.wait(days=5)
    world.run("metrics")
    assert not Snapshot.objects.exists()
