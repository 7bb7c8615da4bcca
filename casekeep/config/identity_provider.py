"""The company's OpenID Connect provider, from the environment to django-allauth's setting."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from core.rules.claims import parse_roles

PREFIX = "CASEKEEP_OIDC_"
NEEDED = ("ISSUER", "CLIENT_ID", "CLIENT_SECRET", "ROLES")


def providers(environment: Mapping[str, str]) -> dict[str, Any]:
    given = {name.removeprefix(PREFIX): text for name, text in environment.items() if name.startswith(PREFIX) and text}
    if not given:
        return {}
    if missing := [PREFIX + name for name in NEEDED if name not in given]:
        raise ImproperlyConfigured(f"Company sign-in also needs {', '.join(missing)}.")
    issuer = urlsplit(given["ISSUER"])
    # The ID token is trusted because it comes straight from the provider, over TLS.
    if issuer.scheme != "https" and (issuer.scheme != "http" or issuer.hostname not in ("localhost", "127.0.0.1")):
        raise ImproperlyConfigured(f"{PREFIX}ISSUER must begin with https://.")
    try:
        roles = parse_roles(given["ROLES"])
    except ValueError as error:
        raise ImproperlyConfigured(f"{PREFIX}ROLES: {error}") from None
    app = {
        "provider_id": "company",
        "name": given.get("NAME", "your company account"),
        "client_id": given["CLIENT_ID"],
        "secret": given["CLIENT_SECRET"],
        "settings": {
            "server_url": given["ISSUER"].rstrip("/"),
            "oauth_pkce_enabled": True,
            "scope": sorted({"openid", "profile", "email", *given.get("SCOPES", "").replace(",", " ").split()}),
            "groups_claim": given.get("GROUPS_CLAIM", "groups"),
            "roles": roles,
        },
    }
    return {"openid_connect": {"APPS": [app]}}
