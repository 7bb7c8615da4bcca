"""What Casekeep takes from an identity provider's claims. The rest is dropped."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from core.rules.roles import OF_PEOPLE

Claims = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Identity:
    # A hash of the issuer and the subject, since another provider may give the same subject to someone else.
    key: str
    # What to call a newcomer, best first.
    names: Sequence[str]
    # Empty unless the provider has verified it.
    email: str
    # None if the provider left their groups out, as Entra does when they are many.
    roles: Sequence[str] | None


def identity_of(token: Claims, userinfo: Claims, *, groups_claim: str, roles: Mapping[str, Sequence[str]]) -> Identity:
    """Some providers put a claim only in the ID token, and some only in their user info."""
    subject = token.get("sub")
    if not subject or userinfo.get("sub", subject) != subject:
        raise ValueError("The ID token is missing, or is about someone else.")
    claims = {**token, **userinfo}
    verified = (each.get("email") for each in (userinfo, token) if _vouches_for_email(each))
    email = next((each for each in verified if _is_text(each, 254)), None) or ""
    names = [name.strip() for name in (claims.get("preferred_username"), email) if name and _is_text(name, 150)]
    others = [name.strip() for name in (claims.get("name"), subject) if name and _is_text(name, 150)]
    given = {role for group in _groups(claims, groups_claim) for role in roles.get(group, ())}
    return Identity(
        key=hashlib.sha256(json.dumps([token["iss"], subject]).encode()).hexdigest(),
        names=names or others[:1],
        email=email,
        roles=None if _omits_groups(claims, groups_claim) else sorted(given),
    )


def parse_roles(text: str) -> dict[str, list[str]]:
    """Read `group=role,role;group=role`. A directory's group names can hold commas and equals signs."""
    roles: dict[str, list[str]] = {}
    for entry in filter(str.strip, text.split(";")):
        group, _, listed = entry.rpartition("=")
        named = [role.strip() for role in listed.split(",")]
        if not group.strip() or not set(named) <= set(OF_PEOPLE):
            raise ValueError(f"Write {entry.strip()!r} as GROUP=ROLE,ROLE, choosing from {', '.join(OF_PEOPLE)}.")
        roles.setdefault(group.strip(), []).extend(named)
    return roles


def _vouches_for_email(claims: Claims) -> bool:
    """Entra has no `email_verified`. Its `xms_edov` says that the owner of the address's domain is verified."""
    return claims.get("email_verified", claims.get("xms_edov")) in (True, "true", "1")


def _omits_groups(claims: Claims, claim: str) -> bool:
    elsewhere = claims.get("_claim_names")
    is_distributed = isinstance(elsewhere, Mapping) and claim in elsewhere
    return claims.get(claim) is None and (
        is_distributed or (claim == "groups" and claims.get("hasgroups") in (True, "true"))
    )


def _groups(claims: Claims, claim: str) -> list[str]:
    found: Any = claims
    # A claim's own name can hold dots, as a URL does.
    for step in [claim] if claim in claims else claim.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return [group for group in (found if isinstance(found, list) else [found]) if isinstance(group, str)]


def _is_text(value: object, longest: int) -> bool:
    return isinstance(value, str) and value.isprintable() and 0 < len(value.strip()) <= longest
