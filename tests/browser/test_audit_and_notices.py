from playwright.sync_api import expect

from tests.support.pages import PASSWORD, PHONE, accessibility_faults, person, scrolls_sideways, sign_in


def test_a_case_is_sampled_and_audited_and_notices_are_chosen(world, live_server, page, tmp_path):
    def check(name):
        page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        size = page.viewport_size
        page.set_viewport_size(PHONE)
        page.emulate_media(color_scheme="dark")
        assert not scrolls_sideways(page)
        assert accessibility_faults(page) == []
        page.screenshot(path=tmp_path / f"{name}-phone.png", full_page=True)
        page.set_viewport_size(size)
        page.emulate_media(color_scheme="light")

    world.open().record({"card": "4242 4242 4242 4242"})
    person("lead", "manager", "reviewer")
    sign_in(page, live_server.url, "lead")
    page.get_by_role("link", name="Audits", exact=True).click()
    page.get_by_role("link", name="Sample cases").click()
    page.get_by_role("button", name="Draw the sample").click()
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="Audit", exact=True).click()
    page.get_by_role("button", name="Start the audit").click()
    expect(page.get_by_text("Card number")).to_be_visible()
    check("form")
    for box in page.get_by_role("textbox").all():
        box.fill("It is in the record.")
    for choice in [*page.get_by_label("Yes, from the record").all(), *page.get_by_label("No", exact=True).all()]:
        choice.check()
    page.get_by_role("group", name="Excess personal data").get_by_label("Yes", exact=True).check()
    page.context.clear_cookies(name="sessionid")
    page.get_by_role("button", name="Finish the audit").click()
    page.get_by_label("Name").fill("lead")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("textbox").first).to_have_value("It is in the record.")
    page.get_by_role("button", name="Finish the audit").click()
    assert not [key for key in page.evaluate("Object.keys(sessionStorage)") if key.startswith("audit")]
    check("result")
    page.get_by_role("link", name="Sample", exact=True).click()
    expect(page.get_by_role("cell", name="Rebuilt in full")).to_contain_text("Excess personal data")
    check("sample")

    page.get_by_role("link", name="Notices").click()
    approvals = page.get_by_role("group", name="By email").get_by_label("A request needs approval")
    approvals.uncheck()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Your choices are saved")).to_be_visible()
    expect(approvals).not_to_be_checked()
    check("notices")
