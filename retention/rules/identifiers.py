"""Reading a data subject's identifier by its kind.

An email address or a phone number is the same person however it is written. Anything else may be case-sensitive.
"""

import re
import unicodedata
from dataclasses import dataclass

import phonenumbers
from email_validator import EmailNotValidError, validate_email
from phonenumbers import PhoneNumber, ValidationResult

from core.rules.names import INVISIBLE, normal_form, normalise

EMAIL, PHONE, OTHER = "email", "phone", "other"
MAX_CONTACT_LENGTH, MIN_PHONE_DIGITS = 400, 7

_EMAIL_PREFIX = re.compile(r"(.*[^a-z])?(e?-?mail|mailto)([^a-z]?address)?")
_PHONE_PREFIX = re.compile(r"(.*[^a-z])?(tel|[a-z]*phone|mobile|cell|sms|msisdn)([^a-z]?(number|no))?")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+\.[^\s@]+")
_NUMBER = re.compile(r"(?P<number>[(+ ]*\d[\d ()./\u2010-\u2015\u2212-]*)(?:[;,]? ?(?:ext[.=]?|x) ?(?P<line>\d+))?")


@dataclass(frozen=True)
class Identifier:
    kind: str
    # As it was given, less the spaces around its prefix and its value.
    spelling: str
    value: str
    # What it is stored as. Two identifiers with one `exact` are one person.
    exact: str
    # Shared by identifiers that may or may not be one person, such as those that differ only in letter case.
    family: str
    number: PhoneNumber | None = None

    @property
    def folded(self) -> str:
        """What subjects were stored as before their kinds were told apart."""
        return _trimmed(normalise(self.spelling))


def parse(given: str, *, region: str) -> Identifier:
    """`region` is the country of phone numbers that name none, or empty."""
    spelling = _trimmed(given)
    family = _trimmed(normal_form(spelling))
    if len(spelling) <= MAX_CONTACT_LENGTH:
        *prefixes, text = (part.strip() for part in unicodedata.normalize("NFKC", INVISIBLE.sub("", given)).split(":"))
        prefix = normal_form(prefixes[-1]) if prefixes else ""
        if contact := _email(spelling, prefix, text) or _phone(spelling, prefix, text, region):
            if contact.kind != OTHER:
                return contact
            family = contact.family
    return Identifier(OTHER, spelling, spelling.partition(":")[2] or spelling, spelling, family)


def _trimmed(text: str) -> str:
    return "".join(part.strip() for part in text.partition(":"))


def _email(spelling: str, prefix: str, text: str) -> Identifier | None:
    """Under a prefix such as `user:`, an address is some system's own identifier, and only its family is known."""
    if not (address := _address(text.partition("?")[0] if prefix == "mailto" else text)):
        return None
    kind = EMAIL if not prefix or _EMAIL_PREFIX.fullmatch(prefix) else OTHER
    return Identifier(kind, spelling, address, f"email:{address}", f"email:{address}")


def _address(text: str) -> str | None:
    if "@" not in text:
        return None
    try:
        read = validate_email(text, check_deliverability=False, allow_quoted_local=True, allow_display_name=True)
    except EmailNotValidError:
        # Mail cannot reach a domain such as `corp.local` from outside, but it still names someone.
        bare = text.rpartition("<")[2].removesuffix(">").rstrip(".")
        return bare.lower() if _ADDRESS.fullmatch(bare) else None
    return f"{read.local_part}@{read.ascii_domain}".lower()


def _phone(spelling: str, prefix: str, text: str, region: str) -> Identifier | None:
    if not (written := _NUMBER.fullmatch(normal_form(text))):
        return None
    typed = written["number"]
    dialled = re.sub(r"^[( ]*(\+|00)", "+", typed)
    if number := _number(dialled, region):
        digits = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    else:
        digits = "+" * dialled.startswith("+") + phonenumbers.normalize_digits_only(dialled)
    if _PHONE_PREFIX.fullmatch(prefix):
        kind = PHONE
    elif len(digits) < MIN_PHONE_DIGITS or (prefix and not (number and "+" in typed)):
        return None
    else:
        # Digits alone are as likely to be an account's number, unless the country has such a phone number.
        kind = (
            PHONE if number and not prefix and (phonenumbers.is_valid_number(number) or not typed.isdigit()) else OTHER
        )
    extension = f";ext={written['line']}" if written["line"] else ""
    return Identifier(kind, spelling, digits, f"phone:{digits}{extension}", f"phone:{digits}", number)


def _number(text: str, region: str) -> PhoneNumber | None:
    try:
        number = phonenumbers.parse(text, region or None)
    except phonenumbers.NumberParseException:
        return None
    return number if phonenumbers.is_possible_number_with_reason(number) == ValidationResult.IS_POSSIBLE else None
