"""Finding email addresses, phone numbers, IBANs and card numbers in content.

Every repetition in a pattern is bounded, so the time is linear in the length of any text.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from typing import Any

import phonenumbers
import regex
from phonenumbers import Leniency, PhoneMetadata, PhoneNumberMatcher
from stdnum import iban, luhn, numdb

from retention.rules import identifiers
from retention.rules.plain_text import plain_text


class MentionKind(StrEnum):
    EMAIL = "email"
    PHONE = "phone"
    IBAN = "iban"
    CARD = "card"

    @property
    def label(self) -> str:
        return {"email": "Email address", "phone": "Phone number", "iban": "IBAN", "card": "Card number"}[self]


@dataclass(frozen=True)
class Found:
    kind: MentionKind
    # In normal form, as a data subject: `email:pat@example.com`, `phone:+14155552671`, `iban:DE89…` or `card:4111…`.
    identifier: str
    written: str
    # False for digits that could as well be an order's number. They count only when someone asks about those digits.
    certain: bool = True


# Scripts that put no spaces between words are left out, so that the words beside an address are not taken for it.
_LETTER = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u30fc]]"
_LOCAL = rf"[{_LETTER}0-9_.+%'-]"
_EMAIL = regex.compile(
    rf"(?<![{_LETTER}0-9_])[{_LETTER}0-9_]{_LOCAL}{{0,63}}+@(?:[{_LETTER}0-9-]{{1,63}}+\.){{1,8}}"
    rf"(?:xn--[a-z0-9-]{{1,59}}|{_LETTER}{{2,24}}+)",
    regex.VERSION1,
)
_FILE_NAME = regex.compile(r"\.(?:png|jpe?g|gif|svg|webp|css|js)$", regex.IGNORECASE)

_START, _END = r"(?<![0-9A-Za-z])", r"(?![0-9A-Za-z])"
_IBAN_START = regex.compile(rf"{_START}([A-Za-z]{{2}}) ?[0-9]{{2}}(?=(?:[ .-]?[0-9A-Za-z]){{11}})")
_CARD = regex.compile(
    rf"{_START}(?<![0-9]\.|\+)[2-6][0-9]{{3}}(?:[0-9]{{9,15}}"
    rf"|(?P<gap>[ .-])(?:[0-9]{{6}}(?P=gap)[0-9]{{4,5}}"
    rf"|[0-9]{{4}}(?:(?P=gap)[0-9]{{4}}){{2}}(?P<more>(?P=gap)[0-9]{{3}})?)){_END}"
)
# The first digits and the lengths that the card networks issue.
_ISSUED = regex.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:35|6\d)\d{14}(?:\d{3})?"
)
# Runs of digits that are known to be something else: UUIDs, dates and network addresses.
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_OTHER_DIGITS = regex.compile(
    rf"{_START}(?<![0-9][./-]|\+)(?:[0-9a-fA-F]{{8}}(?:-[0-9a-fA-F]{{4}}){{3}}-[0-9a-fA-F]{{12}}"
    r"|(?:19|20)[0-9]{2}[-/.][01][0-9][-/.][0-3][0-9]|[0-3]?[0-9][-/.][0-3]?[0-9][-/.](?:19|20)[0-9]{2}"
    rf"|{_OCTET}(?:\.{_OCTET}){{3}})(?![0-9]|\.[0-9])"
)
# Enough for two or three numbers in a row. A longer run of digits is a table.
_NUMBERS = regex.compile(
    r"(?:\(?\+ ?|(?<![0-9A-Za-z_#$€£+]|[0-9][ ./)-]|[0-9A-Za-z]-)\(?)[0-9](?:[ ()./-]{0,3}+[0-9]){6,45}+"
)
# After a run, these make its last group part of a code or a time. An `x` begins an extension.
_GOES_ON = regex.compile(r"[0-9A-Za-wyz_]|-[A-Za-z]|:[0-9]")
_GROUP_END = regex.compile(r"(?<=[0-9])(?=[ /]|$)")
_DECIMAL = regex.compile(r"\+?[0-9]+\.[0-9]+")
# Layouts that say "phone number" with no country known: North America's, and those that start with a trunk zero.
_NATIONAL = regex.compile(
    r"(?:1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}|(?=(?:\D{0,3}\d){10,12}$)\(?0[1-9]\d{0,3}[ )./-].+"
)
_CUE_LENGTH = 40
_PHONE_CUE = regex.compile(
    r"(?:(?<!\p{L})(?i:(?:tele|télé|cell)?phone|tel|tél|tel[eé]fono?|mobile?|cell|handy|call|fax|sms|whatsapp|msisdn"
    r"|(?:text|reach|ring|contact) (?:me|us|him|her|them)|my number)|Phone|Mobile)(?:s|ed)?(?!\p{Ll})[^0-9;]{0,30}$"
)
_OTHER_CUE = regex.compile(
    r"(?:(?<!\p{L})(?i:order|item|product|flight|invoice|tracking|booking|reservation|ticket|serial|sku|imei|ref"
    r"|reference|id)|I[Dd])s?(?i:[ _-]?(?:id|number|no|nr)s?)?(?: is)?[^\p{L}0-9;]{0,8}$"
)
_PHONE_DIGITS, _BARE_PHONE_DIGITS = range(identifiers.MIN_PHONE_DIGITS, 18), range(9, 14)
_BLANK = "\x00"


def find(content: Any, *, region: str) -> list[Found]:
    """Each identifier once. `region` is the country of phone numbers that name none, or empty."""
    text, found = plain_text(content), list[Found]()
    # What one reader takes is blanked out, so that the digits of an IBAN are not also a phone number.
    if "@" in text:
        text = _take(text, _EMAIL, _email, found)
    text = _take(text, _IBAN_START, _iban, found)
    text = _OTHER_DIGITS.sub(_BLANK, text)
    text = _take(text, _CARD, _card, found)
    for run in _NUMBERS.finditer(text):
        found += _phones(run, region)
    first: dict[str, Found] = {}
    for each in sorted(found, key=lambda each: not each.certain):
        first.setdefault(each.identifier, each)
    return list(first.values())


def tag_spellings(found: Found) -> list[str]:
    """How an agent may have written it as a tag. Emails and phone numbers already match in any spelling."""
    if found.kind in (MentionKind.EMAIL, MentionKind.PHONE):
        return [found.identifier]
    compact = found.identifier.partition(":")[2]
    values = {compact, found.written, *(gap.join(regex.findall(".{1,4}", compact)) for gap in " -")}
    return [prefix + value for prefix in (f"{found.kind}:", "account:", "") for value in sorted(values)]


def _take(
    text: str, pattern: regex.Pattern[str], read: Callable[[regex.Match[str]], Found | None], found: list[Found]
) -> str:
    """Add what `read` makes of each match to `found`, and return the text without it."""
    rest, position = [], 0
    for match in pattern.finditer(text):
        if match.start() >= position and (each := read(match)):
            found.append(each)
            rest.append(text[position : match.start()])
            position = match.start() + len(each.written)
    return _BLANK.join([*rest, text[position:]])


def _email(match: regex.Match[str]) -> Found | None:
    if _FILE_NAME.search(match[0]):
        return None
    read = identifiers.parse(match[0], region="")
    return Found(MentionKind.EMAIL, read.exact, match[0]) if read.kind == identifiers.EMAIL else None


def _iban(start: regex.Match[str]) -> Found | None:
    pattern = _iban_pattern(start[1].upper())
    whole = pattern.match(start.string, start.start()) if pattern else None
    if not whole or not iban.is_valid(whole[0], check_country=False):
        return None
    return Found(MentionKind.IBAN, f"iban:{iban.compact(whole[0])}", whole[0])


@functools.cache
def _iban_pattern(country: str) -> regex.Pattern[str] | None:
    """The registry gives each country's layout, such as `8!n10!n`, and so where its IBANs end."""
    layout = numdb.get("iban").info(country)[0][1].get("bban", "")
    length = sum(map(int, regex.findall(r"\d+", layout)))
    return regex.compile(rf"..(?:[ .-]?[0-9A-Za-z]){{{length + 2}}}{_END}") if length else None


def _card(match: regex.Match[str]) -> Found | None:
    # Three more digits are as likely to be its security code.
    for written in (match[0].removesuffix(match["more"] or ""), match[0]):
        digits = phonenumbers.normalize_digits_only(written)
        if _ISSUED.fullmatch(digits) and luhn.is_valid(digits):
            return Found(MentionKind.CARD, f"card:{digits}", written, not _OTHER_CUE.search(_before(match)))
    return None


def _phones(run: regex.Match[str], region: str) -> list[Found]:
    """A run of digits may hold several numbers, with a postcode before them or a time after."""
    text, before = run[0] if ")" in run[0] else run[0].removeprefix("("), _before(run)
    if _GOES_ON.match(run.string, run.end()):
        text = text.rpartition(" ")[0]
    doubted = "+" not in text and bool(_OTHER_CUE.search(before))
    announced = not doubted and bool(_PHONE_CUE.search(before))
    if text.isdigit():
        wanted = _PHONE_DIGITS if announced else () if doubted else _BARE_PHONE_DIGITS
        return [_phone(text, region, certain=announced)] if len(text) in wanted else []
    if not (written := _first_number(text, region, announced=announced)):
        text, doubted = text.partition(" ")[2], False
        written = _first_number(text, region, announced=False)
    found = []
    while written:
        found.append(_phone(written, region, certain=not doubted))
        text = text[len(written) :].lstrip(" /-")
        written = _first_number(text, region, announced=announced)
    return found


def _phone(written: str, region: str, *, certain: bool) -> Found:
    return Found(MentionKind.PHONE, identifiers.parse(f"phone:{written}", region=region).exact, written, certain)


def _first_number(text: str, region: str, *, announced: bool) -> str | None:
    """The longest start of `text` that is a valid number, or else looks like one, or else was called one."""
    starts = [text[: end.start()] for end in _GROUP_END.finditer(text)][::-1]
    sized = [each for each in starts if sum(map(str.isdigit, each)) in _PHONE_DIGITS and not _DECIMAL.fullmatch(each)]
    valid = (each for each in sized if _is_valid(each, region))
    return next(chain(valid, filter(_looks_dialled, sized), sized if announced else ()), None)


def _is_valid(written: str, region: str) -> bool:
    """Whether its country has such a number, and groups it so. Digits alone prove nothing."""
    if written.isdigit():
        return False
    dialled = regex.sub(r"^\(?00", "+", written)
    if "+" not in dialled and sum(map(str.isdigit, written)) not in _national_lengths(region):
        return False
    matches = PhoneNumberMatcher(dialled, region or None, leniency=Leniency.STRICT_GROUPING, max_tries=1)
    return any(match.start == 0 and match.end == len(dialled) for match in matches)


@functools.cache
def _national_lengths(region: str) -> set[int]:
    """With and without the trunk prefix. Parsing is slow, so a table of figures should not get that far."""
    country = PhoneMetadata.metadata_for_region(region)
    if not (country and country.general_desc):
        return set()
    trunk = len(country.national_prefix or "")
    return {length + extra for length in country.general_desc.possible_length for extra in (0, trunk)}


def _looks_dialled(written: str) -> bool:
    if regex.match(r"\(?(?:\+|00[1-9]\d{0,2}[ )-])", written):
        return identifiers.parse(f"phone:{written}", region="").number is not None
    return bool(_NATIONAL.fullmatch(written))


def _before(match: regex.Match[str]) -> str:
    return match.string[max(match.start() - _CUE_LENGTH, 0) : match.start()]
