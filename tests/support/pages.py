"""Signing in, and the checks that every page must pass in a browser."""

from html.parser import HTMLParser

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from django.test import Client

from core.actions.actors import Access, add_person
from core.web.binding.tokens import FIELD

PASSWORD = "a long made-up password"
PHONE = {"width": 360, "height": 740}
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
# Only the faults leave the browser: axe's whole report is slow to carry.
FIND_FAULTS = """async (options) => {
  // Or a button's contrast would be measured while its colour fades.
  document.getAnimations().filter((each) => each instanceof CSSTransition).forEach((each) => each.finish());
  return (await axe.run(options)).violations.flatMap((fault) => fault.nodes.map((node) => [fault.id, node.html]));
}"""


class PageClient(Client):
    """A POST with no form token is sent as if its page had just been opened. One with a token is sent as it is."""

    def post(self, path, data=None, *args, follow=False, **options):
        if not isinstance(data or {}, dict) or FIELD in (data or {}):
            return super().post(path, data, *args, follow=follow, **options)
        reply = super().post(path, data, *args, **options)
        request = reply.wsgi_request
        if not (hasattr(request, "submission") and request.submission.stopped):
            return self._handle_redirects(reply, data=data, **options) if follow else reply
        for value in (data or {}).values():
            if hasattr(value, "seek"):
                value.seek(0)
        return super().post(path, {**(data or {}), FIELD: request.shown.new_token()}, *args, follow=follow, **options)


@pytest.fixture
def client():
    return PageClient()


def person(name, *roles):
    return add_person(name=name, access=Access(roles=roles), password=PASSWORD, by=None)


@pytest.fixture
def administrator(db, client):
    """A person with the admin role, whom `client` is signed in as."""
    administrator = person("administrator", "admin")
    client.force_login(administrator)
    return administrator


class FormReader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self.select, self.textarea = {}, None, None
        # For the forms that are sent to the page itself, and for those that are sent elsewhere.
        self.own, self.others = self.values, {}

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.values = self.others if given.get("action") else self.own
        elif tag == "input" and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
            self.values[given["name"]] = given.get("value", "on" if "checked" in given else "")
        elif tag in ("select", "textarea"):
            setattr(self, tag, given["name"])
        elif tag == "option" and ("selected" in given or self.select not in self.values):
            self.values[self.select] = given["value"]

    def handle_data(self, text):
        if self.textarea:
            self.values[self.textarea], self.textarea = text.removeprefix("\n"), None


def form_values(reply):
    """What a browser would send for the page's forms if nothing were touched, with one value for each name."""
    reader = FormReader()
    reader.feed(reply.text)
    return reader.others | reader.own


def sign_in(page, url, name, password=PASSWORD):
    page.goto(f"{url}/accounts/login/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def accessibility_faults(page):
    page.wait_for_load_state()
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    return [tuple(fault) for fault in page.evaluate(FIND_FAULTS, {"runOnly": WCAG, "resultTypes": ["violations"]})]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def console_errors(page):
    """A list that fills as the page runs. It gets every missing file, and all that the security policy blocks."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    return errors
