from retention.models import Mention
from retention.queries import discovery
from tests.casekeep.operations.backup.test_restore import PAT, Backups


def test_a_restore_keeps_the_index_and_its_queue_and_drops_what_was_erased_since(world, settings, tmp_path):
    settings.ERASURE_LEDGER, settings.RESTORED_KEYS = tmp_path / "ledger", tmp_path / "keys"
    backups, case = Backups(tmp_path / "backup"), world.open()
    case.record("Ask pat@example.com.")
    scanned = case.record("Ask sam@example.com.")["id"]
    world.run("discovery")
    waiting = case.record("Ask kim@example.com.")["id"]
    pats = [each["id"] for each in world.privacy.get("/discoveries")["results"] if each["record"] != scanned]
    backups.make()
    world.privacy.post("/discoveries/tag", discoveries=pats)
    world.request("erasure", PAT)

    backups.restore()
    later = world.open().record("Nothing.")["id"]
    assert {str(each.pk) for each in discovery.unscanned()} & {scanned, waiting, later} == {waiting, later}
    world.run("discovery")
    assert {str(each.record_id) for each in Mention.objects.all()} == {scanned, waiting}
