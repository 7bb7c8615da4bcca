"""An old backup gains, when it is restored, all that an upgraded database does."""

from cases.models import Freeze
from core import keyring
from core.actions import rotation
from retention.models import Record
from tests.compatibility.test_stored import SETS, Stored, run


def test_an_old_backup_restored_under_another_key_gets_the_data_migrations(world, settings, tmp_path, monkeypatch):
    settings.KEYRING_SECONDS, settings.RESTORED_KEYS = 0, tmp_path / "keys"
    stored = Stored(next(folder for folder in SETS if folder.name == "3"), world, settings)
    rotation.put_in_use(settings.SECRET_KEY, retiring=[])

    run("restore", stored.folder / "backup.zip", "--ledger", stored.folder / "ledger.jsonl")

    # They change no more, and would be read again for each of a phone number's many spellings.
    keys = keyring.secrets()
    monkeypatch.setattr(keyring, "secrets", lambda: keys)
    stored.take_up_its_tokens()
    world.admin.post(f"/freezes/{Freeze.objects.get().pk}/lift", reason="Reviewed.")
    case = world.open()
    assert "effect_unknown" in case.dispatch(case.propose(destination="bank", subject="order 7"), 409).blockers
    case = world.open()
    assert "refused" in case.dispatch(case.propose(subject="refused oddly"), 409).blockers

    callers = Record.objects.filter(body=b'"callers-own-words"')
    assert callers.exists()
    world.request("erasure", "phone:+12025550143")
    world.run("propagation")
    assert not callers.exists()

    derived = Record.objects.filter(parent_edges__isnull=False, created_at__lt=stored.expected["made_at"])
    assert derived.exists() and not derived.filter(source_classes=[]).exists()
