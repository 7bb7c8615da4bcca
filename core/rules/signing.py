"""Secrets for signing webhooks, as Standard Webhooks spells them."""

import base64
import secrets

PREFIX = "whsec_"


def new_secret() -> str:
    return PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
