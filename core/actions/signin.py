"""Admitting someone whom the company's provider vouches for, and resetting a second factor."""

from datetime import timedelta

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from core import journal
from core.actions import access_ledger, actors
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Forbidden
from core.models import Actor
from core.rules.claims import Identity
from core.rules.roles import Role

PROVIDER = "company"
# For how long the roles that the provider last gave still admit someone whose groups it leaves out.
ROLES_TRUSTED_FOR = timedelta(days=30)
DEACTIVATED = "Your Casekeep account is deactivated. Ask an administrator to activate it."
TOO_MANY_GROUPS = (
    "Your company's sign-in did not list your groups, because you are in too many. "
    "Ask an administrator to have it send only the groups that are assigned to Casekeep."
)


def admit(identity: Identity) -> Actor:
    """Return the person, or raise `Forbidden`. It raises after the commit, so that lost roles stay lost."""
    person = _sync_person(identity)
    if person is None or not person.roles:
        raise Forbidden("You are in no group that has access to Casekeep. Ask an administrator to add you to one.")
    if not person.is_active:
        raise Forbidden(DEACTIVATED)
    return person


@action
def reset_second_factor(*, person: Actor, by: Actor | None) -> bool:
    """Remove their authenticator app and recovery codes, and say whether they had any."""
    if by:
        by.require(Role.ADMIN)
    removed, _ = Authenticator.objects.filter(user=person).delete()
    if removed:
        access_ledger.sign_in_ended(person, second_factor=True)
        record_event("actor.second_factor_reset", person, by=by)
    return bool(removed)


def record_event(event: str, person: Actor, *, by: Actor | None) -> None:
    journal.append(journal.ADMINISTRATION, event, by=by, at=clock.now(), about=person.pk)


@action
def _sync_person(identity: Identity) -> Actor | None:
    lock_names(["actors"])
    link = SocialAccount.objects.filter(provider=PROVIDER, uid=identity.key).select_related("user").first()
    if identity.roles is None:
        if link is None or link.last_login < clock.now() - ROLES_TRUSTED_FOR:
            raise Forbidden(TOO_MANY_GROUPS)
        known: Actor = link.user
        return known
    if link:
        person: Actor = link.user
        link.save(update_fields=["last_login"])
    elif identity.roles:
        person = _find_by_email(identity) or _add_person(identity)
        SocialAccount.objects.create(user=person, provider=PROVIDER, uid=identity.key)
        # A password would go on working after the company had closed their account.
        person.set_unusable_password()
        person.save(update_fields=["password"])
        access_ledger.sign_in_ended(person)
        record_event("actor.linked_to_provider", person, by=None)
    else:
        return None
    if person.is_active:
        actors.follow_provider(person=person, roles=identity.roles, email=identity.email)
    return person


def _find_by_email(identity: Identity) -> Actor | None:
    """Match an existing person by email. Never one already linked: companies reuse a leaver's address."""
    if not identity.email:
        return None
    linked = SocialAccount.objects.values("user")
    people = Actor.objects.filter(is_agent=False, email__iexact=identity.email).exclude(pk__in=linked)
    # The database also takes some different letters for the same one, such as a dotless i.
    matches = [person for person in people if person.email.lower() == identity.email.lower()]
    if len(matches) > 1:
        raise Forbidden("Several Casekeep accounts have your email address. Ask an administrator to leave it on one.")
    if matches and not matches[0].is_active:
        raise Forbidden(DEACTIVATED)
    return matches[0] if matches else None


def _add_person(identity: Identity) -> Actor:
    for name in identity.names:
        if not Actor.objects.filter(name__iexact=name).exists():
            access = actors.Access(roles=identity.roles or (), email=identity.email)
            return actors.add_person(name=name, access=access, by=None)
    raise Forbidden(
        "Another Casekeep account has your name. If it is yours, ask an administrator to give it the email address "
        "that your company has verified for you."
    )
