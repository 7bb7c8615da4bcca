"""Bearer tokens: shown once, and kept only as a hash."""

import hashlib
import secrets
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from core import clock, journal, keys, ledger, prepared
from core.errors import Invalid, Unauthenticated
from core.models import Actor, Token
from core.rules.roles import WORKERS, Role
from core.transactions import action

PREFIX = "ck_"


@action
def issue_token(*, actor: Actor, expires_at: datetime | None = None, by: Actor | None) -> tuple[Token, str]:
    """The token's row, and its secret."""
    if by:
        by.require(Role.ADMIN)
    if not actor.is_active:
        raise Invalid({"actor": f"{actor.name} is deactivated. Activate them first."})
    secret = PREFIX + secrets.token_hex(24)
    token = _keep(Token(actor=actor, expires_at=expires_at), secret)
    journal.append(journal.ADMINISTRATION, "token.issued", by=by, at=token.created_at, about=token.pk, to=str(actor.pk))
    return token, secret


def issue_scoped(*, actor: Actor, scope: UUID, expires_at: datetime) -> Token:
    token = Token(actor=actor, scope=scope, expires_at=expires_at)
    return _keep(token, scoped_secret(token))


def scoped_secret(token: Token) -> str:
    """Derived, so that a request repeated with its Idempotency-Key gets the same token though none is stored."""
    spellings = [PREFIX + each for each in keys.pseudonyms("scoped token", str(token.pk))]
    return next((secret for secret in spellings if _digest(secret) == token.digest), spellings[0])


@action
def revoke_token(*, token: Token, by: Actor | None) -> None:
    if by:
        by.require(Role.ADMIN)
    now = clock.now()
    if revoke_for_good(Token.objects.filter(pk=token.pk), now=now):
        journal.append(journal.ADMINISTRATION, "token.revoked", by=by, at=now, about=token.pk)


def revoke_for_good(tokens: QuerySet[Token], *, now: datetime) -> int:
    """The ledger hears of it, so that no restore brings them back. One that cannot be written stops no revocation."""
    if live := list(tokens.filter(revoked_at=None).select_for_update().values_list("pk", flat=True)):
        ledger.append_after_commit("tokens.revoked", at=now, tokens=live)
    return Token.objects.filter(pk__in=live).update(revoked_at=now)


def revoke_scoped(scope: UUID, *, now: datetime) -> None:
    Token.objects.filter(scope=scope, revoked_at=None).update(revoked_at=now)


def authenticate(secret: str) -> Actor:
    if (token := _token.first(_digest(secret))) is None:
        raise Unauthenticated("This token is not known. An administrator can issue one.")
    if token.revoked_at or not token.actor.is_active or (token.expires_at and token.expires_at <= clock.now()):
        raise Unauthenticated("This token has expired or been revoked. An administrator can issue another.")
    if token.scope:
        # It is made to be handed to a worker, so it never carries a person's authority.
        token.actor.scope = token.scope
        token.actor.roles = [Role.AGENT] if token.actor.has(*WORKERS) else []
    return token.actor


@prepared.Query
def _token(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("actor").filter(digest=digest)


def _keep(token: Token, secret: str) -> Token:
    token.digest, token.hint, token.created_at = _digest(secret), secret[-4:], clock.now()
    if token.expires_at and token.expires_at <= token.created_at:
        raise Invalid({"expires_at": "Give a time in the future."})
    token.save(force_insert=True)
    return token


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
