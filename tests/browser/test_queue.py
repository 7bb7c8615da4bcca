from playwright.sync_api import expect

from cases.models import Approval
from tests.support.pages import PASSWORD, accessibility_faults, console_errors, sign_in


def test_rows_are_selected_and_approved_together_by_key(live_server, world, page):
    world.add_person("me", password=PASSWORD)
    for amount in ("10.00", "20.00", "30.00"):
        world.open().propose(subject=amount, amount=amount)
    errors = console_errors(page)
    sign_in(page, live_server.url, "me")
    page.goto(f"{live_server.url}/inbox/?order=amount")

    for key in "jxjjx":
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Decide 2 selected")).to_be_enabled()
    assert accessibility_faults(page) == []
    page.keyboard.press("d")
    expect(page.locator(".stat-value").first).to_contain_text("40.00")
    page.wait_for_selector("html[data-settled]")
    page.keyboard.press("a")
    page.keyboard.press("Enter")

    page.wait_for_url("**/inbox/?order=amount")
    assert sorted(Approval.objects.values_list("revision__amount", flat=True)) == [10, 30]
    assert errors == []
