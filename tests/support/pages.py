"""Signing in, and the checks that every page must pass in a browser."""

from html.parser import HTMLParser

import pytest
from axe_playwright_python.sync_playwright import Axe

from core.actions.actors import Access, add_person

PASSWORD = "a long made-up password"
PHONE = {"width": 360, "height": 740}
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]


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

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") not in ("checkbox", "radio") or "checked" in given):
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
    return reader.values


def sign_in(page, url, name, password=PASSWORD):
    page.goto(f"{url}/accounts/login/")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()


def accessibility_faults(page):
    results = Axe().run(page, options={"runOnly": WCAG, "resultTypes": ["violations"]})
    return [(fault["id"], node["html"]) for fault in results.response["violations"] for node in fault["nodes"]]


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")


def console_errors(page):
    """A list that fills as the page runs. It gets every missing file, and all that the security policy blocks."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    return errors
