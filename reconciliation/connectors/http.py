"""The generic connector, for any JSON API."""

from dataclasses import replace
from typing import Any

from cases.rules.vocabulary import Sighting
from core import outbound
from core.outbound import Answer
from core.rules import jsontext
from reconciliation.connectors import http_records, http_search
from reconciliation.connectors.base import CannotTell, Connector, Order, Seen, Sent, combine, not_sent, sent_from
from reconciliation.connectors.http_settings import Call, Headers, HttpSettings, Readback, Search
from reconciliation.rules import minor_units
from reconciliation.rules.faults import Fault, Unsuited
from reconciliation.rules.templates import fill_header, fill_json, fill_url, pick, placeholders

# Providers do not agree on these currencies' minor units, so ISO 4217's is no safe default.
DISPUTED_CURRENCIES = minor_units.STRIPE.keys() | minor_units.ADYEN.keys()


class HttpConnector(Connector[HttpSettings]):
    label = "HTTP"
    settings_model = HttpSettings

    def __init__(self, settings: HttpSettings) -> None:
        super().__init__(settings)
        if readback := settings.readback:
            search = readback.search
            self.reads_every_page = search is None or search.paging is not None
            self.missing_setting = None if self.reads_every_page else Fault.PAGING_UNDECLARED
            self.reads_status = readback.status is not None
            # A search picks its record by the key that the record holds, whatever the request named.
            self.looks_up_by = frozenset() if search else self._placeholders(readback)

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
        try:
            values = self._placeholder_values(send, order)
        except (CannotTell, Unsuited) as error:
            return not_sent(error)
        body = order.effect.fields() if send.body is None else fill_json(send.body, values)
        headers = {"idempotency-key": order.idempotency_key, **self._headers(send.headers, values)}
        answer = self._call(send.method, fill_url(send.url, values), headers, body, self.settings.timeout_seconds)
        receipt = answer.json()
        return sent_from(answer, receipt=receipt, correlation_id=self._correlation_id(receipt))

    def read_back(self, order: Order) -> Seen:
        if (readback := self.settings.readback) is None:
            return super().read_back(order)
        try:
            values = self._placeholder_values(readback, order)
        except Unsuited:
            raise CannotTell(Fault.UNSUITED) from None
        url, body = fill_url(readback.url, values), fill_json(readback.body, values)
        headers = self._headers(readback.headers, values)
        if readback.search:
            return self._search(readback, readback.search, order, url, headers, body)
        answer = self._call(readback.method, url, headers, body, self.settings.timeout_seconds)
        if answer.status == 404:
            return Seen(Sighting.ABSENT, evidence={"status": 404})
        record = answer.json()
        if answer.status != 200 or not isinstance(record, dict):
            raise CannotTell.because_of(answer)
        if fault := http_records.why_not_a_record(readback, record, order, was_asked_for=bool(self.looks_up_by)):
            raise CannotTell(fault, status=answer.status)
        return self._seen(readback, record, order)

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

    def _search(
        self, readback: Readback, search: Search, order: Order, first_url: str, headers: dict[str, str], first_body: Any
    ) -> Seen:
        def fetch(url: str, body: Any, timeout: float) -> Answer:
            return self._call(readback.method, url, headers, body, timeout)

        key, timeout = order.idempotency_key, self.settings.timeout_seconds
        matches, pages = http_search.find(search, fetch, key, first_url=first_url, body=first_body, timeout=timeout)
        if matches:
            return combine([self._seen(readback, match, order) for match in matches], order.effect.currency)
        return Seen(Sighting.ABSENT, evidence={"pages": pages})

    def _seen(self, readback: Readback, record: dict[str, Any], order: Order) -> Seen:
        exponents = self._exponents(order) if readback.minor_units and order.effect.currency else None
        seen = http_records.read(readback, record, order, exponents)
        return replace(seen, correlation_id=self._correlation_id(record))

    def _correlation_id(self, answer: Any) -> str | None:
        identifier = pick(answer, self.settings.send.correlation_field if self.settings.send else "id")
        return str(identifier) if type(identifier) in (str, int) else None

    def _placeholder_values(self, call: Call, order: Order) -> dict[str, Any]:
        effect, minor = order.effect, None
        if effect.amount is not None and "amount_minor" in self._placeholders(call):
            minor = minor_units.to_minor(effect.amount, effect.currency, self._exponents(order))
        extra = {"idempotency_key": order.idempotency_key, "environment": effect.environment, "amount_minor": minor}
        return effect.fields() | extra

    def _exponents(self, order: Order) -> minor_units.Exponents:
        declared = self.settings.minor_unit_exponents
        if order.effect.currency in DISPUTED_CURRENCIES - declared.keys():
            raise CannotTell(Fault.MINOR_UNITS)
        return declared

    def _placeholders(self, call: Call) -> frozenset[str]:
        shared = [value.get_secret_value() for value in self.settings.headers.values()]
        return frozenset(placeholders([*call.templates, *shared]))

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
