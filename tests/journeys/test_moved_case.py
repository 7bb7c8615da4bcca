"""A case leaves with its refund's outcome unknown, and is finished at an installation with another secret."""

import pytest
from django.core.management import call_command

from tests.support.ledger import running_ledger
from tests.support.world import REFUND


@pytest.mark.long
def test_a_case_with_an_unknown_effect_is_finished_elsewhere_with_no_duplicate(world, instance, tmp_path):
    with running_ledger(tmp_path / "ledger.sqlite") as ledger:

        def send(attempt, reference):
            headers = {"Idempotency-Key": attempt["idempotency_key"]}
            return ledger.client.post("/effects", json={"reference": reference}, headers=headers).json()

        case = world.open("refund", "credit")
        credit, refund = case.approved("credit", action="credit"), case.approved()
        lost = case.dispatch(refund)
        send(lost, "refund")
        file, altered = tmp_path / "case.json", tmp_path / "altered.json"
        with file.open("w") as output:
            call_command("export_case", case.id, stdout=output)

        altered.write_text(file.read_text().replace('"in_flight"', '"failed"'))
        refused = instance.run("import_case", altered, check=False)
        assert refused.returncode and "was altered" in refused.stderr and len(refused.stderr.splitlines()) == 1
        assert "“refund” is unknown" in instance.run("import_case", file).stdout

        agent, reviewer = instance.api(instance.add_agent("agent")), instance.api(instance.add_user("rev", "reviewer"))

        def post(client, path, expect=(200, 201), **body):
            reply = client.post(path, json=body)
            assert reply.status_code in expect, reply.text
            return reply.json()

        resumed = post(agent, f"{case.path}/resume")
        assert resumed["verdict"] == "reconcile"
        lease = resumed["lease"]["token"]
        post(agent, f"{case.path}/proposals", [409], lease=lease, outcome="refund", **REFUND | {"amount": "39.00"})
        for proposal in (refund, credit):
            post(agent, f"/proposals/{proposal['id']}/dispatch", [409], lease=lease)

        (entry,) = ledger.entries(reference="refund")
        assert entry["idempotency_key"] == resumed["case"]["outcomes"][0]["attempt"]["idempotency_key"]
        post(reviewer, f"/attempts/{lost['id']}/verify", found=True, evidence=entry)
        post(reviewer, f"/proposals/{credit['id']}/approve", revision=1)
        post(agent, f"/proposals/{credit['id']}/dispatch", [409], lease=lease)
        post(reviewer, f"{case.path}/confirm-move", reason="It is cancelled there.")
        attempt = post(agent, f"/proposals/{credit['id']}/dispatch", lease=lease)
        post(agent, f"/attempts/{attempt['id']}/report", result="accepted", receipt=send(attempt, "credit"))
        post(reviewer, f"/attempts/{attempt['id']}/verify", found=True, evidence="It is in the ledger.")
        assert post(reviewer, f"{case.path}/close", disposition="Both are done.")["status"] == "closed"
        assert [entry["reference"] for entry in ledger.entries()] == ["refund", "credit"]
        instance.run("verify")
