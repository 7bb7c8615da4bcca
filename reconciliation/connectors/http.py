"""The generic connector, for any JSON API."""

import re
import time
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import Any

import httpx

from cases.rules import money
from cases.rules.vocabulary import Sighting
from core import outbound
from core.outbound import Answer
from core.rules import addresses, jsontext
from reconciliation.connectors.base import CannotTell, Connector, Order, Seen, Sent, sent_from
from reconciliation.connectors.http_settings import Headers, HttpSettings, Readback, Search
from reconciliation.rules.faults import Fault
from reconciliation.rules.templates import fill_header, fill_json, fill_url, pick

FIELDS = ("action", "subject", "amount", "currency", "arguments")
SIGN_OF_MORE = re.compile("next|more|continuation", re.IGNORECASE)


class HttpConnector(Connector[HttpSettings]):
    label = "HTTP"
    settings_model = HttpSettings

    @property
    def can_send(self) -> bool:
        return self.settings.send is not None

    @property
    def can_read_back(self) -> bool:
        return self.settings.readback is not None

    @property
    def source_prefix(self) -> str:
        return self.settings.source.prefix if self.settings.source else ""

    def send(self, order: Order) -> Sent:
        if (send := self.settings.send) is None:
            return super().send(order)
        values = _values(order)
        body = order.effect.fields() if send.body is None else fill_json(send.body, values)
        headers = {"idempotency-key": order.idempotency_key, **self._headers(send.headers, values)}
        answer = self._call(send.method, fill_url(send.url, values), headers, body, self.settings.timeout_seconds)
        receipt = answer.json()
        identifier = pick(receipt, send.correlation_field)
        return sent_from(
            answer, receipt=receipt, correlation_id=str(identifier) if type(identifier) in (str, int) else None
        )

    def read_back(self, order: Order) -> Seen:
        if (readback := self.settings.readback) is None:
            return super().read_back(order)
        if readback.search:
            return self._search(readback, readback.search, order)
        answer = self._look(readback, order, fill_url(readback.url, _values(order)), self.settings.timeout_seconds)
        if answer.status == 404:
            return Seen(Sighting.ABSENT, evidence={"status": 404})
        record = answer.json()
        if answer.status != 200 or not isinstance(record, dict) or not record:
            raise CannotTell.because_of(answer)
        # A list in a wrapper, or somebody else's record, is not this effect. A fixed URL's answer must say whose it is.
        keys = (order.idempotency_key, None) if readback.asks_for_one_effect else (order.idempotency_key,)
        if _is_listing(readback, record) or record.get("idempotency_key") not in keys:
            raise CannotTell.because_of(answer)
        return _seen(readback, record, order)

    def read_source(self, uri: str) -> str:
        if (source := self.settings.source) is None:
            return super().read_source(uri)
        url = fill_url(source.url, {"uri": uri, "id": uri.removeprefix(source.prefix)})
        answer = self._call("GET", url, self._headers({}, {}), None, self.settings.timeout_seconds)
        if answer.status in (404, 410):
            return source.missing_version
        version = pick(answer.json(), source.version_field) if source.version_field else answer.headers.get("ETag")
        if answer.status != 200 or type(version) not in (str, int):
            raise CannotTell.because_of(answer)
        return str(version)

    def _search(self, readback: Readback, search: Search, order: Order) -> Seen:
        matches: list[Any] = []
        pages = 0
        for items in self._pages(readback, search, order):
            pages += 1
            if not all(isinstance(item, dict) for item in items):
                raise CannotTell(Fault.UNREADABLE)
            mine = [item for item in items if pick(item, search.key_field) == order.idempotency_key]
            # A record that shifts from one page to the next is still one record; two on one page are two.
            matches += [item for item in mine if item not in matches]
        sightings = [_seen(readback, match, order) for match in matches]
        # A retry has the key of the attempt that was declined before it, and the two are one effect.
        standing = [seen for seen in sightings if seen.sighting != Sighting.DECLINED]
        if len(standing) > 1:
            return Seen(Sighting.SEVERAL, evidence=matches)
        if sightings:
            return (standing or sightings)[0]
        return Seen(Sighting.ABSENT, evidence={"pages": pages})

    def _pages(self, readback: Readback, search: Search, order: Order) -> Iterator[list[Any]]:
        first = httpx.URL(fill_url(readback.url, _values(order)))
        url: httpx.URL | None = first.copy_set_param(search.page_parameter, 1) if search.page_parameter else first
        deadline, visited = time.monotonic() + self.settings.timeout_seconds, set()
        previous = None
        while url is not None:
            if url in visited:
                raise CannotTell(Fault.UNREADABLE)
            if addresses.origin(str(url)) != addresses.origin(str(first)):
                raise CannotTell(Fault.REDIRECTED)
            if (left := deadline - time.monotonic()) <= 0:
                raise CannotTell(Fault.TIMEOUT)
            visited.add(url)
            answer = self._look(readback, order, str(url), left)
            page = answer.json()
            items = page if isinstance(page, list) else pick(page, search.items)
            if answer.status != 200 or not isinstance(items, list):
                raise CannotTell.because_of(answer)
            # The destination ignores what was meant to turn the page.
            if items and items == previous:
                raise CannotTell(Fault.UNREADABLE)
            previous = items
            yield items
            if search.page_parameter:
                url = url.copy_set_param(search.page_parameter, len(visited) + 1) if items else None
            else:
                url = _following(url, search, page, answer)

    def _look(self, readback: Readback, order: Order, url: str, timeout: float) -> Answer:
        values = _values(order)
        body = fill_json(readback.body, values)
        return self._call(readback.method, url, self._headers(readback.headers, values), body, timeout)

    def _headers(self, own: Headers, values: dict[str, Any]) -> dict[str, str]:
        token = self.settings.token
        headers = {"accept": "application/json"}
        headers |= {"authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        given = (self.settings.headers | own).items()
        return headers | {name.lower(): fill_header(value.get_secret_value(), values) for name, value in given}

    def _call(self, method: str, url: str, headers: dict[str, str], body: Any, timeout: float) -> Answer:
        if body is None:
            return outbound.call(method, url, headers=headers, timeout=timeout)
        headers = {"content-type": "application/json", **headers}
        return outbound.call(method, url, headers=headers, body=jsontext.dumps(body).encode(), timeout=timeout)


def _values(order: Order) -> dict[str, Any]:
    effect = order.effect
    minor = None if effect.amount is None else int(effect.amount.scaleb(money.decimals(effect.currency)))
    extra = {"idempotency_key": order.idempotency_key, "environment": effect.environment, "amount_minor": minor}
    return effect.fields() | extra


def _following(url: httpx.URL, search: Search, page: Any, answer: Answer) -> httpx.URL | None:
    if linked := httpx.Response(200, headers={"Link": answer.headers.get("Link", "")}).links.get("next"):
        return url.join(linked["url"])
    given = pick(page, search.next_field) if isinstance(page, dict) else None
    if given in (None, ""):
        # There is more, and these settings do not say how to reach it: stopping here would look like absence.
        if _hints_at_more(page):
            raise CannotTell(Fault.UNREADABLE)
        return None
    return url.copy_set_param(search.cursor_parameter, str(given)) if search.cursor_parameter else url.join(str(given))


def _hints_at_more(page: Any) -> bool:
    return isinstance(page, dict) and any(
        (value and SIGN_OF_MORE.search(name)) or _hints_at_more(value) for name, value in page.items()
    )


def _is_listing(readback: Readback, record: dict[str, Any]) -> bool:
    """A mistyped filter is usually ignored, and then the answer lists other effects."""
    if any(pick(record, path) is not None for path in ("id", "idempotency_key", *FIELDS, *readback.fields.values())):
        return False
    return _holds_records(record)


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _seen(readback: Readback, record: dict[str, Any], order: Order) -> Seen:
    observed = {name: record[name] for name in FIELDS if name in record}
    for name, path in readback.fields.items():
        observed[name] = pick(record, path)
        if observed[name] is None and order.effect.fields()[name] not in (None, {}):
            raise CannotTell(Fault.UNREADABLE)
    if readback.minor_units and observed.get("amount") is not None and order.effect.currency:
        try:
            observed["amount"] = f"{Decimal(str(observed['amount'])).scaleb(-money.decimals(order.effect.currency)):f}"
        except InvalidOperation:
            raise CannotTell(Fault.UNREADABLE) from None
    if (statuses := readback.status) is None:
        return Seen(Sighting.FOUND, observed, record)
    meanings = {
        Sighting.FOUND: statuses.succeeded,
        Sighting.PENDING: statuses.pending,
        Sighting.DECLINED: statuses.failed,
    }
    for sighting, words in meanings.items():
        if pick(record, statuses.field) in words:
            return Seen(sighting, observed, record)
    raise CannotTell(Fault.UNREADABLE)
