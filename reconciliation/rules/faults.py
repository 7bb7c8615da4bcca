"""Why a connector could not tell, in words for its administrator."""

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

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]

    @property
    def is_outage(self) -> bool:
        """Whether the whole destination seems to be down, so that other calls to it had better wait."""
        return self in (Fault.UNREACHABLE, Fault.TIMEOUT)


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
