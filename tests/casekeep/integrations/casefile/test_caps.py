from tests.casekeep.integrations.casefile.test_case_files import arrived, elsewhere, exported
from tests.cases.test_caps import PENDING, Payment, cap, capped, pay

__all__ = ["elsewhere"]


def test_a_moved_cases_effects_count_towards_the_caps_here(world, elsewhere):
    with elsewhere() as there:
        capped(there)
        pay(there, "60.00", work=(case := there.open(subjects=["customer:7"])))
        data = exported(case)
    capped(world, cap())

    arrived(world, data)

    assert Payment(world, case={"subjects": ["customer:7"]}).blockers() == PENDING
