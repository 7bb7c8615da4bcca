"""A request's clocks, its draft replies, and the webhook that announces its end."""

import json
from datetime import datetime, timedelta

import pytest
from django.urls import reverse
from standardwebhooks.webhooks import Webhook

from casekeep.dashboard.notices.models import Notice
from core.rules import jsontext
from retention.rules import deadlines, replies
from retention.rules.replies import ReplyKind
from tests.support.counting import queries_for

PAT = "email:pat@example.com"


def opened(world, kind="access", **more):
    return f"/privacy-requests/{world.privacy.post('/privacy-requests', kind=kind, subject=PAT, **more)['id']}"


def drafts(world, path):
    return {each["kind"]: each["text"] for each in world.privacy.get(f"{path}/drafts")["drafts"]}


@pytest.mark.parametrize(
    ("received", "ten", "fifteen"),
    [("01", "15", "22"), ("05", "19", "26"), ("06", "19", "26"), ("07", "19", "26")],
    ids=["Monday", "Friday", "Saturday", "Sunday"],
)
def test_the_ccpa_counts_business_days_on_the_local_calendar(received, ten, fifteen):
    received, ten, fifteen = (datetime.fromisoformat(f"2027-03-{day}T22:00-08:00") for day in (received, ten, fifteen))
    for kind in ("access", "erasure", "rectification", "portability"):
        assert deadlines.acknowledge_by("ccpa", kind, received_at=received) == ten
        assert deadlines.acknowledge_by("gdpr", kind, received_at=received) is None
    for kind in ("restriction", "objection"):
        assert deadlines.due_at("ccpa", kind, received_at=received) == fifteen
        assert deadlines.acknowledge_by("ccpa", kind, received_at=received) is None
        assert deadlines.due_at("gdpr", kind, received_at=received) == received.replace(month=4)


def test_a_ccpa_objection_cannot_be_extended(world):
    path = opened(world, "objection", regime="ccpa")
    assert world.privacy.post(f"{path}/extend", 409, reason="Busy.")["code"] == "not_extendable"


def test_staff_are_reminded_to_confirm_receipt_until_they_have(world, client, settings):
    settings.EMAIL_HOST = "localhost"
    client.force_login(world.add_person(roles=["privacy"], email="officer@example.com").actor)
    later = opened(world, received_at=world.later(days=-1))
    owed, confirmed = opened(world, regime="ccpa"), opened(world, regime="ccpa")
    assert not world.privacy.post(f"{confirmed}/acknowledge")["receipt_owed"]
    listed = client.get(reverse("privacy-requests")).context["rows"]
    assert [f"/privacy-requests/{each.id}" for each in listed] == [owed, later, confirmed]
    for days, count in ((0, 0), (11, 1), (0, 1), (4, 2)):
        world.wait(days=days)
        world.run("notices")
        assert Notice.objects.count() == count
    assert {each.path for each in Notice.objects.all()} == {reverse("request-replies", args=[listed[0].id])}


def test_each_step_has_its_draft_with_the_recorded_reason(world):
    path = opened(world, reference="T-{due}", received_at=world.later(days=-1))
    assert list(drafts(world, path)) == ["receipt"] and "Our reference is T-{due}." in drafts(world, path)["receipt"]
    due = datetime.fromisoformat(world.privacy.post(f"{path}/extend", reason="Many records.")["due_at"])
    assert f"by {due.day} {due:%B %Y}. This is why:\n\nMany records." in drafts(world, path)["extension"]
    world.privacy.post(f"{path}/reject", reason="Not theirs.")
    assert list(drafts(world, path)) == ["refusal"] and "Not theirs." in drafts(world, path)["refusal"]


def test_an_erasures_draft_and_certificate_say_what_is_kept_and_when_backups_are_gone(world, settings):
    settings.BACKUP_DAYS = 35
    hold = world.privacy.post("/holds", reason="Suspected fraud.", case=world.open(subjects=[PAT]).id)
    path = world.request("erasure", PAT)
    world.run("propagation")
    text = drafts(world, path)["completion"]
    assert "needed for a legal claim" in text and "fraud" not in text and "have erased" not in text
    assert world.privacy.get(f"{path}/certificate")["backups_gone_at"] is None
    world.wait(days=10)
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    world.run("propagation")
    issued = world.privacy.get(f"{path}/certificate")
    gone, finished = (datetime.fromisoformat(issued[name]) for name in ("backups_gone_at", "finished_at"))
    assert gone - finished == timedelta(days=35)
    text = drafts(world, path)["completion"]
    assert "We have erased" in text and f"deleted by {gone.day} {gone:%B %Y}." in text
    settings.BACKUP_DAYS = None
    assert "deleted in their turn" in drafts(world, path)["completion"]


@pytest.mark.parametrize(
    "text", ["{reason}", "{due.__class__}", "{{ due }}", "{% now 'Y' %}", "{due", "{}", "x" * 10_001]
)
def test_a_template_takes_only_its_own_placeholders(text):
    with pytest.raises(ValueError, match=r"placeholder|at most"):
        replies.check_template(ReplyKind.RECEIPT, text)


def test_a_template_is_edited_shown_as_text_and_reset(world, client):
    client.force_login(world.privacy.actor)
    path, edit = opened(world, reference="<b>7</b>"), reverse("edit-receipt-reply")
    page = reverse("request-replies", args=[path.rsplit("/", 1)[1]])
    refused = client.post(edit, {"text": "Dear {name}"}).text
    assert "no placeholder {name}" in refused and "Dear {name}" in refused
    before = [queries_for(client, each) for each in (page, reverse("request-settings"))]
    client.post(edit, {"text": "<i>Thanks</i>\r\n\r\n{reference}, under the {law}"})
    assert drafts(world, path) == {"receipt": "<i>Thanks</i>\n\n<b>7</b>, under the GDPR"}
    assert "&lt;i&gt;Thanks" in client.get(page).text
    assert [queries_for(client, each) for each in (page, reverse("request-settings"))] == before
    client.post(edit, {"text": ""})
    assert drafts(world, path)["receipt"].startswith("Hello,")
    assert all(replies.check_template(kind, text) for kind, text in replies.DEFAULTS.items())


def test_the_webhook_announces_each_finished_request_signed_and_with_no_content(world, stub, client):
    receiver = stub((204, b""))
    secret = world.privacy.put("/privacy-webhook", url=receiver.url)["secret"]
    hold = world.privacy.post("/holds", reason="A claim.", case=world.open(subjects=[PAT]).id)
    rejected = world.privacy.post(f"{opened(world, reference='T-1')}/reject", reason="Not theirs.")
    erasure = world.request("erasure", PAT).rsplit("/", 1)[1]
    world.run("propagation")
    assert len(receiver.heard) == 1
    world.privacy.post(f"/holds/{hold['id']}/release", reason="Settled.")
    world.run("propagation")
    checked = [Webhook(secret).verify(jsontext.dumps(each.body), dict(each.headers)) for each in receiver.heard]
    assert [(each["type"], each["data"]) for each in checked] == [
        ("request.finished", {"request": rejected["id"], "kind": "access", "status": "rejected"}),
        ("request.finished", {"request": erasure, "kind": "erasure", "status": "done"}),
    ]
    assert "pat@" not in json.dumps(checked)
    client.force_login(world.privacy.actor)
    client.post(reverse("remove-completion-webhook"))
    world.request("access", PAT)
    world.run("propagation")
    assert len(receiver.heard) == 2


def test_a_draft_does_not_say_that_nothing_was_found_while_a_mention_is_left(world):
    world.open().record("A complaint came from pat@example.com.")
    world.run("discovery")
    path = world.request("erasure", PAT)
    world.run("propagation")
    text = drafts(world, path)["completion"]
    assert "have not acted on those" in text and "found no" not in text
