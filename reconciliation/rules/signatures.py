"""Checking that a callback was signed recently, with one of the destination's secrets."""

import base64
import hmac
import re
import time
from collections.abc import Mapping
from enum import StrEnum

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from core.rules.signing import PREFIX

# The standardwebhooks library has the same tolerance, and also goes by this machine's clock.
TOLERANCE_SECONDS = 300
SHORTEST_KEY = 16


class Scheme(StrEnum):
    STANDARD = "standard"
    STRIPE = "stripe"


def check_secret(scheme: Scheme, secret: str) -> str:
    if scheme == Scheme.STRIPE:
        if not re.fullmatch(rf"{PREFIX}[!-~]{{{SHORTEST_KEY},200}}", secret):
            raise ValueError(f"Give the endpoint's whole signing secret, as Stripe shows it. It begins with {PREFIX}.")
        return secret
    found = re.fullmatch(rf"(?:{PREFIX})?([A-Za-z0-9+/]{{1,200}})={{0,2}}", secret)
    if not found or len(found[1]) % 4 == 1 or len(base64.b64decode(f"{found[1]}==")) < SHORTEST_KEY:
        raise ValueError(f"Give {PREFIX} and then at least {SHORTEST_KEY} random bytes in base64.")
    return secret


def is_signed(scheme: Scheme, secret: str, body: bytes, headers: Mapping[str, str]) -> bool:
    """`headers` has its names in lower case."""
    if scheme == Scheme.STRIPE:
        return _is_signed_by_stripe(secret, body, headers.get("stripe-signature", ""))
    try:
        Webhook(secret).verify(body, dict(headers), json_parse=False)
    except WebhookVerificationError:
        return False
    return True


def _is_signed_by_stripe(secret: str, body: bytes, header: str) -> bool:
    # Stripe's SDK is an extra, and a destination may take its callbacks without it.
    parts = [part.partition("=") for part in header.split(",")]
    stamp = next((value for name, _, value in parts if name == "t"), "")
    if not re.fullmatch(r"[0-9]{1,12}", stamp) or abs(time.time() - int(stamp)) > TOLERANCE_SECONDS:
        return False
    expected = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256").hex().encode()
    return any(name == "v1" and hmac.compare_digest(expected, value.encode()) for name, _, value in parts)
