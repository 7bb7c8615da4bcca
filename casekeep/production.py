"""What CASEKEEP_PRODUCTION demands of the environment. gunicorn's settings read this before Django is loaded."""

import os
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

MAKE_ONE = "Make one with `openssl rand -hex 32`"
# The first is the least that Django's own check accepts.
SECRET_LENGTH, TOKEN_LENGTH = 50, 32
DISTINCT_CHARACTERS = 10


def is_on() -> bool:
    """A misspelt value is refused, since it would otherwise switch every protection off."""
    said = os.environ.get("CASEKEEP_PRODUCTION", "").strip().lower()
    if said not in ("", "0", "false", "1", "true"):
        raise ImproperlyConfigured("CASEKEEP_PRODUCTION must be true or false.")
    return said in ("1", "true")


def log_format() -> str:
    chosen = os.environ.get("CASEKEEP_LOG_FORMAT") or ("json" if is_on() else "text")
    if chosen not in ("json", "text"):
        raise ImproperlyConfigured("CASEKEEP_LOG_FORMAT must be json or text.")
    return chosen


def site() -> SplitResult | None:
    """The public address, if it is one that production can use."""
    try:
        url = urlsplit(os.environ.get("CASEKEEP_PUBLIC_URL", "").rstrip("/"))
        usable = url.scheme == "https" and url.hostname and url.port != 0
    except ValueError:
        return None
    return url if usable and not (url.username or url.path or url.query or url.fragment) else None


def require_fit() -> None:
    """Name all that is wrong at once, and never the value of a secret."""
    if not is_on():
        return
    faults = []
    if not (secret := os.environ.get("CASEKEEP_SECRET_KEY")):
        faults.append(
            f"CASEKEEP_SECRET_KEY is not set. {MAKE_ONE}, or, if there is data already, use secret_key in its home."
        )
    elif _is_weak(secret, SECRET_LENGTH):
        faults.append(
            f"CASEKEEP_SECRET_KEY needs {SECRET_LENGTH} or more random characters. {MAKE_ONE}. "
            "If data was written under this one, keep it in CASEKEEP_RETIRED_KEYS."
        )
    if (token := os.environ.get("CASEKEEP_METRICS_TOKEN")) and _is_weak(token, TOKEN_LENGTH):
        faults.append(f"CASEKEEP_METRICS_TOKEN needs {TOKEN_LENGTH} or more random characters. {MAKE_ONE}.")
    if site() is None:
        faults.append("Set CASEKEEP_PUBLIC_URL to the site's address with no path, as in https://casekeep.example.com.")
    if not Path(os.environ.get("CASEKEEP_LEDGER", "")).is_absolute():
        faults.append(
            "Set CASEKEEP_LEDGER to the full path of the erasure ledger, on storage that every process shares "
            "and that outlives the database. If the home has an erasure-ledger.jsonl, move it there."
        )
    if faults:
        raise ImproperlyConfigured(" ".join(["Casekeep will not start in production.", *faults]))


def _is_weak(secret: str, length: int) -> bool:
    is_repetition = secret in (secret + secret)[1:-1]
    is_monotonous = len(set(secret)) < DISTINCT_CHARACTERS
    return len(secret) < length or is_repetition or is_monotonous or secret.startswith("django-insecure-")
