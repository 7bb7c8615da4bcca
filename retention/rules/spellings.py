"""The other ways in which an identifier is written: in tags that survive only as hashes, and in content."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import phonenumbers
import regex
from phonenumbers import PhoneNumber, PhoneNumberFormat

from core.rules import jsontext
from core.rules.names import normal_form
from retention.rules.identifiers import EMAIL, PHONE, Identifier, parse

_EMAIL_PREFIXES = ("email:", "", "mailto:", "mail:", "e-mail:", "email_address:")
_PHONE_PREFIXES = ("phone:", "", "tel:", "mobile:", "sms:", "phone_number:")
_SEPARATORS = ("", " ", "-", ".")
_GAP = r"[\s()./\p{Dash}]{0,3}"
_ADDRESS = regex.compile(r"(?<![\w.+%-])[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_ASCII_ADDRESS = regex.compile(_ADDRESS.pattern, regex.ASCII)
_NUMBER = regex.compile(r"[(+]{0,2}\d[\d ()./-]{5,24}\d")
# Shorter than this, a value with no prefix could be anyone's amount or date.
_MIN_LENGTH, _MIN_DIGITS = 6, 11


def usual(identifier: Identifier) -> set[str]:
    """Its common spellings, folded. A tag whose text is gone can be found only by hashing guesses."""
    if identifier.kind == EMAIL:
        local, _, domain = identifier.value.rpartition("@")
        values = {identifier.value, f"{local}@{'.'.join(map(_readable_label, domain.split('.')))}".casefold()}
        prefixes = _EMAIL_PREFIXES
    elif identifier.kind == PHONE and identifier.exact == identifier.family:
        values = set(_layouts(identifier.number)) if identifier.number else {identifier.value}
        prefixes = _PHONE_PREFIXES
    else:
        return {identifier.folded}
    values.add(identifier.folded.rpartition(":")[2])
    return {identifier.folded, *(prefix + value for prefix in prefixes for value in values)}


def national_forms(identifier: Identifier) -> list[str]:
    """What a number is stored as if it was written with no `+`, while no region was set."""
    if not (number := identifier.number) or identifier.exact != identifier.family:
        return []
    significant = phonenumbers.national_significant_number(number)
    dialled = phonenumbers.normalize_digits_only(phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL))
    return [f"phone:{digits}" for digits in {significant, dialled, f"{number.country_code}{significant}"}]


def international_forms(identifier: Identifier) -> list[str]:
    """What a number with no known country could be, in any country."""
    if identifier.kind != PHONE or identifier.number or identifier.value.startswith("+"):
        return []
    codes = ("", *phonenumbers.COUNTRY_CODE_TO_REGION_CODE)
    readings = (parse(f"phone:+{code}{identifier.value}", region="") for code in codes)
    return [each.exact for each in readings if each.number]


def search_texts(identifier: Identifier) -> set[str]:
    """A record that has all the words of any of these may mention it."""
    texts = {identifier.value, identifier.spelling.partition(":")[2] or identifier.spelling}
    if number := identifier.number:
        national = phonenumbers.format_number(number, PhoneNumberFormat.NATIONAL)
        texts |= {national, " ".join(_groups(number)), *(form.partition(":")[2] for form in national_forms(identifier))}
    return texts


def is_mentioned(identifier: Identifier, content: Any) -> bool:
    """Whether `content` surely holds this identifier, and not one that only contains it."""
    leaves = [(path, str(leaf)) for path, leaf in jsontext.leaves(content) if type(leaf) in (str, int)]
    text = "\n;\n".join(part for leaf in leaves for part in leaf)
    if identifier.kind == EMAIL:
        return any(parse(address, region="").exact == identifier.exact for address in _addresses(text))
    if identifier.kind == PHONE:
        return bool(regex.search(_number_pattern(identifier), normal_form(text)))
    value, prefix = identifier.value, identifier.exact.partition(":")[0].lower()
    distinctive = len(value) >= (_MIN_DIGITS if value.isdigit() else _MIN_LENGTH)
    wanted = regex.escape(value if distinctive else identifier.exact)
    if (distinctive or value != identifier.exact) and regex.search(rf"(?<![\w-]){wanted}(?![\w-])", text):
        return True
    return any(leaf == value and prefix in path.lower() for path, leaf in leaves)


def contacts_in(content: Any) -> Iterator[str]:
    """Whatever looks like an address or a number, under each usual prefix."""
    for _, leaf in jsontext.leaves(content):
        if isinstance(leaf, str):
            yield from (prefix + address for address in _addresses(leaf) for prefix in _EMAIL_PREFIXES)
            yield from (prefix + number for number in _NUMBER.findall(leaf) for prefix in _PHONE_PREFIXES)


def _addresses(text: str) -> set[str]:
    """The ASCII pattern finds one in text that puts no spaces around it."""
    found = [*_ADDRESS.findall(text), *_ASCII_ADDRESS.findall(text)] if "@" in text else []
    return {address.lstrip("'") for address in found}


def _readable_label(label: str) -> str:
    try:
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label


def _groups(number: PhoneNumber) -> list[str]:
    groups: list[str] = regex.findall(r"\d+", phonenumbers.format_number(number, PhoneNumberFormat.INTERNATIONAL))
    return groups[1:]


def _layouts(number: PhoneNumber) -> Iterator[str]:
    area, *rest = _groups(number)
    code, local = number.country_code or 0, "".join(rest)
    trunk = phonenumbers.ndd_prefix_for_region(phonenumbers.region_code_for_country_code(code), True) or ""
    leads = (f"+{code}", f"00{code}", f"00 {code}", f"(+{code})", f"+{code} (0)", str(code), trunk)
    starts = {lead + gap + first for lead, gap, first in product(leads, _SEPARATORS, (area, f"({area})"))}
    starts = {start.lstrip(" -.") for start in starts} | {area, f"({area})", f"({trunk}{area})"}
    groupings = {tuple(rest), (local[:3], local[3:]), (local[:-4], local[-4:]), tuple(regex.findall("..?", local))}
    ends = {separator.join(filter(None, groups)) for groups in groupings for separator in _SEPARATORS}
    for start, gap, end in product(starts, (*_SEPARATORS, "/"), ends):
        yield start + gap + end if end else start


def _number_pattern(identifier: Identifier) -> str:
    number = identifier.number
    digits = phonenumbers.national_significant_number(number) if number else identifier.value.lstrip("+")
    country = rf"(?:(?:\+|00)?{number.country_code}{_GAP})?(?:0{_GAP})?" if number else r"\+?"
    return rf"(?<![\d+]|\+\d{{1,3}}{_GAP}){country}{_GAP.join(digits)}(?!\d)"
