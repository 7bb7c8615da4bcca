import socket

import pytest

from casekeep.dashboard.audits.scanner import scan

STRIPE = "sk_live_" + "a1B2" * 6


@pytest.mark.parametrize(
    ("text", "sort"),
    [
        ("Write to ann@example.com.", "Email address"),
        ("Ring +44 20 7946 0958 today", "Phone number"),
        ("Ring (202) 555-0143.", "Phone number"),
        ("Card 4242 4242 4242 4242.", "Card number"),
        (4242424242424242, "Card number"),
        ("Pay DE89 3704 0044 0532 0130 00 now", "IBAN"),
        ("GB82WEST12345698765432", "IBAN"),
        ("My password is hunter22", "Password or key"),
        ("postgres://app:hunter22@db/shop", "Basic Auth Credentials"),
        (STRIPE, "Credential"),
        ("x " * 248 + "4242 4242 4242 4242", "Card number"),
    ],
)
def test_a_hint_names_the_field_and_the_sort(text, sort):
    [(field, sorts)] = scan({"chat": [{"said": text}]})
    assert field == "chat.0.said" and sort in sorts


def test_ordinary_work_gives_no_hint():
    values = ["2030-01-31T09:00:00+00:00", "4242 4242 4242 4241", "DE00370400440532013000", "40.00", "order-20417"]
    assert list(scan([*values, "3f2b8c1e-9d4a-4e6b-8a7c-1b2c3d4e5f60", "ab12" * 16, None, True])) == []


def test_a_field_named_as_a_secret_is_a_hint_and_a_sensitive_key_is_not_repeated():
    found = dict(scan({"password": "hunter22", "ann@example.com": {"card": "4242424242424242"}}))
    assert found == {"password": ["Password or key"], "…": ["Email address"], "….card": ["Card number"]}


def test_no_provider_is_asked_whether_a_secret_is_live(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("It looked up a host."))
    assert "Stripe Access Key" in dict(scan(STRIPE))[""]
