from playwright.sync_api import expect

from cases.models import Refusal
from core.actions.tokens import authenticate
from tests.browser.test_admin_journeys import check, press
from tests.support.pages import PASSWORD, sign_in


def click_twice(page, name):
    """The server carries out the first click, and the browser never sees its answer."""
    sent = []

    def lose_the_first(route):
        if route.request.method == "POST" and not sent:
            sent.append(route.fetch(max_redirects=0))
            route.fulfill(status=204)
        else:
            route.continue_()

    page.route(page.url, lose_the_first)
    with page.expect_response(lambda response: response.status == 204):
        page.get_by_role("button", name=name).click(no_wait_after=True)
    press(page, name)


def test_a_second_tab_is_told_what_changed_and_a_double_click_acts_once(page, live_server, world):
    proposal, agent = world.open().propose(), world.agent.actor
    world.add_person("both", roles=["reviewer", "admin"], password=PASSWORD)
    sign_in(page, live_server.url, "both")
    other_tab = page.context.new_page()
    for tab in (page, other_tab):
        tab.goto(f"{live_server.url}/cases/proposals/{proposal['id']}/")
    other_tab.get_by_label("Approve Exactly").check()
    press(other_tab, "Record the decision")
    page.get_by_label("Refuse Blocks").check()
    page.get_by_label("Reason").fill("Not owed.")
    press(page, "Record the decision")
    expect(page.get_by_text("Proposal approved by both")).to_be_in_viewport()
    expect(page.get_by_label("Reason")).to_have_value("Not owed.")
    check(page)
    page.get_by_role("button", name="Record the decision").dblclick(delay=20)
    expect(page.get_by_text("You refused “refund”.")).to_have_count(1)
    assert Refusal.objects.count() == 1
    page.go_back()
    expect(page.get_by_text("A refusal is in force.")).to_be_visible()

    page.goto(f"{live_server.url}/admin/core/actor/{agent.pk}/issue/")
    click_twice(page, "Issue a token")
    assert authenticate(page.locator("#secret").inner_text()) == agent
    assert agent.tokens.count() == 2
    check(page)
