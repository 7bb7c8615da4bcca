"""The signed token that a form carries, and the record that it has been used."""

import hashlib
import secrets
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

from django.core import signing
from django.db.models import QuerySet

from core import keys
from core.models import UsedFormToken
from core.web.binding.states import State
from core.web.pages import PageRequest

FIELD = "form_token"
# A token is refused after this long, so the record of its use need be kept no longer.
LIFETIME = timedelta(hours=24)


@dataclass(frozen=True)
class FormToken:
    state: State
    page: str
    issued_at: float
    nonce: str = field(default_factory=secrets.token_urlsafe)

    @classmethod
    def sent_with(cls, request: PageRequest) -> "FormToken | None":
        try:
            return cls(**_signer(request).unsign_object(request.POST.get(FIELD, "")))
        except signing.BadSignature:
            return None

    def signed_for(self, request: PageRequest) -> str:
        return _signer(request).sign_object(asdict(self), compress=True)

    def has_expired(self, now: datetime) -> bool:
        return now.timestamp() - self.issued_at >= LIFETIME.total_seconds()

    def secret(self, prefix: str) -> str:
        """Derive a secret, so that a double click can show it again although it is not stored. It is valid base64."""
        return prefix + "".join(keys.pseudonym("form secret", self.nonce, half) for half in "12")[:48]


def use(token: FormToken, request: PageRequest, now: datetime) -> tuple[UsedFormToken, bool]:
    """The record of the token's use, and whether this request is its first. It waits for a use not yet committed."""
    key = UUID(bytes=hashlib.sha256(token.nonce.encode()).digest()[:16])
    return UsedFormToken.objects.get_or_create(
        pk=key, defaults={"request": fingerprint(token, request), "used_at": now}
    )


def fingerprint(token: FormToken, request: PageRequest) -> UUID:
    """A hash of what was sent, which tells a repeated form from one that was edited and sent again."""
    typed = [(name, values) for name, values in request.POST.lists() if name != "csrfmiddlewaretoken"]
    files = hashlib.sha256()
    for file in (each for name in request.FILES for each in request.FILES.getlist(name)):
        for chunk in file.chunks():
            files.update(chunk)
        file.seek(0)
    return UUID(keys.pseudonym("sent form", token.nonce, request.get_full_path(), repr(typed), files.hexdigest()))


def expired(now: datetime) -> QuerySet[UsedFormToken]:
    return UsedFormToken.objects.filter(used_at__lt=now - LIFETIME)


def _signer(request: PageRequest) -> signing.Signer:
    return keys.signer(f"form token {request.user.pk}")
