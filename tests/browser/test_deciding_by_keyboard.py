import pytest
from playwright.sync_api import expect

from cases.models import Approval, Revision
from tests.support.pages import PASSWORD, accessibility_faults, console_errors, scrolls_sideways, sign_in

LAPTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 844}
PAT = ["email:pat@example.com"]
MESSAGES = [
    {"role": "user", "content": "The lamp that I ordered last week arrived with its shade in pieces."},
    {"role": "assistant", "content": "I am sorry about that. Would you like another, or your money back?"},
    {"role": "user", "content": "My money back, please."},
]
# The parts of a page that are wholly on the screen, and above its bar of answers.
IN_VIEW = """() => [...document.querySelectorAll(".desk .card[id]")].filter((card) => {
  const box = card.getBoundingClientRect();
  return box.top >= 0 && box.bottom <= document.querySelector(".decision").getBoundingClientRect().top;
}).map((card) => card.id)"""


def waiting(world, number, subjects=PAT):
    order = f"order-{number}"
    work, source = world.open(subjects=subjects), f"shop://orders/{number}"
    work.checkpoint(
        summary="The lamp arrived broken, and the customer wants a refund.",
        sources=[{"uri": source, "version": "3"}],
        findings=[{"key": "damage", "text": "The courier noted a crushed box.", "sources": [source]}],
    )
    work.record(MESSAGES, kind="messages")
    why = "Goods damaged in transit are refunded in full within 30 days."
    return work, work.propose(subject=order, arguments={"method": "card", "note": "Broken lamp"}, rationale=why)


def settled(page):
    page.wait_for_selector("html[data-settled] .decision")


@pytest.fixture
def arrive(new_page, live_server, world):
    def arrive(path, **options):
        page = new_page(**{"viewport": LAPTOP} | options)
        sign_in(page, live_server.url, "rita")
        page.goto(live_server.url + path)
        return page

    world.add_person("rita", password=PASSWORD)
    return arrive


@pytest.mark.parametrize("items", [4, pytest.param(20, marks=pytest.mark.long)])
def test_a_queue_is_decided_with_two_keys_an_item_and_the_evidence_in_view(world, arrive, items):
    world.verify(world.open(subjects=PAT).sent("accepted", subject="order-0"), True)
    for number in range(1, items + 1):
        waiting(world, number, PAT if number < 3 else [f"customer:{number}"])
    page = arrive("/inbox/")
    errors, seen = console_errors(page), set()
    page.keyboard.press("s")
    for number in range(items):
        settled(page)
        seen.add(page.url)
        assert page.locator(".decision :checked").count() == 0
        assert set(page.evaluate(IN_VIEW)) >= {"request", "customer", "policy", "claims", "conversation"}
        with page.expect_navigation():
            for key in ("d", "2") if number % 4 == 3 else ("a", "Enter"):
                page.keyboard.press(key)
    assert len(seen) == items and "/inbox/" in page.url
    assert Approval.objects.filter(by__name="rita").count() == items - items // 4
    reasons = [each.decline_reason.content for each in Revision.objects.filter(declined_by__name="rita")]
    assert reasons == [{"reason": "The evidence does not support it."}] * (items // 4)
    assert errors == []


def test_a_key_that_is_held_doubled_typed_or_switched_off_decides_nothing(world, arrive):
    work, proposal = waiting(world, 1)
    page = arrive("/inbox/")
    chosen, keys = page.locator(".decision :checked"), page.keyboard
    page.clock.install()
    page.clock.pause_at(world.later(minutes=1))
    page.goto(page.url.replace("/inbox/", f"/cases/proposals/{proposal['id']}/"))
    keys.press("a")
    keys.press("Enter")
    keys.down("a")
    page.clock.resume()
    settled(page)
    keys.down("a")
    keys.up("a")
    assert chosen.count() == 0

    for key, field in (("m", "Your comment"), ("q", "Your question")):
        keys.type(f"{key}bad\n")
        expect(page.get_by_label(field)).to_have_value("bad\n")
        keys.press("Escape")

    keys.type("da")
    assert chosen.get_attribute("value") == "decline"
    keys.type("t1 a?")
    expect(page.locator(".decision").get_by_label("Reason")).to_have_value("1 a?")
    keys.press("Escape")
    keys.press("Escape")
    assert chosen.count() == 0

    keys.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Edit arguments")
    assert accessibility_faults(page) == []
    page.get_by_label("Use keys in this browser").uncheck()
    page.reload()
    settled(page)
    keys.press("a")
    assert chosen.count() == 0
    page.get_by_role("button", name="Keyboard").click()
    page.get_by_label("Use keys in this browser").check()
    keys.press("Escape")

    keys.press("e")
    keys.press("ControlOrMeta+a")
    keys.type("voucher")
    expect(page.locator(".was:visible")).to_have_text("Proposed: card")
    assert accessibility_faults(page) == []
    assert work.outcome()["proposal"]["status"] == "pending"
    with page.expect_navigation():
        keys.press("Control+Enter")
    assert work.outcome()["proposal"]["arguments"]["method"] == "voucher"


def test_on_a_phone_the_buttons_are_in_reach_and_a_change_is_shown(world, arrive):
    work, proposal = waiting(world, 1)
    page = arrive(f"/cases/proposals/{proposal['id']}/", viewport=PHONE, color_scheme="dark")
    for answer in page.locator(".answer").all():
        expect(answer).to_be_in_viewport(ratio=1)
    page.get_by_label("Approve Exactly").check()
    record = page.get_by_role("button", name="Record the decision")
    expect(record).to_be_in_viewport(ratio=1)
    assert accessibility_faults(page) == [] and not scrolls_sideways(page)
    work.propose(amount="400.00", subject="order-1")
    record.click()
    expect(page.locator("#form-changes").get_by_text("400.00 USD")).to_be_in_viewport()
    expect(page.locator(".decision")).not_to_be_in_viewport()
    assert not Approval.objects.exists()


def test_a_live_page_loses_its_buttons_when_the_case_closes(world, arrive):
    work = world.open()
    work.approved()
    page = arrive(f"/cases/{work.id}/")
    expect(page.get_by_role("link", name="Cancel case")).to_be_visible()
    world.reviewer.post(f"{work.path}/cancel", reason="Withdrawn.")
    expect(page.get_by_role("link", name="Reopen")).to_be_visible()
    expect(page.get_by_role("link", name="Cancel case")).to_have_count(0)
