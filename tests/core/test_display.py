from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone
from django.utils.html import strip_tags

from core.templatetags import ui
from core.web.display import quantities, values

NOW = datetime(2026, 3, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("amount", "currency", "shown"),
    [
        ("1250.5", "EUR", "1,250.50 EUR"),
        (Decimal("1200.0000"), "JPY", "1,200 JPY"),
        ("1.5", "KWD", "1.500 KWD"),
        ("0.00499", "USD", "0.00499 USD"),
        (Decimal("1E+3"), "USD", "1,000.00 USD"),
    ],
)
def test_money_is_padded_and_never_rounded(amount, currency, shown):
    assert quantities.money(amount, currency) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(0, "0 seconds"), (60, "1 minute"), (5400, "1 hour 30 minutes"), (90_061, "1 day 1 hour"), (None, "—")],
)
def test_a_duration_shows_its_two_largest_units(seconds, shown):
    assert strip_tags(ui.duration(seconds)) == shown


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [
        (-5, "just now"),
        (30, "in under a minute"),
        (-7300, "2 hours ago"),
        (86_399.5, "in 1 day"),
        (-800 * 86_400, "2 years ago"),
    ],
)
def test_a_time_is_told_relative_to_now(seconds, shown):
    assert quantities.relative(NOW + timedelta(seconds=seconds), now=NOW) == shown


def test_the_last_moment_of_the_calendar_can_be_shown_in_any_zone():
    with timezone.override("Asia/Tokyo"):
        assert "31 Dec 9999" in ui.when(datetime.max.replace(tzinfo=UTC))


@pytest.mark.parametrize("show", [ui.fields, ui.raw_json, lambda value: ui.diff({}, value)])
def test_keys_and_values_stay_text_and_hide_nothing(show):
    shown = show({"<b>\u202e": ["<script>", "\x00\ud800\U000e0041"]})
    assert "<b>" not in shown
    assert "<script>" not in shown
    assert "&lt;b&gt;" in shown
    assert not set(shown) & set("\u202e\x00\ud800\U000e0041")


def test_deep_nesting_falls_back_to_json_and_loses_nothing():
    value = "the core"
    for _ in range(64):
        value = {"inner": value}
    shown = ui.fields(value)
    assert shown.count("<dl") == values.MAX_DEPTH
    assert "the core" in shown


def test_differences_name_only_what_changed():
    before = {"same": 1, "flag": 1, "gone": None, "order": {"id": "a", "lines": [1]}}
    after = {"same": 1, "flag": True, "new": None, "order": {"id": "a", "lines": [1, 2]}}
    assert list(values.changes(before, after)) == [
        values.Change(("Flag",), 1, True),
        values.Change(("Gone",), removed=True),
        values.Change(("Order", "Lines"), [1], [1, 2]),
        values.Change(("New",), added=True),
    ]


def test_a_meter_with_a_limit_of_nothing_is_full():
    assert 'value="100"' in ui.meter(0, 0, "Budget")
