from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from casekeep.operations.rotation import key_rotation, sealed
from core import keyring, outbox
from core.models import SiteKey
from core.rules.key_derivation import fingerprint
from tests.casekeep.operations.rotation.conftest import NEW, NEWER, OLD
from tests.casekeep.operations.rotation.test_survival import PAT, blockers_for
from tests.casekeep.test_content_inventory import CONTENT_FREE
from tests.reconciliation.payments import Payments


def line_on(key, said):
    return next(line for line in said.splitlines() if line.startswith(f"Key {fingerprint(key)} "))


def test_replicas_on_different_keys_see_each_others_writes(world, keys, stub):
    keys.give(NEW, OLD)
    world.open().sent("no_response")
    payments, case = Payments(world, stub, "shop").connect(), world.open(reference="T-1")
    keys.give(OLD)
    assert blockers_for(world) == {"effect_unknown"}
    assert world.open(reference="T-1", resume=False).id == case.id
    case.checkpoint()
    assert payments.server.url in world.admin.get("/destinations/shop")["connector"]["send"]["url"]


def test_a_replica_that_lacks_the_new_key_stops_before_anything_is_written_under_it(world, keys, monkeypatch):
    case, seen = world.open(), []
    proposal = case.approved()

    def meanwhile():
        keys.give(OLD)
        seen.append((SiteKey.objects.get(in_use=True).pk, case.dispatch(proposal, 503)["detail"]))
        keys.give(NEW, OLD)

    monkeypatch.setattr(key_rotation, "_wait_for_other_processes", meanwhile)
    keys.rotate()
    assert [in_use for in_use, _ in seen] == [fingerprint(OLD), fingerprint(NEW)]
    assert all(fingerprint(NEW) in detail and "CASEKEEP_RETIRED_KEYS" in detail for _, detail in seen)
    assert case.dispatch(proposal)["may_send"]


def test_it_says_what_depends_on_the_old_key_until_nothing_does(world, keys, stub):
    Payments(world, stub).connect()
    outbox.set_webhook(None, url="https://chat.example.com/hook")
    Client().force_login(world.reviewer.actor)
    keys.give(NEW, OLD)
    said = keys.command("--dry-run")
    assert "in use. Encrypted under it: connectors (1), webhooks (1)." in line_on(OLD, said)
    assert "not in use yet" in line_on(NEW, said)
    said = keys.command()
    assert "encrypted again: 2." in said and "connectors (1), webhooks (1)" in line_on(NEW, said)
    assert "can be dropped now. Sign-ins that will end with it: 1." in line_on(OLD, said)
    keys.give(NEW)
    said = keys.command()
    assert "encrypted again: 0." in said and "The database keeps it" in line_on(OLD, said)
    call_command("dump_text", stdout=(dump := StringIO()))
    assert OLD not in dump.getvalue() and NEW not in dump.getvalue()


def test_a_rotation_that_was_cut_short_is_finished_by_the_next(world, keys, stub, monkeypatch):
    Payments(world, stub).connect()
    keys.give(NEW, OLD)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(sealed, "reencrypt", lambda _: 1 / 0)
        keys.command()
    assert "still needed" in line_on(OLD, keys.command("--dry-run"))
    assert "can be dropped" in line_on(OLD, keys.command())


def test_every_encrypted_column_is_rotated():
    encrypted = {table for table, columns in CONTENT_FREE.items() if "sealed" in columns} | {"mfa_authenticator"}
    assert encrypted - {"core_sitekey"} == {store.model._meta.db_table for store in sealed.STORES}


def test_a_lost_key_stops_all_until_it_is_given_up_and_then_dispatch_is_frozen(world, keys, stub):
    Payments(world, stub).connect()
    case = world.open()
    keys.give(NEW)
    world.agent.post(f"{case.path}/resume", 503)
    assert Client().get("/readyz").json()["status"] == "key_missing"
    assert "is missing" in line_on(OLD, keys.command("--dry-run"))
    for options in ([], ["--forget", fingerprint(NEW)]):
        with pytest.raises(CommandError, match=fingerprint(OLD)):
            keys.command(*options)
    assert "enter them again: connectors (1)" in keys.command("--forget", fingerprint(OLD))
    assert "frozen" in case.resume().blockers


def test_a_backup_from_before_two_rotations_is_restored_with_the_erasures_between(world, keys, tmp_path, settings):
    world.open().sent("no_response")
    case = world.open()
    note = case.record()
    assert world.privacy and world.admin
    call_command("backup", tmp_path / "backup", stdout=StringIO())
    keys.rotate()
    world.agent.post(f"{case.path}/subjects", subjects=[PAT])
    world.request("restriction", PAT)
    keys.rotate(NEWER)
    call_command("restore", tmp_path / "backup", stdout=StringIO())
    assert keyring.secrets()[0] == NEWER and not settings.RESTORED_KEYS.exists()
    world.agent.get(f"/records/{note['id']}", 410)
    world.agent.post("/cases", 410, workflow="refunds", objective="Hello.", subjects=[PAT])
    assert "effect_unknown" in [blocker["code"] for blocker in _proposed(world).read()["blockers"]]


def _proposed(world):
    world.admin.post(f"/freezes/{world.admin.get('/freezes')['results'][0]['id']}/lift", reason="Reviewed.")
    case = world.open()
    case.approved()
    return case


@pytest.mark.long
def test_a_homes_own_key_is_replaced_and_the_old_one_no_longer_starts_it(make_instance):
    instance = make_instance()
    old = (instance.home / "secret_key").read_text().strip()
    said = instance.run("rotate_keys", "--generate").stdout
    new = (instance.home / "secret_key").read_text().strip()
    assert "is in use" in line_on(new, said) and "The database keeps it" in line_on(old, said)
    assert (instance.home / "secret_key").stat().st_mode & 0o077 == 0
    assert not (instance.home / "restored_keys.json").exists()
    instance.env["CASEKEEP_SECRET_KEY"] = old
    refused = instance.run("start", "--port=0", check=False)
    assert refused.returncode and fingerprint(new) in refused.stderr and len(refused.stderr.splitlines()) == 1
