from playwright.sync_api import expect

from cases.models import Workflow
from core.actions.tokens import authenticate
from core.models import Token
from tests.support.pages import PHONE, accessibility_faults, console_errors, person, scrolls_sideways, sign_in


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, *names):
    for name in names:
        page.get_by_role("link", name=name, exact=True).first.click()


def check(page):
    """In whichever scheme the page has, at desktop and phone widths."""
    size = page.viewport_size
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    page.set_viewport_size(size)


def test_an_administrator_adds_an_agent_and_copies_its_token_once(new_page, live_server):
    person("administrator", "admin")
    page = new_page(color_scheme="dark", permissions=["clipboard-read", "clipboard-write"])
    errors = console_errors(page)
    sign_in(page, live_server.url, "administrator", "a wrong password")
    expect(page.get_by_role("alert")).to_contain_text("do not match")
    check(page)
    sign_in(page, live_server.url, "administrator")
    follow(page, "People and agents")
    check(page)
    follow(page, "Add an agent")
    page.get_by_label("Name").fill("refund-agent")
    page.get_by_label("Operator").select_option(label="administrator")
    check(page)
    press(page, "Add an agent")
    follow(page, "Issue a token")
    press(page, "Issue a token")
    check(page)
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    secret = page.evaluate("navigator.clipboard.readText()")
    assert authenticate(secret).name == "refund-agent"

    page.reload()
    assert secret not in page.content()
    assert Token.objects.count() == 1
    press(page, "Sign out")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert errors == []


def test_an_administrator_writes_a_policy_row_by_row(page, live_server):
    person("administrator", "admin")
    errors = console_errors(page)
    sign_in(page, live_server.url, "administrator")
    follow(page, "Workflows", "Add a workflow")
    page.get_by_label("Name", exact=True).fill("refunds")
    page.get_by_label("Action", exact=True).fill("refund")
    page.get_by_label("Limit for one effect").first.fill("500")
    refund = page.get_by_role("group", name="A new action").first
    refund.get_by_text("Tiers, such as").click()
    tiers = refund.get_by_role("group", name="New tier")
    tiers.get_by_label("Approval").select_option("0")
    tiers.get_by_label("Up to").fill("50")
    tiers.get_by_label("Currency").fill("EUR")
    refund.get_by_role("button", name="Add a tier").click()
    tiers.last.get_by_label("Approval").select_option("2")
    tiers.last.get_by_label("Only when").select_option("arguments")
    tiers.last.get_by_label("Named").fill("reason")
    tiers.last.get_by_label("Value").fill("fraud")
    press(page, "Add an action")
    page.keyboard.type("look_up")
    added = page.get_by_role("group", name="A new action").last
    added.get_by_label("Kind").select_option("read")
    added.get_by_text("Tiers, such as").click()
    added.get_by_role("button", name="Add a tier").click()
    added.get_by_role("group", name="New tier").last.get_by_label("Approval").select_option("0")
    page.get_by_label("From the state").fill("new")
    page.get_by_label("To any of these").fill("working\ndone")
    press(page, "Add a workflow")

    expect(page.get_by_label("Currency").first).to_have_accessible_description(
        "A limit needs both an amount and a currency."
    )
    check(page)
    page.get_by_label("Currency").first.fill("eur")
    press(page, "Add a workflow")

    expect(page.get_by_role("row", name="refund Automatic up to 50.00 EUR")).to_contain_text("500.00 EUR")
    check(page)
    policy = Workflow.objects.get().policy
    assert policy.actions["look_up"].kind == "read"
    assert [tier.approvals for tier in policy.actions["look_up"].tiers] == [0]
    assert policy.actions["refund"].tiers[1].when == 'arguments.reason == "fraud"'
    assert policy.transitions == {"new": ["working", "done"]}
    assert errors == []
