from playwright.sync_api import expect

from tests.support.pages import PASSWORD, PHONE, accessibility_faults, console_errors, scrolls_sideways, sign_in

PAT = "email:pat@example.com"


def test_an_erasure_waits_for_a_hold_and_finishes_once_it_is_released(live_server, world, page):
    world.add_person("me", roles=["privacy"], password=PASSWORD)
    held = world.open(subjects=[PAT])
    world.open(subjects=[PAT, "phone:+12025550143"]).record("Prefers mornings.")
    mention = world.open().record("A complaint came from pat@example.com about the courier.")
    errors = console_errors(page)
    sign_in(page, live_server.url, "me")

    def follow(name):
        page.get_by_role("link", name=name, exact=True).first.click()

    def press(name):
        page.get_by_role("button", name=name).click()

    follow("Holds")
    follow("Place a hold")
    page.get_by_label("Case").fill(f"{live_server.url}{held.path}/")
    page.get_by_label("Reason").fill("The bank disputes the charge.")
    press("See what it covers")
    expect(page.get_by_text("It covers 2 records in 1 case")).to_be_visible()
    press("Place the hold")

    follow("Requests")
    follow("New request")
    page.get_by_label("Erasure").check()
    page.get_by_label("Subject").fill(PAT)
    press("Open the request")
    follow("Record the identity check")
    page.get_by_label("How you checked").fill("They answered from their own address.")
    press("Record the identity check")
    follow("Decide whose they are")
    page.get_by_label("Theirs: the request covers it too").check()
    press("Save these decisions")
    page.get_by_label("A complaint came from").check()
    assert accessibility_faults(page) == []
    press("Review and carry out")
    expect(page.get_by_text("2 records, and 1 paper of requests or holds about them. A hold covers")).to_be_visible()
    press("Erase their records")
    expect(page.get_by_text("this page follows it")).to_be_visible()

    world.run("propagation")
    expect(page.get_by_text("part of the work has to wait")).to_be_visible()
    world.privacy.get(f"/records/{mention['id']}", 410)
    request = page.url
    follow("See the hold")
    expect(page.get_by_text("3 records will be destroyed at once")).to_be_visible()
    page.get_by_label("Reason").fill("The bank has ruled.")
    press("Release the hold")
    expect(page.get_by_text("The hold is released.")).to_be_visible()

    world.run("propagation")
    page.goto(request)
    expect(page.get_by_text("Their records are erased.")).to_be_visible()
    follow("Certificate")
    expect(page.get_by_text("Note: 2, Outcome: 2, Task: 2")).to_be_visible()
    assert "pat@" not in page.content()
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)
    assert errors == []


def test_leaving_a_package_with_unsaved_ticks_asks_first(live_server, world, page):
    world.add_person("me", roles=["privacy"], password=PASSWORD)
    world.open(subjects=[PAT]).record("Prefers mornings.")
    request, asked = world.privacy.post("/privacy-requests", kind="access", subject=PAT), []
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
    sign_in(page, live_server.url, "me")
    page.goto(f"{live_server.url}/privacy/requests/{request['id']}/records/")
    page.get_by_label("Leave out of the package").first.check()
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Back to the request").dispatch_event("click")
    page.get_by_role("button", name="Save this page's choices").click()
    expect(page.get_by_text("Your choice of what to leave out is saved.")).to_be_visible()
    page.get_by_role("link", name="Back to the request").click()
    assert asked == ["beforeunload"]
