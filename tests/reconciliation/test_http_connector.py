from dataclasses import replace
from decimal import Decimal
from urllib.parse import unquote

import pytest

from cases.rules.effects import Effect
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell, Order

FIELDS = {"action": "refund", "subject": "order-1", "amount": "40.00", "currency": "USD", "arguments": {"n": 2}}
ORDER = Order(Effect(destination="payments", environment="test", **FIELDS | {"amount": Decimal("40.00")}), "key-1")
MINE, OTHER = FIELDS | {"idempotency_key": "key-1"}, {"idempotency_key": "key-2"}


def send(server, order=ORDER, path="", **settings):
    return registry.build({"type": "http", "send": {"url": server.url + path, **settings}}).send(order)


def look(server, **settings):
    readback = {"url": server.url + "/refunds?key={idempotency_key}", **settings}
    return registry.build({"type": "http", "readback": readback}).read_back(ORDER)


def fault_of(server, **settings):
    with pytest.raises(CannotTell) as raised:
        look(server, **settings)
    return raised.value.fault


def test_by_default_it_posts_the_five_fields_with_the_key(stub):
    server = stub((201, {"id": 7}))
    sent, [heard] = send(server), server.heard
    assert (heard.method, heard.body, heard.headers["Idempotency-Key"]) == ("POST", FIELDS, "key-1")
    assert (sent.result, sent.receipt, sent.correlation_id) == ("accepted", {"id": 7}, "7")


def test_the_method_headers_and_body_can_be_set(stub):
    server = stub((200, {"refund": {"ref": "r-1"}}))
    body = {"cents": "{amount_minor}", "lines": ["{arguments.n}"], "memo": "{action} of {subject}"}
    sent = send(server, method="PUT", headers={"X-Env": "{environment}"}, body=body, correlation_field="refund.ref")
    [heard] = server.heard
    assert (heard.method, heard.headers["X-Env"], sent.correlation_id) == ("PUT", "test", "r-1")
    assert heard.body == {"cents": 4000, "lines": [2], "memo": "refund of order-1"}


@pytest.mark.parametrize("subject", ["..", "a/../b?c=d&e#f", "Zoë 50%", "a\r\nX-Extra: 1", '"{amount}"'])
def test_a_value_stays_a_value_in_the_url_a_header_and_the_body(stub, subject):
    server, order = stub((200, {})), replace(ORDER, effect=replace(ORDER.effect, subject=subject))
    send(server, order, "/a/{subject}/b?s={subject}", headers={"X-Subject": "{subject}"}, body={"s": "<{subject}>"})
    [heard] = server.heard
    assert [*map(unquote, heard.path.partition("?")[0].split("/"))] == ["", "a", subject, "b"]
    assert (heard.query, heard.body) == ({"s": subject}, {"s": f"<{subject}>"})
    assert (unquote(heard.headers["X-Subject"]), heard.headers["X-Extra"]) == (subject, None)


def test_only_an_answer_that_means_nothing_happened_is_a_rejection(stub):
    server = stub()
    meanings = {"accepted": [200, 202], "rejected": [400, 401, 404, 422, 429], "no_response": [303, 408, 409, 500, 503]}
    for result, statuses in meanings.items():
        for status in statuses:
            server.answer = status, b"Not JSON."
            assert send(server).result == result, status
    assert len(server.heard) == 12


@pytest.mark.parametrize(
    "body", [b"", b"<html>", [], [MINE], {}, OTHER, {"results": []}, {"results": [OTHER]}, {"data": {"items": []}}]
)
def test_a_200_that_is_not_this_effects_record_means_nothing(stub, body):
    assert fault_of(stub((200, body))) == "unreadable"


def test_a_records_fields_and_status_are_mapped(stub):
    server = stub()
    settings = {
        "fields": {"subject": "refund.order", "amount": "refund.cents"},
        "minor_units": True,
        "status": {"field": "state", "succeeded": ["paid"]},
    }
    for state, sighting in {"paid": "found", "pending": "pending", "failed": "declined"}.items():
        server.answer = 200, {"refund": {"order": "order-1", "cents": 4000}, "state": state, "warnings": []}
        seen = look(server, **settings)
        assert (seen.sighting, seen.observed) == (sighting, {"subject": "order-1", "amount": "40.00"})
    server.answer = 200, {"refund": {"order": "order-1", "cents": 4000}, "state": "odd"}
    assert fault_of(server, **settings) == "status_undeclared"
    server.answer = 200, {"refund": {}, "state": "paid"}
    assert fault_of(server, **settings) == "unreadable"


def paged(style, pages):
    def answer(heard):
        number = int(heard.query.get("at", 1))
        items, more = (pages[number - 1] if number <= len(pages) else []), number < len(pages)
        url = f"/refunds?at={number + 1}" if more else None
        return {
            "url": (200, {"results": items, "next": url}),
            "link": (200, items, {"Link": f'<{url}>; rel="next"'} if more else {}),
            "cursor": (200, {"data": items, "paging": {"next": number + 1 if more else None}}),
            "number": (200, {"results": items}),
        }[style]

    return answer


STYLES = {
    "url": {"paging": "next_url"},
    "link": {"paging": "link_header"},
    "cursor": {"paging": "cursor", "items": "data", "next_field": "paging.next", "cursor_parameter": "at"},
    "number": {"paging": "page_number", "page_parameter": "at"},
}


@pytest.mark.parametrize("style", STYLES)
def test_a_search_reads_every_page(stub, style):
    server, others = stub(), [[OTHER | {"id": number}] for number in range(2)]
    for sighting, pages in [
        ("found", [*others, [MINE]]),
        ("found", [[MINE], [MINE, OTHER]]),
        ("absent", others),
        ("several", [[MINE | {"id": 8}], *others, [MINE | {"id": 9}]]),
    ]:
        server.answer = paged(style, pages)
        for paging in (STYLES[style]["paging"], None) if sighting != "absent" else [STYLES[style]["paging"]]:
            assert look(server, search=STYLES[style] | {"paging": paging}).sighting == sighting


def test_a_search_that_cannot_reach_the_end_never_says_absent(stub):
    elsewhere = stub((200, {"results": []}))
    for fault, search, answer in [
        (
            "server_error",
            {},
            lambda heard: (500, {}) if "at" in heard.query else (200, {"results": [], "next": "?at=2"}),
        ),
        ("unexpected_status", {}, (404, {})),
        ("paging_mismatch", {}, (200, {"results": [OTHER], "has_more": True})),
        ("paging_mismatch", {}, (200, {"results": [OTHER], "meta": {"nextPageToken": "b"}})),
        ("paging_mismatch", {}, (200, {"results": [], "next": "/refunds"})),
        ("paging_mismatch", {"paging": "page_number"}, (200, {"results": [OTHER]})),
        ("redirected", {}, (200, {"results": [], "next": elsewhere.url})),
    ]:
        assert fault_of(stub(answer), search={"paging": "next_url"} | search) == fault
    assert elsewhere.heard == []


def test_a_retry_beside_its_declined_attempt_is_one_effect(stub):
    server = stub((200, [MINE | {"status": "failed"}, MINE | {"status": "succeeded"}]))
    assert look(server, search={}, status={}).sighting == "found"


def test_a_credential_in_a_url_is_masked_kept_and_never_stored_when_echoed(world, stub):
    shop = stub(lambda heard: (201, {"asked": heard.path, "key": heard.query["api_key"]}))
    url = f"{shop.url}/refunds?idempotency_key={{idempotency_key}}&api_key=made-up%2Bcredential&v=1"
    shown = world.destination(connector={"type": "http", "send": {"url": url}}, brokered=True)["connector"]
    assert shown["send"]["url"] == url.replace("made-up%2Bcredential", "**********")
    shown["send"]["url"] = shown["send"]["url"].replace("v=1", "v=2")
    world.destination(connector=shown)
    attempt = world.open().sent()
    world.run("reconciliation")
    assert shop.heard[0].query | {"idempotency_key": ""} == {
        "idempotency_key": "",
        "api_key": "made-up+credential",
        "v": "2",
    }
    assert "made-up" not in str(seen := world.reviewer.get(f"/attempts/{attempt['id']}")) and "v=2" in str(seen)
    shown["send"]["url"] = shown["send"]["url"].replace(shop.url, "https://elsewhere.example.com")
    assert world.admin.put("/destinations/payments", 400, connector=shown)["errors"].keys() == {"connector.send.url"}
