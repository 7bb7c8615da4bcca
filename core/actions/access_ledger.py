"""Ledger entries for access that was taken away. Replaying them removes access, and never grants any."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal
from uuid import UUID

from allauth.mfa.models import Authenticator
from pydantic import AwareDatetime

from core import journal, keys, ledger
from core.db import clock
from core.models import Actor

_EMAIL = "actor email"


class AccessChanged(ledger.Change):
    type: Literal["access.changed"] = "access.changed"
    actor: UUID
    is_active: bool
    deactivated_at: AwareDatetime | None
    roles: list[str]
    groups: list[str]
    workflows: list[str]
    purposes: list[str]
    provider: str
    # A keyed hash. Whoever reads the mail can reset the password.
    email: str

    @property
    def about(self) -> Hashable:
        return self.actor

    def replay(self, now: datetime) -> str | None:
        if (actor := Actor.objects.filter(pk=self.actor).first()) is None:
            return None
        actor.is_active &= self.is_active
        actor.deactivated_at = self.deactivated_at or actor.deactivated_at
        actor.roles = [role for role in actor.roles if role in self.roles]
        actor.groups = [group for group in actor.groups if group in self.groups]
        actor.workflows = _narrower(actor.workflows, self.workflows)
        actor.purposes = _narrower(actor.purposes, self.purposes)
        actor.provider = self.provider
        same_email = self.email in keys.pseudonyms(_EMAIL, actor.email)
        actor.email = actor.email if same_email else ""
        actor.save()
        journal.append(journal.ADMINISTRATION, "actor.access_replayed", by=None, at=now, about=actor.pk)
        lists = ("is_active", "roles", "groups", "workflows", "purposes")
        if same_email and all(getattr(actor, name) == getattr(self, name) for name in lists):
            return None
        return f"{actor.name} was given access, or an email address, after the backup. Give it again."


class SignInEnded(ledger.Change):
    type: Literal["sign_in.ended"] = "sign_in.ended"
    actor: UUID
    second_factor: bool

    @property
    def about(self) -> Hashable:
        return self.actor, self.second_factor

    def replay(self, now: datetime) -> str | None:
        if (person := Actor.objects.filter(pk=self.actor).first()) is None:
            return None
        if self.second_factor:
            Authenticator.objects.filter(user=person).delete()
        if not person.has_usable_password():
            return None
        # After a second factor's reset too, or the password would be enough by itself.
        person.set_unusable_password()
        person.save(update_fields=["password"])
        journal.append(journal.ADMINISTRATION, "actor.password_ended", by=None, at=now, about=person.pk)
        return (
            f"{person.name} changed how they sign in, so has no password now. Run `casekeep changepassword` for them."
        )


def access_changed(actor: Actor) -> None:
    shared = {
        name: getattr(actor, name) for name in AccessChanged.model_fields.keys() - {"type", "at", "actor", "email"}
    }
    AccessChanged(at=clock.now(), actor=actor.pk, email=keys.pseudonym(_EMAIL, actor.email), **shared).append()


def sign_in_ended(person: Actor, *, second_factor: bool = False) -> None:
    """Record in the ledger that the person's password, or their second factor, no longer works."""
    SignInEnded(at=clock.now(), actor=person.pk, second_factor=second_factor).append()


def _narrower(before: list[str], after: list[str]) -> list[str]:
    """Intersect two lists in which empty means "everything". If they share nothing, the later one wins."""
    return sorted(set(before) & set(after)) or after or before
