"""The checks that CASEKEEP_PRODUCTION turns on. gunicorn's settings use them before Django is loaded."""

import os
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

HOW_TO_GENERATE = "Make one with `openssl rand -hex 32`"
# The first is the least that Django's own check accepts.
SECRET_LENGTH, TOKEN_LENGTH = 50, 32
DISTINCT_CHARACTERS = 10


def is_on() -> bool:
    """Whether this is production. A misspelt value raises, since it would otherwise switch every protection off."""
    value = os.environ.get("CASEKEEP_PRODUCTION", "").strip().lower()
    if value not in ("", "0", "false", "1", "true"):
        raise ImproperlyConfigured("CASEKEEP_PRODUCTION must be true or false.")
    return value in ("1", "true")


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


def require_safe_settings() -> None:
    """In production, raise one error that lists every unsafe setting. It never quotes a secret."""
    if not is_on():
        return
    errors = []
    if not (secret := os.environ.get("CASEKEEP_SECRET_KEY")):
        errors.append(
            f"CASEKEEP_SECRET_KEY is not set. {HOW_TO_GENERATE}, "
            "or, if there is data already, use secret_key in its home."
        )
    elif _is_weak(secret, SECRET_LENGTH):
        errors.append(
            f"CASEKEEP_SECRET_KEY needs {SECRET_LENGTH} or more random characters. {HOW_TO_GENERATE}. "
            "If data was written under this one, keep it in CASEKEEP_RETIRED_KEYS."
        )
    if (token := os.environ.get("CASEKEEP_METRICS_TOKEN")) and _is_weak(token, TOKEN_LENGTH):
        errors.append(f"CASEKEEP_METRICS_TOKEN needs {TOKEN_LENGTH} or more random characters. {HOW_TO_GENERATE}.")
    if site() is None:
        errors.append("Set CASEKEEP_PUBLIC_URL to the site's address with no path, as in https://casekeep.example.com.")
    if not Path(os.environ.get("CASEKEEP_LEDGER", "")).is_absolute():
        errors.append(
            "Set CASEKEEP_LEDGER to the full path of the erasure ledger, on storage that every process shares "
            "and that outlives the database. If the home has an erasure-ledger.jsonl, move it there."
        )
    if errors:
        raise ImproperlyConfigured(" ".join(["Casekeep will not start in production.", *errors]))


def _is_weak(secret: str, length: int) -> bool:
    is_repetition = secret in (secret + secret)[1:-1]
    is_monotonous = len(set(secret)) < DISTINCT_CHARACTERS
    return len(secret) < length or is_repetition or is_monotonous or secret.startswith("django-insecure-")
