from tests.casekeep.operations.backup.test_restore import backups
from tests.casekeep.operations.backup.test_what_a_restore_keeps import restore
from tests.cases.test_caps import Payment, cap, capped, pay

__all__ = ["backups"]


def test_a_restore_keeps_what_the_backup_had_spent(world, backups):
    capped(world, cap(then="block"))
    pay(world, "60.00")
    waiting = Payment(world)
    backups.make()

    restore(backups)

    assert waiting.work.read().blockers == {"frozen", "over_cap"}
