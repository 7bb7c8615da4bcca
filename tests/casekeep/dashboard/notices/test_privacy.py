"""Privacy staff hear of what would otherwise wait unseen."""

from django.urls import reverse

from core.db import clock
from core.models import Webhook
from retention.models import JournalCheck
from retention.queries.copies import FAILURES_BEFORE_WARNING
from tests.support.mail import staff

STUCK, FAILED = "Outside copies need a person", "The journal does not verify"


def first_page(client, person):
    client.force_login(person.actor)
    return client.get("/", follow=True).text


def correct_a_copy(world):
    note = world.open().record()
    world.agent.post(f"/records/{note['id']}/copies", holder="vectors")
    world.privacy.post(f"/records/{note['id']}/correct", content="York.", reason="Wrong.")


def test_a_request_from_intake_is_told_once_and_names_nobody(world, told):
    staff(world, "desk", roles=["privacy"])
    staff(world, "limited", roles=["privacy"], workflows=["refunds"])
    form = world.add_agent(roles=["intake"])
    opened = form.post("/privacy-requests", kind="erasure", subject="customer:canary7", reference="canary7")
    [(name, mail)] = told().items()
    assert name == "desk" and reverse("privacy-request", args=[opened["id"]]) in mail and "canary7" not in mail
    assert told() == {}


def test_a_holder_that_only_a_person_can_tell_is_raised_each_time_it_falls_behind(world, told, client):
    desk = staff(world, "desk", roles=["privacy"])
    for _ in range(2):
        correct_a_copy(world)
        assert "vectors" in told()["desk"] and STUCK in first_page(client, desk)
        correct_a_copy(world)
        assert told() == {}
        desk.post("/holders/vectors/confirm", reason="Deleted by hand.")
        assert STUCK not in first_page(client, desk)


def test_a_failing_holder_is_raised_once_retries_have_not_helped(world, client):
    world.admin.put("/holders/vectors", url="https://vectors.example.com/")
    correct_a_copy(world)
    for failures, raised in ((FAILURES_BEFORE_WARNING - 1, False), (FAILURES_BEFORE_WARNING, True)):
        Webhook.objects.update(failures=failures)
        assert (STUCK in first_page(client, world.admin)) == raised


def test_a_failed_check_of_the_journal_is_raised_until_one_passes(world, told, client):
    desk, now = staff(world, "desk", roles=["privacy"]), clock.now()
    check = {"by": desk.actor, "started_at": now, "finished_at": now, "expected": 1}
    JournalCheck.objects.create(fault_count=1, **check)
    assert FAILED in told()["desk"] and told() == {}
    assert [FAILED in first_page(client, each) for each in (desk, world.admin, world.reviewer)] == [True, True, False]
    JournalCheck.objects.create(**check)
    assert FAILED not in first_page(client, desk)
