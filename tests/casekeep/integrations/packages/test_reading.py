"""A package says what happened, in words, and no more than is known."""

import html
import re

import pytest

from casekeep.integrations.packages.shapes import Package
from cases.models import Revision
from retention.models import Controller, Purpose
from tests.casekeep.integrations.graphs.graphs import chat, say, thread
from tests.casekeep.integrations.packages.customer import PAT, SAM, give_history
from tests.cases.test_manual_fallback import by_hand

UNREADABLE = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-|[{}\[\]$]|\bNone\b|\bnull\b")


def told(desk):
    return [(each["result"], each["decision"], each["amount"]) for each in desk.effects()]


def test_a_package_tells_each_case_in_words(world, ask):
    give_history(world)
    Controller.objects.create(name="Example Lighting", contact="privacy@example.com")
    Purpose.objects.create(name="customer_support", legal_basis="contract", recipients=["Our courier"])
    desk = ask().release()
    assert told(desk) == [
        ("done", "approved_by_person", "129.00"),
        ("done", "approved_by_rule", "6.50"),
        ("unconfirmed", "approved_by_person", "58.00"),
        ("unconfirmed", "not_recorded", None),
    ]
    text = html.unescape(desk.text())
    assert not UNREADABLE.search(text)
    in_order = [
        *("Example Lighting", "arrived broken", "Refund: order 1042", "129.00", "staff approved it", "cracked shade"),
        *("Refunded in full", "Store credit", "No person reviewed", "Not confirmed.", "do not know whether"),
        *("An earlier conversation", "Cancel order", "Legal basis", "Our courier", "Anthropic", "Payments"),
        *("Search index", "2 years after its case closes", "shop.example.com", "privacy@example.com"),
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text)
    package = Package.model_validate(desk.data())
    assert [turn.side for turn in package.cases[0].conversation] == ["user", "aside", "aside", "assistant"]


def test_a_thread_reads_as_its_conversation_and_keeps_to_what_staff_chose(world, ask, saver):
    graph, config = chat(saver), thread(casekeep_subjects=[PAT])
    for number in range(6):
        say(graph, f"Question {number}: has Sam Okafor got my parcel?", config)
    say(chat(saver), "Another person's question.", thread("other", casekeep_subjects=[SAM]))
    desk = ask()
    desk.black_out("Sam Okafor")
    desk.release()
    say(graph, "Said after the release.", config)
    [case] = desk.data()["cases"]
    assert [turn["content"] for turn in case["conversation"]] == [
        f"{start}Question {number}: has [blacked out] got my parcel?"
        for number in range(6)
        for start in ("", "You said: ")
    ]
    assert not UNREADABLE.search(html.unescape(desk.text()))
    assert not re.search("Okafor|Another person's q|after the release", desk.files())
    desk.leave_out(*(each["id"] for each in desk.data()["records"] if "Question 2" in str(each)))
    assert "Question 2" not in desk.files()


@pytest.mark.parametrize("approvals", [0, 1])
def test_an_observed_effect_is_never_shown_as_approved(world, ask, approvals):
    world.policy(mode="observe", default={"approvals": approvals})
    case = world.open(subjects=[PAT])
    world.verify(case.dispatch(case.propose()), True)
    desk = ask().release()
    assert told(desk) == [("done", "not_approved", "40.00")]
    assert "without approval" in desk.text()


def test_only_a_verified_effect_is_done(world, ask):
    case = world.open("silent", "accepted", "rejected", "abandoned", "refused", "waiting", "manual", subjects=[PAT])
    case.sent(None, "silent", subject="1")
    case.sent("accepted", "accepted", subject="2")
    case.sent("rejected", "rejected", subject="3")
    world.resolve(case.sent("no_response", "abandoned", subject="4"), "abandoned")
    world.refuse(case.propose("refused", subject="5"))
    case.propose("waiting", subject="6")
    by_hand(world, case, outcome="manual", subject="7")
    world.wait(minutes=10)
    *effects, manual = ask().release().effects()
    assert [(each["result"], each["decision"]) for each in effects] == [
        ("unconfirmed", "approved_by_person"),
        ("unconfirmed", "approved_by_person"),
        ("failed", "approved_by_person"),
        ("unconfirmed", "approved_by_person"),
        ("not_done", "refused_by_person"),
        ("waiting", "not_approved"),
    ]
    assert "do not know" in effects[0]["explanation"]
    assert manual["decision"] == "not_approved" and "by hand" in manual["explanation"]


def test_another_persons_case_gives_only_the_record_that_is_about_the_requester(world, ask):
    case = world.open(objective="Sam's own trouble.", subjects=[SAM])
    note = case.record("Pat is the emergency contact.", subjects=[PAT])
    case.checkpoint(
        summary="Sam's own trouble is worse.", records=[note["id"]], sources=[{"uri": "clinic://7", "version": "1"}]
    )
    attempt = case.sent(subject="insulin", amount="777.00", destination="pharmacy")
    case.report(attempt, "accepted", receipt={"item": "insulin"})
    desk = ask()
    assert "From someone else's case" in html.unescape(desk.client.get(f"{desk.url}records/").text)
    package = desk.release().data()
    assert (package["cases"], package["processing"]["recipients"]["destinations"]) == ([], [])
    assert {each["kind"] for each in package["records"] if each["withheld"]} == {"checkpoint", "proposal", "receipt"}
    assert "emergency contact" in desk.text()
    assert not re.search(r"own trouble|insulin|777\.00|(?i:pharmacy)", desk.files())


def test_a_shared_case_tells_only_the_effects_that_name_the_requester_alone(world, ask):
    case = world.open("pats", "sams", "both", "unclear", subjects=[PAT, SAM])
    case.propose("pats", subject="1", amount="1.00", arguments={"to": "Pat@example.com"})
    case.propose("sams", subject=SAM, amount="2.00")
    case.propose("both", subject=PAT, amount="3.00", arguments={"cc": "sam@example.com"})
    case.propose("unclear", subject="whose order", amount="4.00")
    case.record("Has a debt.", subjects=[SAM])
    case.record("Owes it to pat@example.com.", subjects=[SAM])
    desk = ask().release()
    assert [each["amount"] for each in desk.effects()] == ["1.00"]
    assert "also be about someone else" in desk.text() and "Owes it" in desk.text()
    assert not re.search("whose order|Has a debt", desk.files())


def test_a_case_with_subjects_only_on_its_records_tells_each_person_their_own_part(world, ask):
    case, account = world.open("pats", "sams", "both", "tagged", objective="The neighbours' quarrel."), "account:A-7731"
    said = [
        case.record({"role": "user", "content": text}, kind="message", subjects=[subject])["id"]
        for subject, text in ((account, "My lamp broke."), (SAM, "I dropped it."))
    ]
    case.checkpoint(summary="One of them is clumsy.", records=said, sources=[{"uri": "shop://7", "version": "1"}])
    case.propose("pats", subject="1", amount="1.00", arguments={"to": "Pat@example.com"})
    case.propose("sams", subject="the dropper's order", amount="2.00")
    case.propose("both", subject=PAT, amount="3.00", arguments={"cc": "sam@example.com"})
    case.propose("tagged", subject="4", amount="4.00", subjects=[account])
    desk = ask(subjects=[account]).release()
    [story] = desk.data()["cases"]
    assert [turn["content"] for turn in story["conversation"]] == ["My lamp broke."]
    assert [each["amount"] for each in story["effects"]] == ["1.00", "4.00"]
    assert not re.search("quarrel|dropped|clumsy|dropper", desk.files())


def test_what_is_left_out_or_came_later_is_not_told(world, ask):
    case = world.open("refund", "later", subjects=[PAT])
    case.sent("accepted", amount="777.00")
    message = case.record({"role": "user", "content": "As first written."}, kind="message")
    desk = ask()
    desk.leave_out(Revision.objects.get().record_id)
    desk.release()
    case.propose("later", subject="2", amount="888.00")
    world.reviewer.post(f"/records/{message['id']}/correct", content="Unchecked.", reason="Wrong.")
    assert "As first written" in desk.text()
    assert not re.search(r"777\.00|888\.00|Unchecked", desk.files())


def test_a_portability_package_leaves_out_what_agents_concluded(world, ask):
    case = world.open(subjects=[PAT])
    said = case.record({"role": "user", "content": "Send it to Sam Okafor."}, kind="message")
    case.record("Seems likely to complain.", kind="summary", parents=[said["id"]])
    desk = ask("portability")
    desk.black_out("Sam Okafor")
    files = desk.release().files()
    assert "Send it to [blacked out]." in files and "to take elsewhere" in files
    assert not re.search("Okafor|likely to complain", files)


def test_a_package_is_read_a_batch_at_a_time_and_an_erasure_reaches_the_rest(world, ask, monkeypatch):
    monkeypatch.setattr("retention.queries.packages.BATCH", 1)
    for objective in ("The first matter.", "The second matter."):
        world.open(objective=objective, subjects=[PAT])
    desk = ask().release()
    pieces = iter(desk.client.get(f"{desk.url}package.html").streaming_content)
    next(piece for piece in pieces if b"The first matter" in piece)
    world.request("erasure", PAT)
    rest = b"".join(pieces)
    assert b"End of the package" in rest and b"matter." not in rest
