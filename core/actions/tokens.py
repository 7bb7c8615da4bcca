"""Bearer tokens: shown once, and kept only as a hash."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from core import journal, keys, ledger
from core.db import clock, prepared
from core.db.transactions import action
from core.errors import Invalid, Unauthenticated
from core.models import Actor, Token
from core.rules.roles import WORKERS, Role

PREFIX = "ck_"


@action
def issue_token(
    *, actor: Actor, expires_at: datetime | None = None, secret: str | None = None, by: Actor | None
) -> tuple[Token, str]:
    """Return the token and its secret. A page passes a `secret` derived from its form, to survive a double click."""
    if by:
        by.require(Role.ADMIN)
    if not actor.is_active:
        raise Invalid({"actor": f"{actor.name} is deactivated. Activate them first."})
    secret = secret or PREFIX + secrets.token_hex(24)
    token = _save(Token(actor=actor, expires_at=expires_at), secret)
    journal.append(journal.ADMINISTRATION, "token.issued", by=by, at=token.created_at, about=token.pk, to=str(actor.pk))
    return token, secret


def issue_scoped(*, actor: Actor, scope: UUID, expires_at: datetime) -> Token:
    token = Token(actor=actor, scope=scope, expires_at=expires_at)
    return _save(token, scoped_secret(token))


def scoped_secret(token: Token) -> str:
    """Derive a case token's secret, so that a repeated request gets the same one although it is not stored."""
    candidates = [PREFIX + each for each in keys.pseudonyms("scoped token", str(token.pk))]
    return next((secret for secret in candidates if _digest(secret) == token.digest), candidates[0])


@action
def revoke_token(*, token: Token, by: Actor | None) -> None:
    if by:
        by.require(Role.ADMIN)
    now = clock.now()
    if revoke_permanently(Token.objects.filter(pk=token.pk), now=now):
        journal.append(journal.ADMINISTRATION, "token.revoked", by=by, at=now, about=token.pk)


def revoke_permanently(tokens: QuerySet[Token], *, now: datetime) -> int:
    """Revoke tokens and tell the ledger, so that no restore revives them. It works even if the ledger is down."""
    live = list(tokens.filter(revoked_at=None).select_for_update().values_list("pk", flat=True))
    if not live:
        return 0
    ledger.append_after_commit("tokens.revoked", at=now, tokens=live)
    return Token.objects.filter(pk__in=live).update(revoked_at=now)


def revoke_scoped(scope: UUID, *, now: datetime) -> None:
    revoke_permanently(Token.objects.filter(scope=scope), now=now)


def authenticate(secret: str) -> Actor:
    if (token := _token.first(_digest(secret))) is None:
        raise Unauthenticated("This token is not known. An administrator can issue one.")
    if token.revoked_at or not token.actor.is_active or (token.expires_at and token.expires_at <= clock.now()):
        raise Unauthenticated("This token has expired or been revoked. An administrator can issue another.")
    token.actor.token_id = token.pk
    if token.scope:
        # It is made to be handed to a worker, so it never carries a person's authority.
        token.actor.scope = token.scope
        token.actor.roles = [Role.AGENT] if token.actor.has(*WORKERS) else []
    return token.actor


@prepared.Query
def _token(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("actor").filter(digest=digest)


def _save(token: Token, secret: str) -> Token:
    token.digest, token.hint, token.created_at = _digest(secret), secret[-4:], clock.now()
    if token.expires_at and token.expires_at <= token.created_at:
        raise Invalid({"expires_at": "Give a time in the future."})
    token.save(force_insert=True)
    return token


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
