"""Corrections, refusals and ended access hold after a restore, through a ledger that has no content."""

from io import StringIO

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.auth import authenticate
from django.core.management import call_command

from cases.models import Refusal
from core import ledger
from core.actions.actors import Access, change_access, set_active, set_password
from core.actions.signin import reset_second_factor
from core.models import Actor, LedgerEntry
from retention.models import Record
from tests.casekeep.operations.backup.test_restore import PAT, backups, lift

__all__ = ["backups"]


def restore(backups):
    """With the file alone to go by, as when the database is lost. Gives what it printed."""
    ledger.write_pending()
    LedgerEntry.objects.all().delete()
    call_command("restore", backups.file, stdout=(out := StringIO()), stderr=out)
    call_command("verify", stdout=StringIO())
    return out.getvalue()


def change(caller, **access):
    change_access(actor=caller.actor, access=Access(**access), by=None)


def test_ended_access_stays_ended_and_none_is_gained(world, backups):
    left, renewed, lost_phone = (world.add_person(password="the old one") for _ in range(3))
    narrowed = world.add_person(roles=["reviewer", "privacy"], groups=["finance"], email="old@example.com")
    moved, back, earlier = world.add_person(workflows=["refunds"]), world.add_person(), world.add_person()
    Authenticator.objects.create(user=lost_phone.actor, type="totp", data={})
    set_active(actor=earlier.actor, active=False, by=None)
    set_active(actor=earlier.actor, active=True, by=None)
    case = world.open()
    scoped = world.agent.post(f"{case.path}/tokens", expires_at=world.later(days=1))["token"]
    backups.make()
    set_active(actor=left.actor, active=False, by=None)
    set_password(person=renewed.actor, password="the new one", by=None)
    reset_second_factor(person=lost_phone.actor, by=None)
    change(narrowed, roles=["reviewer", "admin"], workflows=["returns"], purposes=["tax"], email="new@example.com")
    change(moved, roles=["reviewer"], workflows=["returns"])
    change(back, roles=[])
    change(back, roles=["reviewer"])
    world.agent.post(f"{case.path}/close", disposition="Not needed.")

    said = restore(backups)

    for person in (left, renewed, lost_phone):
        assert authenticate(username=person.actor.name, password="the old one") is None
    assert not Authenticator.objects.exists()
    assert f"{renewed.actor.name} changed how they sign in" in said
    assert f"{narrowed.actor.name} was given access" in said
    kept = Actor.objects.values_list("roles", "workflows", "purposes", "groups", "email").get(pk=narrowed.actor.pk)
    assert kept == (["reviewer"], ["returns"], ["tax"], [], "")
    assert [each.call("GET", case.path).code for each in (left, narrowed, moved, back)] == [401, 404, 404, 200]
    assert type(left)(world.agent.actor, scoped).call("GET", case.path).code == 401
    assert Actor.objects.get(pk=earlier.actor.pk).is_active
    assert "example.com" not in ledger.path().read_text()


def test_refusals_and_their_lifting_hold_even_if_the_backup_lacks_the_proposal(world, backups):
    known, forgiven = world.open(), world.open()
    proposal, lifted = known.propose(), world.refuse(forgiven.propose(subject="order-2"))
    backups.make()
    refusal = world.refuse(proposal)
    world.reviewer.post(f"/refusals/{lifted['id']}/lift", reason="Owed after all.")
    world.reviewer, kept_reviewer = world.add_person(), world.reviewer
    later = world.refuse(world.open(workflow="returns").propose(subject="order-3"))
    world.reviewer = kept_reviewer

    assert "refused refund is newer than the backup" in restore(backups)

    lift(world)
    assert {str(each.pk) for each in Refusal.objects.filter(lifted_at=None)} == {refusal["id"], later["id"]}
    assert ["refused" in case.resume().blockers for case in (known, forgiven)] == [True, False]
    again = world.open()
    proposal = again.propose(subject="order-3")
    assert "refused" in again.dispatch(proposal, 409).blockers
    world.reviewer.post(f"/refusals/{later['id']}/lift", reason="Owed after all.")
    world.approve(proposal)
    again.dispatch(proposal)
    assert "order-" not in ledger.path().read_text()


def test_a_declined_effect_that_needs_no_approval_is_not_sent_after_a_restore(world, backups):
    world.policy(default={"approvals": 0})
    known, revised = world.open(), world.open()
    proposal = known.propose()
    revised.propose(subject="order-2")
    backups.make()
    world.decline(proposal)
    world.decline(revised.propose(subject="order-2", amount="20.00"))
    world.decline(world.open().propose(subject="order-3"))

    restore(backups)

    lift(world)
    known.resume(), revised.resume()
    assert known.dispatch(proposal, 409).blockers == {"declined"}
    assert revised.propose(subject="order-2", amount="20.00")["status"] == "pending"
    assert "Not this one" not in ledger.path().read_text()


@pytest.mark.parametrize(("verb", "status"), [("correct", "corrected"), ("supersede", "superseded")])
def test_what_was_replaced_is_not_served_again(world, backups, verb, status):
    case = world.open()
    note = case.record({"name": "Pat", "street": "1 Wrong Road", "floor": 1}, subjects=[PAT])
    summary = case.record("Send it to Pat.", kind="summary", parents=[note["id"]])
    case.checkpoint()
    restriction = world.request("restriction", PAT)
    backups.make()
    world.privacy.post(f"{restriction}/lift", reason="Settled.")
    latest = note
    for street in ("2 Right Road", "3 Right Road"):
        content = {"name": "Pat", "street": street, "floor": 2}
        latest = world.reviewer.post(f"/records/{latest['id']}/{verb}", content=content, reason="They said so.")

    assert f"/cases/records/{latest['id']}/" in restore(backups)

    lift(world)
    resumed = case.resume()
    assert "Wrong Road" not in str(resumed) and f"record_{status}" in resumed.blockers
    assert world.agent.get(f"/records/{note['id']}")["status"] == status
    assert (Record.objects.get(pk=summary["id"]).status == "stale") == (verb == "correct")
    stand_in = world.agent.get(f"/records/{latest['id']}")
    assert (stand_in["status"], stand_in["content"]["name"], stand_in["content"]["floor"]) == ("stale", "Pat", None)
    entered = world.reviewer.post(f"/records/{latest['id']}/correct", content=content, reason="Entered again.")
    assert (entered["status"], entered["version"]) == ("current", 4)
    assert not any(word in ledger.path().read_text() for word in ("Road", "street", "said so"))
