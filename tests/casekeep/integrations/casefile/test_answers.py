"""Declines, withdrawals and edits travel in a case's file."""

from tests.casekeep.integrations.casefile import test_case_files
from tests.casekeep.integrations.casefile.test_case_files import arrived, exported

elsewhere = test_case_files.elsewhere


def test_what_was_declined_withdrawn_or_edited_arrives_so(world, elsewhere):
    with elsewhere() as there:
        case = there.open("declined", "withdrawn", "edited")
        there.decline(case.propose("declined"))
        case.worker.post(f"/proposals/{case.propose('withdrawn')['id']}/withdraw", lease=case.lease)
        there.approve(case.propose("edited"), arguments={"account": "sam"})
        data = exported(case)

    declined, withdrawn, edited = (each["proposal"] for each in arrived(world, data).read()["outcomes"])

    assert (declined["declined"]["reason"], withdrawn["status"]) == ("Not this one.", "withdrawn")
    assert (edited["arguments"], edited["needs_colleague"], edited["status"]) == ({"account": "sam"}, True, "pending")
