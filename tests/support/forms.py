"""Reading a page's forms, and filling them in as a person in a hurry would."""

from dataclasses import dataclass, field
from html.parser import HTMLParser


@dataclass
class Form:
    action: str
    values: dict = field(default_factory=dict)
    # The name and value of each button that has them.
    buttons: list = field(default_factory=list)


class FormFiller(HTMLParser):
    """Keeps what is filled in, and gives each required field that is not the first answer that it would take."""

    def __init__(self, path):
        super().__init__()
        self.path, self.forms, self.form, self.control = path, [], None, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form" and given.get("method") == "post":
            action = (given.get("action") or "").split("?")[0]
            self.forms.append(form := Form(action or self.path))
            self.form = form
        elif self.form and "disabled" not in given and (tag == "option" or "name" in given):
            self.read_control(tag, given, self.form.values)

    def read_control(self, tag, given, values):
        name, required = given.get("name"), "required" in given
        if tag == "button":
            self.form.buttons.append((name, given.get("value", "")))
        elif tag in ("select", "textarea"):
            self.control = tag, name, required
            if tag == "textarea":
                values[name] = "x" if required else ""
        elif tag == "option":
            _, name, required = self.control
            if "selected" in given or name not in values or (required and not values[name]):
                values[name] = given["value"]
        elif given.get("type") == "checkbox":
            if "checked" in given or required:
                values.setdefault(name, []).append(given.get("value", "on"))
        elif given.get("type") == "radio":
            if "checked" in given or (required and name not in values):
                values[name] = given["value"]
        elif given.get("type") == "hidden":
            values.setdefault(name, []).append(given.get("value", ""))
        elif given.get("type") != "file":
            values[name] = given.get("value") or ("x" if required else "")

    def handle_data(self, text):
        if self.control and self.control[0] == "textarea" and text.strip():
            self.form.values[self.control[1]] = text.removeprefix("\n")

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None
        if tag in ("form", "select", "textarea"):
            self.control = None


def forms_in(reply):
    """The page's forms that are sent by POST."""
    filler = FormFiller(reply.request["PATH_INFO"])
    filler.feed(reply.text)
    return filler.forms
