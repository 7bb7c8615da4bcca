"""What the scan takes for an identifier, and what it leaves."""

import json
import pickle
from base64 import b64encode

import pytest

from retention.rules import mentions
from retention.rules.mentions import find

PAT, IBAN, VISA = "email:pat@example.com", "iban:DE89370400440532013000", "card:4111111111111111"
US, UK = "phone:+14155552671", "phone:+442079460958"


def found(content, region=""):
    return sorted(each.identifier for each in find(content, region=region) if each.certain)


@pytest.mark.parametrize(
    ("content", "identifier"),
    [
        ("Write to Pat@Example.COM.", PAT),
        ("'pat@example.com'", PAT),
        ("see...<mailto:pat@example.com?subject=Hi>", PAT),
        ("https://shop.example/reset?to=pat%40example.com&x=1", PAT),
        ("pat&#64;example.com", PAT),
        ("pat [at] example [dot] com", PAT),
        ("邮箱是pat\uff20example.com谢谢", PAT),
        ("pat@exam\u200bple.com", PAT),
        (json.dumps({"text": "Mail:\npat@example.com"}), PAT),
        (json.dumps(json.dumps({"text": "Mail:\npat@example.com"})), PAT),
        ('"pat\\u0040example.com"', PAT),
        ({"pat@example.com": {"orders": 2}}, PAT),
        ({"$format": "pickle", "data": {"$base64": b64encode(pickle.dumps(["pat@example.com"])).decode()}}, PAT),
        ("O'Neil+shop@bücher.example", "email:o'neil+shop@xn--bcher-kva.example"),
        ("DE89 3704 0044 0532 0130 00 is mine", IBAN),
        ("de89-3704-0044-0532-0130-00", IBAN),
        ("IBAN:DE89370400440532013000.", IBAN),
        ("DE89\u00a03704\u00a00044\u00a00532\u00a00130\u00a000", IBAN),
        ("GB82 WEST 1234 5698 7654 32 TODAY", "iban:GB82WEST12345698765432"),
        ("4111 1111 1111 1111 12/29", VISA),
        ("4111-1111-1111-1111", VISA),
        ("4111 1111 1111 1111 123", VISA),
        ({"card": 4111111111111111}, VISA),
        ("3782 822463 10005", "card:378282246310005"),
        ("+1 (415) 555-2671", US),
        ("+14155552671", US),
        ("tel:+1.415.555.2671x12", US),
        ("+44 (0)20 7946 0958 10:30", UK),
        ("0044 20 7946 0958", UK),
        ("+44\u201120\u20117946\u20110958", UK),
        ("+44 7700 900123", "phone:+447700900123"),
    ],
)
def test_any_usual_spelling_gives_one_normal_form(content, identifier):
    assert found(content) == [identifier]


@pytest.mark.parametrize(
    ("content", "region", "identifier"),
    [
        ("(415) 555-2671", "US", US),
        ("San Francisco, CA 94107 415-555-2671", "US", US),
        ("Call me on 4155552671.", "US", US),
        ({"homePhone": [4155552671]}, "US", US),
        ("020 7946 0958", "GB", UK),
        ("030/901820", "DE", "phone:+4930901820"),
        ("06 12 34 56 78", "FR", "phone:+33612345678"),
        ("(415) 555-2671", "", "phone:4155552671"),
        ("020 7946 0958", "", "phone:02079460958"),
    ],
)
def test_a_national_number_is_read_by_the_region(content, region, identifier):
    assert found(content, region) == [identifier]


def test_identifiers_side_by_side_are_all_found():
    row = "7,pat@example.com,+1 415 555 2671 / 415 555 2672,4111111111111111,DE89370400440532013000"
    assert found(row, "US") == [VISA, PAT, IBAN, US, "phone:+14155552672"]


@pytest.mark.parametrize("region", ["", "US", "DE"])
@pytest.mark.parametrize(
    "content",
    [
        "Order #W2378156 has item 4155552671, on flight HAT136.",
        "Headphones (4155552671)",
        {"name": "Phone", "item_id": "4155552671"},
        "Tracking number: 4111111111111111",
        "4111 1111 1111 1112",
        "DE89 3704 0044 0532 0130 01",
        "0.4111111111111111",
        "2024-05-15 15:00:00, 05/15/2024 10 and 01.02.2024 1030",
        "192.168.100.200",
        "$1 234 567.89, or +1234567.89",
        "41111111-1111-1111-8111-415555267100",
        "logo@2x.png and react@18.2.0",
        {"$base64": "not base64"},
    ],
)
def test_other_numbers_and_codes_are_not_reported(content, region):
    assert found(content, region) == []


@pytest.mark.parametrize(
    "unit", ["a", "a@", "a.", "a'", "@a.", "1", "1 ", "+1", "(", "\\", "&#1", "%40", "DE89 ", "4111 ", "\u0301\u0316"]
)
def test_hostile_text_is_only_ever_read_in_short_stretches(unit, monkeypatch):
    """The libraries are not linear, so they must get short stretches, and fewer than there are characters."""
    given = []

    def watch(owner, name):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda text, *rest, **named: given.append(text) or real(text, *rest, **named))

    watch(mentions.identifiers, "parse")
    watch(mentions.iban, "is_valid")
    watch(mentions, "PhoneNumberMatcher")
    text = unit * (5000 // len(unit))
    assert found({"k" * 5000: [text, *range(100)]}, "US") == []
    assert max(map(len, given), default=0) < 600
    assert len(given) < len(text)
