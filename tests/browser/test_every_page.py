"""Every page that opens: no serious fault of accessibility in light or dark, and no sideways scroll on a phone."""

from pathlib import Path

import axe_playwright_python
import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.contrib import admin
from django.test import RequestFactory

from core.rules.roles import OF_PEOPLE
from core.signin.adapters import ResetKeys
from tests.support.pages import PASSWORD, PHONE, WCAG, scrolls_sideways, sign_in
from tests.support.routes import fill, pages

DESKTOP = {"width": 1280, "height": 900}
AXE = Path(axe_playwright_python.__file__).with_name("axe.min.js")
SERIOUS = """async runOnly => {
    document.getAnimations().filter(each => each instanceof CSSTransition).forEach(each => each.finish());
    const {violations} = await axe.run({runOnly, resultTypes: ["violations"], preload: false});
    return violations.filter(fault => ["serious", "critical"].includes(fault.impact))
        .map(fault => `${fault.id} ${fault.nodes[0].html.slice(0, 200)}`);
}"""


class Inspector:
    def __init__(self, page, site):
        self.page, self.site, self.seen, self.faults = page, site, set(), []
        page.add_init_script(path=AXE)

    def visit(self, *paths):
        for path in paths:
            assert self.page.goto(self.site + path).ok, path
            self.inspect()

    def inspect(self):
        page, path = self.page, self.page.url.removeprefix(self.site)
        page.wait_for_load_state()
        self.seen.add(path)
        page.set_viewport_size(DESKTOP)
        page.emulate_media(color_scheme="light")
        self.faults += [f"{path} light: {fault}" for fault in page.evaluate(SERIOUS, WCAG)]
        page.emulate_media(color_scheme="dark")
        self.faults += [f"{path} dark: {fault}" for fault in page.evaluate(SERIOUS, ["color-contrast"])]
        page.set_viewport_size(PHONE)
        if scrolls_sideways(page):
            self.faults.append(f"{path} scrolls sideways on a phone")


def admin_rows(person):
    request = RequestFactory().get("/")
    request.user = person
    for section in admin.site.open_to(request):
        if row := section.get_queryset(request).first():
            yield section.url("change", row.pk)


def opens(client, path):
    """Not a redirect, a download or a fragment for htmx."""
    reply = client.get(path)
    is_page = reply.status_code == 200 and "attachment" not in reply.get("Content-Disposition", "")
    return is_page and b"<html" in reply.getvalue()[:200]


@pytest.mark.long
def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(live_server, world, things, client, page, settings):
    settings.EMAIL_HOST = "localhost"
    person = world.add_person("everyone", roles=OF_PEOPLE, password=PASSWORD).actor
    inspector = Inspector(page, live_server.url)

    reset = "/accounts/password/reset/"
    choose = f"{reset}{person.pk.hex}/set-password/"
    inspector.visit(
        "/accounts/login/", reset, f"{reset}sent/", choose, f"{choose}?key={ResetKeys().make_token(person)}"
    )

    sign_in(page, live_server.url, person.name)
    client.force_login(person)
    paths = [*(fill(route, things) for route in pages()), *admin_rows(person)]
    inspector.visit(*(path for path in dict.fromkeys(paths) if opens(client, path)))
    inspector.visit("/inbox/?section=approvals&order=amount&min_amount=1", "/inbox/views/new/?order=amount")

    security = "/accounts/security/"
    inspector.visit(security, "/accounts/password/", "/accounts/logout/", "/accounts/confirm/")
    page.goto(f"{live_server.url}{security}on/")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Confirm").click()
    inspector.visit(f"{security}on/")
    TOTP.activate(person, generate_totp_secret())
    RecoveryCodes.activate(person)
    inspector.visit(security, *(f"{security}{each}/" for each in ("codes", "codes/new", "off")))
    page.context.clear_cookies()
    sign_in(page, live_server.url, person.name)
    page.get_by_label("Code").wait_for()
    inspector.inspect()

    assert {"/inbox/", f"/cases/{things['case_id']}/", "/admin/", f"{security}on/"} <= inspector.seen
    assert not inspector.faults, "\n".join(inspector.faults)
