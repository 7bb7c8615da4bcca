"""Admitting someone whom the company's provider vouches for, and resetting a second factor."""

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount

from core import clock, journal
from core.actions import actors
from core.errors import Forbidden
from core.models import Actor
from core.rules.claims import Identity
from core.rules.roles import Role
from core.transactions import action, lock_names

PROVIDER = "company"


def admit(identity: Identity) -> Actor:
    """Refuse only after the transaction, so that someone who has left every group loses their roles too."""
    person = _bring_up_to_date(identity)
    if person is None or not person.roles:
        raise Forbidden("You are in no group that has access to Casekeep. Ask an administrator to add you to one.")
    if not person.is_active:
        raise Forbidden("Your Casekeep account is deactivated. Ask an administrator to activate it.")
    return person


@action
def reset_second_factor(*, person: Actor, by: Actor | None) -> bool:
    """Remove their authenticator app and recovery codes, and say whether they had any."""
    if by:
        by.require(Role.ADMIN)
    removed, _ = Authenticator.objects.filter(user=person).delete()
    if removed:
        note("actor.second_factor_reset", person, by=by)
    return bool(removed)


def note(event: str, person: Actor, *, by: Actor | None) -> None:
    journal.append(journal.ADMINISTRATION, event, by=by, at=clock.now(), about=person.pk)


@action
def _bring_up_to_date(identity: Identity) -> Actor | None:
    lock_names(["actors"])
    link = SocialAccount.objects.filter(provider=PROVIDER, uid=identity.key).select_related("user").first()
    if link:
        person: Actor = link.user
    elif identity.roles:
        person = _known_by_email(identity) or _newcomer(identity)
        SocialAccount.objects.create(user=person, provider=PROVIDER, uid=identity.key)
        # A password would go on working after the company had closed their account.
        person.set_unusable_password()
        person.save(update_fields=["password"])
        note("actor.linked_to_provider", person, by=None)
    else:
        return None
    if person.is_active:
        actors.follow_provider(person=person, roles=identity.roles, email=identity.email)
    return person


def _known_by_email(identity: Identity) -> Actor | None:
    """Someone already linked is never matched: companies give a leaver's address to someone else."""
    if not identity.email:
        return None
    linked = SocialAccount.objects.values("user")
    people = Actor.objects.filter(is_agent=False, email__iexact=identity.email).exclude(pk__in=linked)
    # The database also takes some different letters for the same one, such as a dotless i.
    matches = [person for person in people if person.email.lower() == identity.email.lower()]
    if len(matches) > 1:
        raise Forbidden("Several Casekeep accounts have your email address. Ask an administrator to leave it on one.")
    if matches and not matches[0].is_active:
        raise Forbidden("Your Casekeep account is deactivated. Ask an administrator to activate it.")
    return matches[0] if matches else None


def _newcomer(identity: Identity) -> Actor:
    for name in identity.names:
        if not Actor.objects.filter(name__iexact=name).exists():
            access = actors.Access(roles=identity.roles, email=identity.email)
            return actors.add_person(name=name, access=access, by=None)
    raise Forbidden(
        "Another Casekeep account has your name. If it is yours, ask an administrator to give it the email address "
        "that your company has verified for you."
    )
