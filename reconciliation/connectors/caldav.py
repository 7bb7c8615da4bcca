"""Notes and reminders in a CalDAV calendar."""

import time
from base64 import b64encode
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Self
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape

from defusedxml import ElementTree
from pydantic import Field, SecretStr, model_validator

from cases.rules.effects import Effect
from cases.rules.vocabulary import Result, Sighting
from core import outbound
from core.outbound import Answer
from core.rules.names import normalise
from core.rules.types import Name
from reconciliation.connectors.base import (
    PROBE,
    CannotTell,
    Connector,
    Order,
    Seen,
    Sent,
    Settings,
    Url,
    combine,
    not_sent,
    sent_from,
)
from reconciliation.rules import calendar_entries
from reconciliation.rules.faults import Fault, Unsuited

_NAMESPACES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_TYPE_QUERY = '<propfind xmlns="DAV:"><prop><resourcetype/></prop></propfind>'
_UID_QUERY = """\
<calendar-query xmlns="urn:ietf:params:xml:ns:caldav" xmlns:d="DAV:">
  <d:prop><calendar-data/></d:prop>
  <filter><comp-filter name="VCALENDAR"><comp-filter name="{component}">
    <prop-filter name="UID"><text-match collation="i;octet">{uid}</text-match></prop-filter>
  </comp-filter></comp-filter></filter>
</calendar-query>"""


class CalDavSettings(Settings):
    calendar_url: Url
    """The calendar itself, such as `https://dav.example.com/support/follow-ups/`. It must exist."""
    username: Annotated[str, Field(max_length=200, pattern=r"^[^:\x00-\x1f]+$")]
    """The account that Casekeep signs in as."""
    password: Annotated[SecretStr, Field(min_length=1, max_length=1000)]
    """Its password, or an app password."""
    note_action: Name = "create_note"
    """The action that makes a note."""
    reminder_action: Name = "create_reminder"
    """The action that makes a reminder."""
    source_prefix: Name | None = None
    """To watch entries as sources: how their URIs begin, such as `calendar://support/`. The rest is the file name."""

    @model_validator(mode="after")
    def _actions_differ(self) -> Self:
        if normalise(self.note_action) == normalise(self.reminder_action):
            raise ValueError("Give note_action and reminder_action different names.")
        return self


class CalDavConnector(Connector[CalDavSettings]):
    label = "CalDAV notes and reminders"
    settings_model = CalDavSettings
    # A calendar query has no pages. A server that cuts one short says so in a response, which cannot be read.
    reads_every_page = True

    @property
    def source_prefix(self) -> str:
        return self.settings.source_prefix or ""

    @property
    def probe(self) -> Order:
        return replace(PROBE, effect=replace(PROBE.effect, action=self.settings.note_action))

    def send(self, order: Order) -> Sent:
        uid = order.idempotency_key
        try:
            entry = calendar_entries.write(self._component(order.effect), order.effect, uid=uid, now=datetime.now(UTC))
        except Unsuited as error:
            return not_sent(error)
        headers = {"Content-Type": "text/calendar; charset=utf-8", "If-None-Match": "*"}
        answer = self._call("PUT", f"{uid}.ics", self._deadline(), headers, entry)
        sent = sent_from(answer, receipt={"uid": uid, "etag": answer.headers.get("ETag")}, correlation_id=uid)
        # An entry with this UID is there already. A readback will say whether it is the approved one.
        if answer.status == 412 or (answer.status >= 400 and b"no-uid-conflict" in answer.body):
            return replace(sent, result=Result.NO_RESPONSE, fault=None)
        return sent

    def read_back(self, order: Order) -> Seen:
        """Search by UID, because a server or another sender may have chosen its own file name."""
        deadline, uid = self._deadline(), order.idempotency_key
        try:
            component = self._component(order.effect)
        except Unsuited:
            raise CannotTell(Fault.UNSUITED) from None
        query = _UID_QUERY.format(component=component, uid=escape(uid))
        found = []
        for response in self._query("REPORT", query, deadline, depth=1).findall("d:response", _NAMESPACES):
            text = response.findtext(".//c:calendar-data", "", _NAMESPACES)
            try:
                observed = calendar_entries.read(text, component, order.effect, uid=uid)
            except ValueError:
                raise CannotTell(Fault.UNREADABLE) from None
            if observed is not None:
                evidence = {"uid": uid, "href": response.findtext("d:href", "", _NAMESPACES), "entry": text}
                found.append(Seen(Sighting.FOUND, observed, evidence))
        if found:
            return combine(found, currency="")
        self._require_calendar(deadline)
        return Seen(Sighting.ABSENT, evidence={"uid": uid, "matches": 0})

    def read_source(self, uri: str) -> str:
        name, deadline = uri.removeprefix(self.source_prefix), self._deadline()
        if not name.strip(".") or "/" in name:
            raise CannotTell(Fault.BAD_URL)
        answer = self._call("GET", name, deadline, {})
        if answer.status in (404, 410):
            self._require_calendar(deadline)
            return "missing"
        if answer.status != 200 or "ETag" not in answer.headers:
            raise CannotTell.because_of(answer)
        return answer.headers["ETag"]

    def check(self) -> None:
        self._require_calendar(self._deadline())

    def _component(self, effect: Effect) -> str:
        note, reminder = self.settings.note_action, self.settings.reminder_action
        components = {normalise(note): calendar_entries.NOTE, normalise(reminder): calendar_entries.REMINDER}
        if normalise(effect.action) not in components:
            raise Unsuited(f"This destination has two actions. Propose {note} or {reminder}.")
        return components[normalise(effect.action)]

    def _require_calendar(self, deadline: float) -> None:
        """Raise unless the URL is a calendar. Any other folder has no entries either, which is not absence."""
        properties = self._query("PROPFIND", _TYPE_QUERY, deadline, depth=0)
        if properties.find(".//d:resourcetype/c:calendar", _NAMESPACES) is None:
            raise CannotTell(Fault.NO_CALENDAR)

    def _query(self, method: str, query: str, deadline: float, *, depth: int) -> Element:
        headers = {"Content-Type": "application/xml; charset=utf-8", "Depth": str(depth)}
        answer = self._call(method, "", deadline, headers, query.encode())
        if answer.status in (404, 410):
            raise CannotTell(Fault.NO_CALENDAR, status=answer.status)
        try:
            root: Element = ElementTree.fromstring(answer.body)
        except (ParseError, ValueError):
            raise CannotTell.because_of(answer) from None
        if answer.status != 207 or root.tag != "{DAV:}multistatus":
            raise CannotTell.because_of(answer)
        return root

    def _call(self, method: str, name: str, deadline: float, headers: dict[str, str], body: bytes = b"") -> Answer:
        if (left := deadline - time.monotonic()) <= 0:
            raise CannotTell(Fault.TIMEOUT)
        folder, mark, query = self.settings.calendar_url.partition("#")[0].partition("?")
        url = f"{folder.rstrip('/')}/{quote(name, safe='')}{mark}{query}"
        login = b64encode(f"{self.settings.username}:{self.settings.password.get_secret_value()}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", **headers}
        return outbound.call(method, url, headers=headers, body=body or None, timeout=left)

    def _deadline(self) -> float:
        return time.monotonic() + self.settings.timeout_seconds
