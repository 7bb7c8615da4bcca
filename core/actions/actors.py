"""Adding and changing people and agents. With no `by`, it was done from the command line."""

from collections.abc import Sequence
from dataclasses import dataclass

from core import journal
from core.actions import access_ledger
from core.actions.tokens import revoke_permanently
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Invalid, NotFound
from core.models import Actor, Token
from core.rules.names import check_name
from core.rules.roles import OF_AGENTS, OF_PEOPLE, Role
from core.rules.types import checked


@dataclass(frozen=True, kw_only=True)
class Access:
    """What an actor may do, and on whose behalf."""

    roles: Sequence[str] = ()
    workflows: Sequence[str] = ()
    purposes: Sequence[str] = ()
    groups: Sequence[str] = ()
    email: str = ""
    operator: Actor | None = None
    provider: str = ""


def named(name: str) -> Actor:
    actor = Actor.objects.filter(name__iexact=name).first() if name.isprintable() else None
    if actor is None:
        raise NotFound(f"Nobody is called {name!r}. Add them with add_user or add_agent.")
    return actor


@action
def add_person(*, name: str, access: Access, password: str | None = None, by: Actor | None) -> Actor:
    person = Actor(name=name)
    person.set_password(password)
    _authorise_and_lock(by)
    # With no password, the company's provider has named them, and an address that it has not verified may be anyone's.
    if password is not None:
        _require_own_email(person, access.email)
    return _add(person, access, by)


@action
def add_agent(*, name: str, access: Access, by: Actor | None) -> Actor:
    agent = Actor(name=name, is_agent=True)
    agent.set_unusable_password()
    return _add(agent, access, by)


@action
def change_access(*, actor: Actor, access: Access, by: Actor | None) -> Actor:
    _authorise_and_lock(by)
    actor = Actor.objects.get(pk=actor.pk)
    if Role.ADMIN not in access.roles:
        _require_another_administrator(actor, "roles")
    if not actor.is_agent and access.email != actor.email:
        _require_own_email(actor, access.email)
    _grant(actor, access)
    actor.save()
    _record_change("actor.changed", actor, by)
    return actor


@action
def follow_provider(*, person: Actor, roles: Sequence[str], email: str) -> None:
    """Take the roles that the company's provider gives, even from the only administrator."""
    _authorise_and_lock(None)
    given = sorted(roles), email or person.email
    if given != (person.roles, person.email):
        person.roles, person.email = given
        person.save(update_fields=["roles", "email"])
        _record_change("actor.changed", person, None)


@action
def set_active(*, actor: Actor, active: bool, by: Actor | None) -> Actor:
    """Deactivating ends every session, token and lease, and reactivating revives none."""
    _authorise_and_lock(by)
    actor = Actor.objects.get(pk=actor.pk)
    if actor.is_active == active:
        return actor
    if not active:
        _require_another_administrator(actor, "is_active")
        actor.deactivated_at = clock.now()
        revoke_permanently(Token.objects.filter(actor=actor), now=actor.deactivated_at)
    actor.is_active = active
    actor.save(update_fields=["is_active", "deactivated_at"])
    _record_change("actor.activated" if active else "actor.deactivated", actor, by)
    return actor


@action
def set_password(*, person: Actor, password: str, by: Actor | None) -> None:
    if by != person:
        _authorise_and_lock(by)
    if person.is_agent:
        raise Invalid({"password": "Agents do not sign in. Give this one a token instead."})
    person.set_password(password)
    person.save(update_fields=["password"])
    access_ledger.sign_in_ended(person)
    journal.append(journal.ADMINISTRATION, "actor.password_set", by=by, at=clock.now(), about=person.pk)


def _authorise_and_lock(by: Actor | None) -> None:
    if by:
        by.require(Role.ADMIN)
    lock_names(["actors"])


def _add(actor: Actor, access: Access, by: Actor | None) -> Actor:
    _authorise_and_lock(by)
    _check_names("name", [actor.name])
    if len(actor.name) > 150:
        raise Invalid({"name": "Use at most 150 characters."})
    if Actor.objects.filter(name__iexact=actor.name).exists():
        raise Invalid({"name": f"{actor.name!r} is taken. Choose another name."})
    _grant(actor, access)
    actor.save()
    _record_change("actor.added", actor, by)
    return actor


def _grant(actor: Actor, access: Access) -> None:
    allowed = OF_AGENTS if actor.is_agent else OF_PEOPLE
    if wrong := sorted(set(access.roles) - set(allowed)):
        raise Invalid({"roles": f"{wrong[0]!r} cannot be given here. Choose from {', '.join(allowed)}."})
    if access.operator and (access.operator.is_agent or not actor.is_agent):
        raise Invalid({"operator": "Only an agent has an operator, and it must be a person."})
    # A program that takes in privacy requests, such as a web form, must not be able to read cases.
    works_cases = actor.is_agent and Role.INTAKE not in access.roles
    roles = {*access.roles, Role.AGENT} if works_cases else set(access.roles)
    actor.roles = sorted(map(str, roles))
    actor.workflows = _check_names("workflows", access.workflows)
    actor.purposes = _check_names("purposes", access.purposes)
    actor.groups = _check_names("groups", access.groups)
    actor.provider = _check_names("provider", [access.provider])[0] if access.provider else ""
    actor.email, actor.operator = access.email, access.operator


def _require_own_email(person: Actor, email: str) -> None:
    """Password resets and notices go there, so two active people never share one."""
    others = Actor.objects.filter(is_agent=False, is_active=True, email__iexact=email).exclude(name=person.name)
    if email and (other := others.first()):
        raise Invalid({"email": f"{other.name} has this address. Give another, or leave it empty."})


def _check_names(field: str, values: Sequence[str]) -> list[str]:
    return sorted({checked(value, check_name, field=field) for value in values})


def _require_another_administrator(actor: Actor, field: str) -> None:
    administrators = Actor.objects.filter(is_active=True, roles__contains=[Role.ADMIN])
    if list(administrators[:2]) == [actor]:
        raise Invalid({field: "This is the only administrator. Give someone else the admin role first."})


def _record_change(event: str, actor: Actor, by: Actor | None) -> None:
    if event != "actor.added":
        access_ledger.access_changed(actor)
    journal.append(
        journal.ADMINISTRATION,
        event,
        by=by,
        at=clock.now(),
        about=actor.pk,
        roles=actor.roles,
        workflows=actor.workflows,
        purposes=actor.purposes,
        groups=actor.groups,
        provider=actor.provider or None,
        operator=str(actor.operator_id) if actor.operator_id else None,
    )
