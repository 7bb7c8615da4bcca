import pytest

from cases.models import Case
from core.db import clock
from reconciliation.actions import rechecks
from reconciliation.models import ConnectorTask
from tests.reconciliation.payments import Payments


@pytest.fixture
def payments(world, stub):
    return Payments(world, stub).connect(brokered=True)


def send(payments, subject, **fields):
    return payments.after(payments.world.open().sent(subject=subject, **fields))


@pytest.mark.parametrize(("status", "fault"), [(404, "unexpected_status"), (403, "credential"), (500, "server_error")])
def test_sending_stays_failing_until_a_send_is_accepted(world, payments, client, administrator, status, fault):
    send(payments, "order-0")
    payments.on_send = status, {}
    send(payments, "order-1")
    health = world.admin.post("/destinations/payments/test")["health"]
    assert (health["fault"], health["http_status"], health["read_fault"]) == (fault, status, None)
    for page in ("/admin/cases/destination/payments/", "/status/"):
        assert "Sending is failing" in client.get(page).text
    assert "A connector" in client.get("/admin/").text
    payments.on_send = 422, {}
    send(payments, "order-2")
    assert payments.connect(brokered=True, path="elsewhere").health["send_fault"] == fault
    payments.connect(brokered=True).on_send = None
    send(payments, "order-3")
    assert payments.health["fault"] is None


def test_one_rejection_is_no_fault_but_a_run_of_them_is(payments):
    payments.on_send = 422, {}
    faults = [send(payments, f"order-{number}") and payments.health["fault"] for number in range(3)]
    assert faults == [None, None, "rejects_sends"]


def test_a_disputed_minor_unit_is_never_guessed(world, payments):
    url = payments.server.url
    connector = {
        "type": "http",
        "send": {"url": f"{url}/refunds", "body": {"amount": "{amount_minor}"}},
        "readback": {"url": f"{url}/refunds/{{idempotency_key}}", "minor_units": True},
    }
    world.destination(connector=connector)
    assert send(payments, "order-1", amount="5000", currency="IDR")["status"] == "failed"
    assert (payments.count("POST"), "minor_unit_exponents" in payments.health["explanation"]) == (0, True)
    world.destination(connector=connector | {"minor_unit_exponents": {"idr": 0, "ISK": 2}})
    assert send(payments, "order-2", amount="5000.50", currency="IDR")["status"] == "failed"
    for currency in ("IDR", "ISK", "JPY", "KWD"):
        assert send(payments, currency, amount="5000", currency=currency)["status"] == "succeeded"
    assert [record["amount"] for record in payments.records.values()] == [5000, 500_000, 5000, 5_000_000]


def test_new_settings_make_what_waits_due_in_batches(world, stub, monkeypatch):
    monkeypatch.setattr(rechecks, "BATCH", 2)
    payments = Payments(world, stub).connect()
    attempts = [world.open().sent("no_response", subject=f"order-{number}") for number in range(3)]
    payments.after(attempts[0])
    ConnectorTask.objects.update(due_at=world.later(hours=1))
    Case.objects.update(sources_due_at=None)
    source = {"prefix": "crm://", "url": payments.server.url}
    world.destination(connector={"type": "http", "readback": {"url": payments.server.url}, "source": source})

    def due():
        return (
            ConnectorTask.objects.filter(due_at__lte=clock.now()).count()
            + Case.objects.exclude(sources_due_at=None).count()
        )

    counts = [due()]
    while rechecks.run_batch():
        counts.append(due())
    assert counts == [0, 2, 3, 5, 6]
