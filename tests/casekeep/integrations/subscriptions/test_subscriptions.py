import pytest
from django.urls import reverse
from standardwebhooks.webhooks import Webhook

from casekeep.integrations.subscriptions import following
from casekeep.integrations.subscriptions.models import Subscription
from core.models import Message
from core.rules import jsontext
from tests.casekeep.integrations.feed.test_feed import note, open_transaction

commits = pytest.mark.django_db(transaction=True)


def delivered(world, receiver):
    world.run("inbox", "propagation")
    heard, receiver.heard = receiver.heard, []
    return heard


def types(world, receiver):
    return [each.body["type"] for each in delivered(world, receiver)]


@commits
def test_later_events_that_match_are_posted_signed_and_without_content(world, stub):
    receiver, everything, mark = stub((204, b"")), stub((204, b"")), "canary7"
    world.open(by=world.reviewer, resume=False)
    world.run("inbox")
    secret = world.admin.put("/subscriptions/waker", url=receiver.url, types=["case.ready"], workflows=["Refunds"])
    world.admin.put("/subscriptions/all", url=everything.url)
    world.open(by=world.reviewer, resume=False, workflow="other")
    case = world.open(objective=mark, reference=mark)
    proposal = case.propose(subject=mark, arguments={mark: mark})
    case.leased("pause")
    world.approve(proposal)
    [heard] = delivered(world, receiver)
    message = Webhook(secret["secret"]).verify(jsontext.dumps(heard.body), dict(heard.headers))
    said = {"case": case.id, "workflow": "refunds", "number": len(case.events()), "reasons": ["proposal.approved"]}
    assert (message["type"], message["data"]) == ("case.ready", said | {"about": None})
    bodies = [each.body for each in everything.heard]
    assert sorted(each["type"] for each in bodies if each["data"]["case"] == case.id) == sorted(case.events())
    assert mark not in str(bodies) and delivered(world, receiver) == []


@commits
def test_a_late_commit_is_posted_and_a_restore_is_announced(world, stub):
    receiver, slow, quick = stub((204, b"")), world.open(), world.open()
    world.admin.put("/subscriptions/waker", url=receiver.url)
    world.run("inbox")
    with open_transaction() as late:
        late(note, slow, "late")
        note(quick, "first")
        world.run("propagation")
    assert types(world, receiver) == ["first", "late"]
    subscription = Subscription.objects.get()
    subscription.position[0][1] = "another journal's"
    subscription.save()
    assert types(world, receiver) == ["subscription.reset"]


@commits
def test_a_dead_receiver_has_a_bounded_backlog_and_then_misses_nothing(world, stub, monkeypatch, client):
    monkeypatch.setattr(following, "MAX_WAITING", 3)
    receiver, case = stub((503, b"")), world.open()
    world.admin.put("/subscriptions/waker", url=receiver.url)
    for number in range(8):
        note(case, f"event.{number}")
    delivered(world, receiver)
    health = world.admin.get("/subscriptions/waker")["health"]
    assert (health["status"], health["waiting"], Message.objects.count()) == ("failing", 3, 3)
    client.force_login(world.admin.actor)
    assert "It answered 503" in client.get(reverse("admin:subscriptions_subscription_change", args=["waker"])).text
    receiver.answer = 204, b""
    client.post(reverse("admin:subscriptions_subscription_test", args=["waker"]))
    assert sorted(types(world, receiver)) == [*(f"event.{number}" for number in range(8)), "subscription.test"]
    assert world.admin.get("/subscriptions")["results"][0]["health"]["status"] == "working"
    receiver.answer = 410, b""
    note(case, "last")
    delivered(world, receiver)
    assert world.admin.call("DELETE", "/subscriptions/waker").expect(200)["health"]["status"] == "stopped"
    assert not Message.objects.exists() and world.admin.call("DELETE", "/subscriptions/waker").code == 404


def test_settings_are_checked_and_the_address_is_never_shown(world, stub):
    url = f"{stub().url}/token123"
    assert "case.ready" in str(world.admin.put("/subscriptions/a", 400, url=url, types=["case.redy"])["errors"])
    assert "url" in world.admin.put("/subscriptions/a", 400, url="nowhere")["errors"]
    first, second = (world.admin.put("/subscriptions/a", url=url)["secret"] for _ in range(2))
    shown = str(world.admin.get("/subscriptions"))
    assert first != second and second not in shown and "token123" not in shown


def test_an_administrator_of_one_workflow_reaches_no_other(world, stub):
    url, limited = stub().url, world.add_person(roles=["admin"], workflows=["refunds"])
    world.admin.put("/subscriptions/all", url=url)
    for workflows in (None, ["refunds", "other"]):
        assert "workflows" in limited.put("/subscriptions/own", 400, url=url, workflows=workflows)["errors"]
    limited.put("/subscriptions/all", 403, url=url, workflows=["refunds"])
    assert limited.call("DELETE", "/subscriptions/all").code == 404
    limited.put("/subscriptions/own", url=url, workflows=["refunds"])
    assert [each["name"] for each in limited.get("/subscriptions")["results"]] == ["own"]


def test_an_administrator_adds_edits_and_removes_one_on_its_pages(world, stub, client):
    client.force_login(world.admin.actor)
    url, pages = stub().url, "/admin/subscriptions/subscription"
    assert (
        "such as case.ready" in client.post(f"{pages}/new/subscription/", {"name": "a", "url": url, "types": "x"}).text
    )
    assert "whsec_" in client.post(f"{pages}/new/subscription/", {"name": "a", "url": url}).text
    assert "whsec_" in client.post(f"{pages}/a/settings/", {"url": url, "types": "case.closed"}).text
    assert "case.closed" in client.get(f"{pages}/").text
    assert "is removed" in client.post(f"{pages}/a/remove/", follow=True).text
    assert not Subscription.objects.exists()
