import logging
import subprocess
import sys
from decimal import Decimal

import httpx
import pytest

from cases.rules.effects import compare
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell
from reconciliation.connectors.stripe import key_of, seen_refund
from reconciliation.rules import refunds
from tests.reconciliation.connectors import servers
from tests.reconciliation.connectors.servers import answer, drop_request, drop_response
from tests.support.instance import CHECKOUT

KEY = "sk_test_madeUpForTheseTests"


@pytest.fixture(scope="module")
def localstripe():
    with servers.localstripe() as client:
        yield client


@pytest.fixture
def proxy(localstripe):
    with servers.proxy_to(localstripe) as proxy:
        yield proxy


@pytest.fixture
def given(proxy):
    return {"type": "stripe", "api_key": KEY, "api_url": proxy.url, "timeout_seconds": 60}


@pytest.fixture
def connector(given):
    return registry.build(given)


class Account:
    """localstripe, reached around the proxy."""

    def __init__(self, client):
        self.client = client

    def make(self, kind, **fields):
        return self.client.post(f"/v1/{kind}", json=fields).raise_for_status().json()["id"]

    def card(self):
        card = {"number": "4242424242424242", "exp_month": 12, "exp_year": 2040, "cvc": "123"}
        return self.make("payment_methods", type="card", card=card)

    def charge(self, currency="usd"):
        return self.make("charges", amount=1_000_000, currency=currency, source=self.card())

    def intent(self):
        return self.make("payment_intents", amount=10_000, currency="usd", payment_method=self.card(), confirm=True)

    def refunds(self, payment, limit=1000):
        query = {refunds.named(payment).kind: payment, "limit": limit}
        return self.client.get("/v1/refunds", params=query).json()["data"]

    def amounts(self, payment):
        return [refund["amount"] for refund in self.refunds(payment)]


@pytest.fixture
def account(localstripe):
    return Account(localstripe)


@pytest.fixture
def brokered(world, given):
    world.destination(connector=given, brokered=True, send_seconds=120, settle_seconds=600)


def dispatched(world, payment, environment="test"):
    work = world.open(environment=environment)
    proposal = work.approved(subject=payment)
    return work, proposal, work.dispatch(proposal)


def listing(*refunds):
    return answer(200, json={"object": "list", "data": list(refunds), "has_more": False})


def refund_of(order, status, id="re_1"):
    metadata = {"casekeep_key": order.idempotency_key}
    return {"id": id, "amount": 4000, "currency": "usd", "status": status, "metadata": metadata}


def fault_of(call, *arguments):
    with pytest.raises(CannotTell) as doubt:
        call(*arguments)
    return doubt.value.fault


def test_refunds_whose_responses_are_lost_exist_once_and_succeed(world, brokered, proxy, account, reconcile):
    proxy.rules["POST"] = drop_response
    payments = [account.charge(), account.intent(), account.charge()]
    for payment in payments:
        work, proposal, attempt = dispatched(world, payment)
        settled = reconcile(attempt)
        assert (settled["status"], settled["basis"]) == ("succeeded", "connector")
        work.dispatch(proposal, 409)
    assert [account.amounts(payment) for payment in payments] == [[4000]] * 3
    assert proxy.count("POST") == 3


def test_a_refund_beyond_the_first_page_is_found(world, brokered, proxy, account, reconcile):
    charge = account.charge()

    def bury(forward):
        # The list is newest first, by the second, and oldest first within one.
        ours = forward().json()["id"]
        while any(refund["id"] == ours for refund in account.refunds(charge, limit=100)):
            for _ in range(25):
                account.make("refunds", charge=charge, amount=1)

    proxy.rules["POST"] = bury
    _, _, attempt = dispatched(world, charge)
    assert reconcile(attempt)["status"] == "succeeded"
    assert any("starting_after" in call.path for call in proxy.calls)
    assert [refund["amount"] for refund in account.refunds(charge, limit=10_000) if key_of(refund)] == [4000]


def test_a_dropped_request_fails_after_the_quiet_period_and_its_retry_refunds_once(
    world, brokered, proxy, account, reconcile
):
    # Absence counts only from a connector that has found something.
    assert reconcile(dispatched(world, account.charge())[2])["status"] == "succeeded"
    charge, proxy.rules["POST"] = account.charge(), drop_request
    work, proposal, attempt = dispatched(world, charge)
    assert reconcile(attempt)["status"] == "unknown"
    assert reconcile(attempt, 600)["status"] == "unknown"
    assert reconcile(attempt, 121)["status"] == "failed"
    assert account.amounts(charge) == []

    proxy.rules["POST"] = drop_response
    work.resume()
    assert reconcile(work.dispatch(proposal))["status"] == "succeeded"
    assert account.amounts(charge) == [4000]
    keys = [call.headers["Idempotency-Key"] for call in proxy.calls if call.command == "POST"]
    assert keys[1:] == [key_of(account.refunds(charge)[0])] * 2


def test_a_test_key_sends_nothing_for_production(world, brokered, proxy, account, reconcile):
    assert reconcile(dispatched(world, account.charge(), "production")[2])["status"] == "failed"
    assert world.admin.get("/destinations/payments")["health"]["fault"] == "wrong_mode"
    assert proxy.calls == []


@pytest.mark.parametrize(("key", "environment"), [(KEY, "production"), ("sk_live_madeUp", "staging")])
def test_a_key_of_the_wrong_mode_neither_sends_nor_gives_evidence(given, proxy, order, key, environment):
    connector, refund = registry.build(given | {"api_key": key}), order("refund", "ch_1", "40", "USD", environment)
    assert connector.send(refund).result == "not_sent"
    assert fault_of(connector.read_back, refund) == "wrong_mode"
    assert proxy.calls == []


@pytest.mark.parametrize(
    ("amount", "currency", "minor"),
    [("19.99", "USD", 1999), ("500", "JPY", 500), ("5", "ISK", 500), ("7.00", "MGA", 7), ("5.120", "KWD", 5120)],
)
def test_amounts_go_in_stripes_minor_units_and_come_back(connector, account, order, amount, currency, minor):
    charge = account.charge(currency.lower())
    refund = order("refund", "order-7", amount, currency, charge=charge)
    assert connector.send(refund).result == "accepted"
    assert account.amounts(charge) == [minor]
    observed = connector.read_back(refund).observed
    assert (Decimal(observed["amount"]), observed["charge"]) == (Decimal(amount), charge)
    assert compare(refund.effect, observed).different == ()


def test_what_cannot_be_sent_as_approved_is_not_sent(connector, proxy, account, order):
    charge = account.charge("jpy")
    for refund, remedy in [
        (order("refund", charge, "40", "USD"), "payment is in JPY"),
        (order("refund", charge), "amount"),
        (order("refund", charge, "0.50", "MGA"), "Round"),
        (order("capture", charge, "40", "JPY"), "only refunds"),
        (order("refund", charge, "40", "JPY", metadata={}), "only these arguments"),
        (order("refund", charge, "40", "JPY", charge="ch_other"), "one payment"),
        (order("refund", "order-7", "40", "JPY", charge="ch_1/../x"), "one payment"),
        (order("refund", "order-7", "40", "JPY"), "one payment"),
        (order("refund", "ch_unknown", "40", "JPY"), "does not know the payment"),
    ]:
        sent = connector.send(refund)
        assert (sent.result, remedy in sent.error) == ("not_sent", True), sent
    proxy.rules["GET"] = drop_response
    assert connector.send(order("refund", charge, "40", "JPY")).result == "not_sent"
    assert proxy.count("POST") == 0


@pytest.mark.parametrize(
    ("status", "kind", "result"),
    [
        (400, "invalid_request_error", "rejected"),
        (401, "invalid_request_error", "rejected"),
        (429, "rate_limit_error", "rejected"),
        (400, "idempotency_error", "no_response"),
        (409, "invalid_request_error", "no_response"),
        (424, "api_error", "no_response"),
        (500, "api_error", "no_response"),
        (200, "not_a_refund", "no_response"),
    ],
)
def test_only_an_error_that_did_nothing_is_a_rejection(connector, proxy, account, order, status, kind, result):
    proxy.rules["POST"] = answer(status, json={"error": {"type": kind}}, headers={"Retry-After": "7"})
    sent = connector.send(order("refund", account.charge(), "40", "USD"))
    assert (sent.result, proxy.count("POST")) == (result, 1)
    assert status != 429 or sent.retry_after == 7


@pytest.mark.parametrize(
    ("statuses", "sighting"),
    [
        (["pending"], "pending"),
        (["requires_action"], "pending"),
        (["failed"], "declined"),
        (["canceled"], "declined"),
        (["failed", "succeeded"], "found"),
        (["pending", "succeeded"], "several"),
    ],
)
def test_a_refunds_own_status_decides_what_was_seen(connector, proxy, order, statuses, sighting):
    refund = order("refund", "ch_1", "40", "USD")
    proxy.rules["GET"] = listing(*(refund_of(refund, status, f"re_{status}") for status in statuses))
    assert connector.read_back(refund).sighting == sighting


def test_a_refund_of_another_amount_or_payment_differs(order):
    refund = order("refund", "ch_1", "41", "USD")
    seen = seen_refund(refund_of(refund, "succeeded") | {"charge": "ch_2"}, refund.effect)
    assert compare(refund.effect, seen.observed).different == ("subject", "amount")


def test_nothing_but_a_whole_list_for_a_known_payment_is_absence(connector, proxy, account, order):
    refund, unknown = order("refund", account.charge(), "40", "USD"), order("refund", "pi_unknown", "40", "USD")
    assert connector.read_back(refund).sighting == "absent"
    assert fault_of(connector.read_back, unknown) == "no_payment"
    assert fault_of(connector.read_back, order("refund", "order-7", "40", "USD")) == "unsuited"
    for rule, fault in [
        (answer(401, json={"error": {}}), "credential"),
        (answer(200, json=[]), "unreadable"),
        (answer(200, text="<html>"), "unreadable"),
        (answer(200, json={"data": [], "has_more": True}), "unreadable"),
        (listing(refund_of(refund, "a_new_status")), "unreadable"),
    ]:
        proxy.rules["GET"] = rule
        assert fault_of(connector.read_back, refund) == fault

    def empty_list_for_anything(forward):
        if proxy.calls[-1].path.startswith("/v1/refunds"):
            return httpx.Response(200, json={"data": [], "has_more": False})
        return forward()

    proxy.rules["GET"] = empty_list_for_anything
    assert fault_of(connector.read_back, unknown) == "no_payment"


def test_the_check_only_reads_and_the_key_is_never_shown(world, brokered, proxy):
    tried = world.admin.post("/destinations/payments/test")
    assert (tried["health"]["fault"], KEY in str(tried)) == (None, False)
    proxy.rules["GET"] = answer(401, json={"error": {}})
    assert world.admin.post("/destinations/payments/test")["health"]["fault"] == "credential"
    assert {call.command for call in proxy.calls} == {"GET"}


def test_a_publishable_key_is_refused(world, given):
    refused = world.admin.put("/destinations/payments", 400, connector=given | {"api_key": "pk_test_1"})
    assert "secret or restricted" in str(refused["errors"]["connector.api_key"])


def test_the_sdk_logs_nothing(connector, account, order, caplog):
    with caplog.at_level(logging.DEBUG, logger="stripe"):
        assert connector.send(order("refund", account.charge(), "40", "USD")).result == "accepted"
    assert not [record for record in caplog.records if record.name == "stripe"]


def test_without_the_sdk_the_module_loads_and_setting_up_says_what_to_install(world, given, monkeypatch):
    program = "import sys; sys.modules['stripe'] = None; import reconciliation.connectors.stripe"
    subprocess.run([sys.executable, "-c", program], cwd=CHECKOUT, check=True)
    monkeypatch.setitem(sys.modules, "stripe", None)
    refused = world.admin.put("/destinations/payments", 400, connector=given)
    assert "`stripe` extra" in str(refused["errors"]["connector.type"])
