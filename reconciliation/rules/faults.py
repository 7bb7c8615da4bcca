"""The ways in which a connector's call can fail, each with an explanation for its administrator."""

from enum import StrEnum


class Fault(StrEnum):
    BAD_URL = "bad_url"
    REFUSED_ADDRESS = "refused_address"
    UNREACHABLE = "unreachable"
    TIMEOUT = "timeout"
    DROPPED = "dropped"
    TOO_LARGE = "too_large"
    CREDENTIAL = "credential"
    THROTTLED = "throttled"
    SERVER_ERROR = "server_error"
    REDIRECTED = "redirected"
    UNEXPECTED_STATUS = "unexpected_status"
    UNREADABLE = "unreadable"
    UNPROVEN = "unproven"
    UNSUITED = "unsuited"
    WRONG_MODE = "wrong_mode"
    NO_PAYMENT = "no_payment"
    NO_CALENDAR = "no_calendar"
    SETTINGS = "settings"
    BROKEN = "broken"
    CACHED = "cached"
    ERROR_ANSWER = "error_answer"
    PAGING_UNDECLARED = "paging_undeclared"
    PAGING_MISMATCH = "paging_mismatch"
    UNFINISHED_SEARCH = "unfinished_search"
    FINDS_ANY_KEY = "finds_any_key"
    NO_KEY = "no_key"
    STATUS_UNDECLARED = "status_undeclared"
    MINOR_UNITS = "minor_units"
    REJECTS_SENDS = "rejects_sends"
    NO_READ_REFUNDS = "no_read_refunds"
    NO_READ_CHARGES = "no_read_charges"
    NO_READ_PAYMENT_INTENTS = "no_read_payment_intents"
    NO_WRITE_REFUNDS = "no_write_refunds"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]

    @property
    def is_outage(self) -> bool:
        """Whether the whole destination seems to be down, so that other calls to it had better wait."""
        return self in (Fault.UNREACHABLE, Fault.TIMEOUT)

    @property
    def is_transient(self) -> bool:
        """Whether the same call may well be answered later."""
        return self.is_outage or self in (Fault.DROPPED, Fault.THROTTLED, Fault.SERVER_ERROR, Fault.CACHED)


# A later successful call does not clear these. They last until an effect is found, or the settings change.
UNTIL_FOUND = (Fault.UNPROVEN, Fault.NO_KEY, Fault.STATUS_UNDECLARED)
REJECTIONS_IN_A_ROW = 3

_PERMISSION = "The restricted key lacks the permission to {}. Grant it in Stripe's Dashboard."
_EXPLANATIONS = {
    Fault.BAD_URL: "The URL is not valid once its values are filled in. Check its placeholders.",
    Fault.REFUSED_ADDRESS: "The host has a link-local or metadata address, which is refused. Check the URL.",
    Fault.UNREACHABLE: "No connection could be made. Check the URL, the certificate, and that the service is up.",
    Fault.TIMEOUT: "The destination did not answer in time. Check that it is up, or raise the timeout.",
    Fault.DROPPED: "The connection ended before the answer did. Check any proxy on the way.",
    Fault.TOO_LARGE: "The answer was over 1 MiB. Ask for smaller pages.",
    Fault.CREDENTIAL: "The destination refused the credential, which may have expired. Enter a new one.",
    Fault.THROTTLED: "The destination asked Casekeep to slow down. It will wait for as long as it was told.",
    Fault.SERVER_ERROR: "The destination answered with a server error. Casekeep will look again.",
    Fault.REDIRECTED: "The destination redirected the call, and that is not followed. Give the final URL.",
    Fault.UNEXPECTED_STATUS: "The answer had a status that means nothing here. Check the URL and method.",
    Fault.UNREADABLE: "The answer was empty, a list, or in another shape. Check the URL and the field mapping.",
    Fault.UNPROVEN: (
        "The readback answers “not found”, and has never found an effect with these settings, so its URL may be "
        "mistyped. Check the URL. Absence counts once it has found one."
    ),
    Fault.UNSUITED: "The effect lacks the action or the fields that this connector looks it up by. Look by hand.",
    Fault.WRONG_MODE: (
        "A live key serves only production, and a test key only other environments. Enter the other key, or give "
        "each environment a destination of its own."
    ),
    Fault.NO_PAYMENT: "The destination does not know the payment. Check its ID, and the key's account and mode.",
    Fault.NO_CALENDAR: "There is no calendar at this URL. Create it, or correct the URL.",
    Fault.SETTINGS: "The settings cannot be read, as their class or the secret key changed. Enter them again.",
    Fault.BROKEN: "The connector raised an error. The worker's log has where.",
    Fault.CACHED: (
        "The answer came from a cache, so it proves nothing. Give a URL that goes around the cache, or have the cache "
        "honour “Cache-Control: no-cache”. An answer dated over five minutes ago counts as cached too."
    ),
    Fault.ERROR_ANSWER: (
        "The answer had a success status, but its body reports an error or a partial result. Check the URL and the "
        "credential. If “not found” is answered this way, give a readback URL that answers 404, or set readback.search."
    ),
    Fault.PAGING_UNDECLARED: (
        "The search cannot show that an effect is absent, as its settings do not say how the list is paged. Set "
        "readback.search.paging (“How the list is paged” in the form). It is “none” if there is only ever one page."
    ),
    Fault.PAGING_MISMATCH: (
        "The list is not paged as the settings say, so its end was not reached. Check readback.search.paging, and the "
        "fields and the parameter that go with it."
    ),
    Fault.UNFINISHED_SEARCH: (
        "The connector found nothing, and does not declare that it read to the end. Once its class follows all "
        "paging, set reads_every_page = True on it."
    ),
    Fault.FINDS_ANY_KEY: (
        "The readback also finds a record for a key that was never sent, so what it finds may be another effect's. "
        "Check that readback.url has {idempotency_key} where the destination reads it, or set readback.search."
    ),
    Fault.NO_KEY: (
        "The record holds no idempotency key, and may be an earlier effect's. Put {idempotency_key} in readback.url. "
        "If the destination keeps no keys, set readback.created_field, and map the amount in readback.fields."
    ),
    Fault.STATUS_UNDECLARED: (
        "The record has a status of its own, which does not say that it succeeded. Set readback.status (“Records have "
        "a status” in the form), to say which values mean succeeded, pending and failed."
    ),
    Fault.MINOR_UNITS: (
        "Destinations disagree on this currency's minor unit, so a guess could be out by 100 times. Give this "
        "destination's own in minor_unit_exponents."
    ),
    Fault.REJECTS_SENDS: "The destination has accepted none of the latest sends. Check the URL, method and body.",
    Fault.NO_READ_REFUNDS: _PERMISSION.format("read refunds"),
    Fault.NO_READ_CHARGES: _PERMISSION.format("read charges (rak_charge_read)"),
    Fault.NO_READ_PAYMENT_INTENTS: _PERMISSION.format("read payment intents (rak_payment_intent_read)"),
    Fault.NO_WRITE_REFUNDS: _PERMISSION.format("write refunds"),
}


class Unsuited(Exception):
    """A connector cannot send this effect as it was approved. The message says what to propose instead."""


def for_status(status: int) -> Fault:
    if status in (401, 403):
        return Fault.CREDENTIAL
    if status == 429:
        return Fault.THROTTLED
    if 300 <= status < 400:
        return Fault.REDIRECTED
    return Fault.SERVER_ERROR if status >= 500 else Fault.UNEXPECTED_STATUS
