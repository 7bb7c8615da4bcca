from playwright.sync_api import expect

from tests.support.pages import PASSWORD, PHONE, accessibility_faults, console_errors, scrolls_sideways, sign_in


def test_the_inbox_updates_by_itself_and_keeps_the_focus(live_server, world, page):
    world.add_person("me", password=PASSWORD)
    world.open().propose()
    errors = console_errors(page)
    sign_in(page, live_server.url, "me")
    review = page.get_by_role("link", name="Review", exact=True)
    review.focus()

    world.open().sent("no_response", subject="order-2")

    expect(page.get_by_role("link", name="Reconcile")).to_be_visible()
    expect(review).to_be_focused()
    assert accessibility_faults(page) == []
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    assert errors == []


def test_a_search_leads_to_a_case_and_its_conversation(live_server, world, page):
    world.add_person("me", roles=["manager"], password=PASSWORD)
    world.open(objective="Refund the lamp.", conversation="Chat 7").checkpoint(summary="The courier lost it.")
    world.open(objective="Send a new shade.", conversation="Chat 7")
    sign_in(page, live_server.url, "me")
    page.get_by_role("link", name="Cases", exact=True).click()

    page.get_by_role("searchbox").fill("courier")
    page.keyboard.press("Enter")
    page.wait_for_url("**q=courier**")
    expect(page.get_by_role("rowheader")).to_contain_text("Refund the lamp.")
    assert accessibility_faults(page) == []

    page.get_by_role("link", name="Chat 7").click()
    expect(page.get_by_role("rowheader")).to_have_count(2)


def test_the_api_reference_makes_a_call_with_nothing_from_elsewhere(live_server, world, page):
    world.open()
    errors, asked = console_errors(page), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{live_server.url}/api/v1/docs")

    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(world.agent.token)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".btn-done").click()
    page.locator('.opblock-tag[data-tag="Cases"]').click()
    page.locator('.opblock-get [data-path="/api/v1/cases"]').click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute", exact=True).click()

    expect(page.locator(".live-responses-table")).to_contain_text("Refund a broken lamp.")
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
    assert errors == []
