import re
import stat

import pytest
from django.core.management import CommandError, call_command
from django.utils.html import strip_tags

from cases.models import Attempt
from cases.queries import packet
from tests.cases.test_handoff_pages import desk_of
from tests.cases.test_manual_fallback import by_hand

DONE = {"result": "accepted", "evidence": "Refunded in the bank's console."}
ARGUMENTS = {"note": " Two\r\nlines\0 ", "items": [{"count": 2, "rate": 0.5}], "notify": True, "code": "7", "x": None}


def download(desk):
    reply = desk.client.get("/outages/packet/")
    assert reply.streaming and reply["Content-Disposition"].startswith("attachment")
    return reply.getvalue().decode()


def parts(html):
    """What one case's sheet forbids, and what it approves."""
    return map(strip_tags, re.search(r"Do NOT do(.*?)<h3>Approved(.*?)<h3>", html, re.S).groups())


def test_a_sheet_leads_with_all_that_must_not_be_done(world, desk):
    case = world.open("done", "lost", "flying", "refused", "failed", "ready", "pending", "email")
    case.checkpoint(prohibited_actions=["deploy"])
    world.verify(case.sent("accepted", "done", subject="order-done"), True)
    case.approved("ready", subject="order-ready")
    case.sent("rejected", "failed", subject="order-failed")
    case.propose("pending", subject="order-pending")
    world.refuse(case.propose("refused", subject="order-refused"))
    case.sent(None, "flying", subject="order-flying")
    case.sent("no_response", "lost", subject="order-lost")
    forbidden, approved = parts(download(desk))
    assert re.findall(r"([A-Z][a-z ]+): “\w+”, refund of 40.00.USD for order-(\w+)", forbidden) == [
        ("Already done", "done"),
        ("Being sent", "flying"),
        ("May have happened", "lost"),
        ("Refused", "refused"),
    ]
    assert "Prohibited: deploy" in forbidden
    assert not re.search("order-(done|lost|flying|refused|pending)", approved)


def test_an_approval_is_shown_with_its_end_and_only_while_the_gate_would_honour_it(world, desk):
    case = world.open()
    case.approved(arguments={"note": "Broken lamp"})
    _, approved = parts(download(desk))
    assert re.search(r"order-1.*Approved by reviewer, until \d+ \w+ \d{4}.*Broken lamp", approved, re.S)
    other = world.open()
    other.sent("no_response")
    forbidden, approved = parts(download(desk))
    assert "Repeats another send" in forbidden and "Nothing is cleared" in approved


def test_the_packet_stands_alone_and_holds_only_the_open_cases_that_its_reader_may_read(world, monkeypatch):
    monkeypatch.setattr(packet, "BATCH", 1)
    world.open(objective="<script>alert(1)</script>")
    world.open(objective="Hidden payroll.", workflow="payroll")
    world.reviewer.post(f"{world.open(objective='Long over.').path}/cancel", reason="Withdrawn.")
    world.open(objective="The last one.")
    desk = desk_of(world.add_person(workflows=["refunds"]))
    desk.client.cookies["timezone"] = "Asia/Tokyo"
    html = download(desk)
    assert "&lt;script&gt;" in html and "The last one." in html and "2 open cases" in html
    assert not re.search(r"Hidden payroll|Long over|<script|href=|src=|url\(", html)
    assert re.search(r"Destroy it, and every printout, by [^<]* JST", html)
    assert "2 open cases" in desk.read("outages")


def test_the_command_replaces_a_packet_only_with_a_whole_one(world, tmp_path, monkeypatch):
    world.open()
    file, name = tmp_path / "packet.html", world.reviewer.actor.name
    call_command("outage_packet", str(file), reader=name)
    whole = file.read_text()
    assert "1 open case." in whole and stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(CommandError, match="cannot read cases"):
        call_command("outage_packet", str(file), reader=world.admin.actor.name)
    with pytest.raises(CommandError, match="Cannot write"):
        call_command("outage_packet", str(tmp_path / "missing" / "packet.html"), reader=name)
    monkeypatch.setattr(packet, "recover", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        call_command("outage_packet", str(file), reader=name)
    assert (list(tmp_path.iterdir()), file.read_text()) == ([file], whole)


def test_the_form_left_alone_records_exactly_what_was_approved_and_only_once(world, desk):
    case = world.open()
    proposal = case.approved(arguments=ARGUMENTS)
    shown = desk.client.get(f"/cases/{case.id}/done-by-hand/", follow=True)
    other_tab = desk.open("record-manual-effect", case.id, "refund")
    assert "it is not flagged" in desk.send(shown, **DONE).text
    again = desk.send(other_tab, **DONE)
    assert "only if it was done twice" in again.text
    attempt = Attempt.objects.get()
    assert attempt.revision.number == 1
    assert case.dispatch(proposal, 409).blockers == {"effect_unverified"}
    for page in (desk.read("case", case.id), desk.read("reconcile", attempt.pk), desk.read("workbench")):
        assert "Done by hand" in page and "Not authorised" not in page
    assert "it may repeat another send" in desk.send(again).text


def test_what_was_done_differently_is_recorded_as_done_and_flagged(world, desk):
    case = world.open()
    case.approved(arguments={"count": 2, "code": "7"})
    shown = desk.open("record-manual-effect", case.id, "refund")
    case.propose(arguments={"other": "Proposed while the form was open."})
    stale = desk.send(shown, **DONE, argument_0="3", argument_1="8")
    assert "it lacked a person&#x27;s approval" in desk.send(stale).text
    assert case.outcome()["proposal"]["arguments"] == {"count": 3, "code": "8"}
    for page in (desk.read("case", case.id), desk.read("reconcile", Attempt.objects.get().pk), desk.read("workbench")):
        assert "Not authorised" in page


def test_a_mistake_in_the_form_is_named_and_nothing_typed_is_lost(world, desk):
    case = world.open("refund", "email")
    assert "Which outcome" in desk.read("manual-effects", case.id)
    typed = {"action": "email", "subject": "pat", "destination": "mail", **DONE}
    reply = desk.do("record-manual-effect", case.id, "email", **typed, done_at="2999-01-01T00:00")
    assert list(reply.context["form"].errors) == ["done_at"] and "Refunded in the bank" in reply.text
    assert "You recorded “email”" in desk.send(reply, done_at="").text


def test_flagged_effects_reach_the_inbox_until_a_second_person_looks_into_them(world, desk):
    case, colleague = world.open(), desk_of(world.add_person())
    case.sent("no_response")
    attempt = by_hand(world, case, amount="45.00")
    assert all(title in colleague.read("inbox") for title in ("Unapproved effects", "Possible duplicates"))
    assert "another reviewer must" in desk.do("check-unapproved", attempt["id"], reason="Mine.").text
    colleague.do("check-unapproved", attempt["id"], reason="The manager agreed by phone.")
    assert "Unapproved effects" not in colleague.read("inbox")
    assert "The manager agreed by phone." in desk.read("case-timeline", case.id)
    assert Attempt.objects.get(manual=True).unapproved
