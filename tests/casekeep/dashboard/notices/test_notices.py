import re

from standardwebhooks.webhooks import Webhook

from casekeep.dashboard.notices.models import Notice
from core.models import Actor, Message
from core.rules import jsontext
from tests.support.mail import SITE, staff


def test_an_approval_is_mailed_once_to_those_who_can_give_it_with_a_link_and_no_content(world, told):
    world.policy(actions={"refund": {"approvals": 2}})
    first, _, operator = staff(world, "first"), staff(world, "second"), staff(world, "operator")
    staff(world, "outsider", workflows=["other"])
    staff(world, "boss", roles=["manager"])
    case = world.open(objective="canary7", by=world.add_agent(operator=operator.actor))
    proposal = case.propose(subject="canary7")

    sent = told()

    assert sent.keys() == {"first", "second"}
    assert f"{SITE}/cases/proposals/{proposal['id']}/" in sent["first"]
    assert "canary7" not in sent["first"] and "40.00" not in sent["first"]
    world.approve(proposal, by=first)
    assert told() == {}
    case.propose(subject="canary7", amount="30.00")
    assert told().keys() == {"first", "second"}


def test_old_notices_are_forgotten_and_what_still_waits_is_told_again(world, told):
    staff(world, "reviewer-1")
    waiting, ended = world.open(), world.open()
    proposal = waiting.propose()
    ended.propose(subject="order-2")
    told()
    world.reviewer.post(f"{ended.path}/cancel", reason="Not wanted.")
    world.wait(days=91)
    assert proposal["id"] in told()["reviewer-1"]
    assert Notice.objects.count() == 1


def test_an_effect_is_mailed_when_it_needs_a_person_and_again_when_it_is_disputed(world, told):
    attempt = world.open().sent("accepted")
    staff(world, "first")
    assert told() == {}
    world.wait(hours=2)
    assert attempt["id"] in told()["first"]
    assert told() == {}
    assert world.verify(attempt, True, observed={"amount": "99.00"})["status"] == "disputed"
    assert "overdue or disputed" in told()["first"]


def test_a_conflict_and_an_overdue_review_are_mailed_once_to_the_owner(world, told):
    staff(world, "owner"), staff(world, "other")
    case = world.open(owner="owner")
    case.checkpoint(conflicts=["canary7"], next_review_at=world.later(minutes=1))
    sent = told()
    assert (
        sent.keys() == {"owner"} and "A conflict needs a decision" in sent["owner"] and "canary7" not in sent["owner"]
    )
    world.wait(minutes=2)
    sent = told()
    assert sent.keys() == {"owner"} and "A review is overdue" in sent["owner"]
    assert told() == {}


def test_a_handoff_goes_to_its_receiver_and_its_escalation_to_every_reviewer(world, told):
    owner, _ = staff(world, "owner"), staff(world, "next")
    owner.post("/handoffs", cases=[world.open(owner="owner").id], to="next")
    sent = told()
    assert sent.keys() == {"next"} and "A handoff is offered" in sent["next"]

    world.wait(days=2)
    world.run("escalation")
    sent = told()
    assert sent.keys() == {"owner", "next"} and "escalated" in sent["owner"] and "handoff" not in sent["next"]


def test_a_privacy_request_is_mailed_to_the_desk_before_and_after_its_date(world, told):
    staff(world, "desk", roles=["privacy"])
    staff(world, "limited", roles=["privacy", "reviewer"], workflows=["refunds"])
    world.privacy.post("/privacy-requests", kind="access", subject="customer:1")
    assert told() == {}
    for days in (26, 10):
        world.wait(days=days)
        assert told().keys() == {"desk"}
        assert told() == {}


def test_a_failing_mail_server_loses_nothing_and_the_page_says_so(world, mail, told, client):
    client.force_login(staff(world, "first").actor)
    staff(world, "leaver")
    proposals = [world.open().propose(subject=f"order-{number}") for number in range(2)]
    mail.stop()
    assert told() == {}
    mail.start()
    assert "did not answer. Nothing is lost: 2 notices wait" in client.get("/notices/").text

    mail.refusal = "451 Try later"
    world.wait(minutes=1)
    assert told() == {}
    assert "refused the message" in client.get("/notices/").text

    mail.refusal = None
    Actor.objects.filter(name="leaver").update(is_active=False)
    world.wait(minutes=2)
    sent = told()
    assert sent.keys() == {"first"} and all(proposal["id"] in sent["first"] for proposal in proposals)
    assert "Last sent" in client.get("/notices/").text


def test_with_no_mail_server_nothing_is_attempted_and_the_page_says_so(world, client, mailoutbox):
    client.force_login(staff(world, "first").actor)
    world.open().propose()
    world.run("notices")
    page = client.post("/notices/test/", follow=True).text
    assert "No mail server is set up" in page and "nowhere to send" in page
    assert not Notice.objects.exists() and not mailoutbox


def test_a_person_gets_what_they_chose_and_a_test_is_sent_by_the_job(world, mail, told, client):
    client.force_login(staff(world, "first").actor)
    client.post("/notices/", {"email": ["handoff"]})
    world.open().propose()
    assert told() == {}
    client.post("/notices/test/")
    assert mail.letters == []
    assert "This is a test" in told()["first"]


def test_a_webhook_gets_signed_text_after_a_failure_and_its_messages_are_purged(world, client, stub):
    chat = stub((500, {}))
    client.force_login(world.reviewer.actor)
    assert "starts with http" in client.post("/notices/webhook/", {"url": "chat"}).text
    secret = re.search(r"whsec_[^<]+", client.post("/notices/webhook/", {"url": chat.url}).text)[0]
    proposal = world.open().propose(subject="canary7")
    world.run("notices", "propagation")
    assert "The last try failed. " in client.get("/notices/").text
    world.reviewer.actor.roles = ["reviewer", "admin"]
    world.reviewer.actor.save(update_fields=["roles"])
    assert "The last try failed: 500" in client.get("/notices/").text

    chat.answer = (200, {})
    world.wait(minutes=1)
    world.run("notices", "propagation")

    failed, taken = chat.heard
    assert failed.headers["webhook-id"] == taken.headers["webhook-id"]
    body = Webhook(secret).verify(jsontext.dumps(taken.body), dict(taken.headers))
    assert body["type"] == "notice.approval" and proposal["id"] in body["text"] and "canary7" not in str(body)
    client.post("/notices/test/")
    for days, left in ((29, 2), (2, 1)):
        world.wait(days=days)
        world.run("notices")
        assert Message.objects.count() == left
    client.post("/notices/webhook/remove/")
    assert not Message.objects.exists()


def test_webhooks_can_be_kept_to_listed_hosts(world, client, settings):
    settings.WEBHOOK_HOSTS = [".chat.example.com"]
    client.force_login(world.reviewer.actor)
    for url in ("http://intranet.example.com/", "https://chat.example.com.example.org/"):
        assert "Give an address at .chat.example.com" in client.post("/notices/webhook/", {"url": url}).text
    assert "whsec_" in client.post("/notices/webhook/", {"url": "https://hooks.chat.example.com/a"}).text
