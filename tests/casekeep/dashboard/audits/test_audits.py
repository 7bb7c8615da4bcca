from datetime import timedelta
from io import StringIO
from uuid import UUID

import pytest
from django.core.management import call_command

from casekeep.dashboard.audits.models import Audit
from casekeep.dashboard.audits.results import results_of
from cases.actions.handoffs import reassign
from cases.models import Case
from core import journal
from core.errors import Conflict, Forbidden
from tests.support.auditing import answers, draw
from tests.support.pages import PageClient


def signed_in(caller):
    client = PageClient()
    client.force_login(caller.actor)
    return client


def audited(world, audit, minutes=1, **changes):
    client = signed_in(world.reviewer)
    client.post(f"/audits/{audit.pk}/start/")
    world.wait(minutes=minutes)
    assert client.post(f"/audits/{audit.pk}/", answers(**changes)).status_code == 302
    return Audit.objects.get(pk=audit.pk)


def dump():
    call_command("dump_text", stdout=(out := StringIO()))
    return out.getvalue()


def test_a_sample_keeps_to_its_period_size_and_the_managers_entitlement(world):
    world.open(resume=False)
    world.wait(days=40)
    recent = {world.open(resume=False).id for _ in range(3)}
    other = world.open(workflow="other", resume=False)
    limited = world.add_person(roles=["manager"], workflows=["refunds"])

    first, second = draw(world, limited, size=2), draw(world, limited)

    assert (first.population, first.audits.count(), second.population) == (3, 2, 1)
    assert {str(audit.case_id) for audit in Audit.objects.all()} == recent
    with pytest.raises(Conflict):
        draw(world, limited, workflow="other")
    with pytest.raises(Forbidden):
        draw(world, world.reviewer)
    theirs = draw(world, workflow="other")
    assert str(theirs.audits.get().case_id) == other.id
    assert signed_in(limited).get(f"/audits/samples/{theirs.pk}/").status_code == 404


def test_only_an_entitled_reviewer_with_no_part_in_the_case_may_audit_it(world):
    owner, operator, outsider = world.add_person("owner"), world.add_person(), world.add_person(workflows=["other"])
    world.open(by=world.add_agent(operator=operator.actor), owner="owner").approved()
    audit = draw(world).audits.get()
    page = f"/audits/{audit.pk}/"

    for person, status in ((owner, 403), (operator, 403), (world.reviewer, 403), (outsider, 404)):
        assert page not in signed_in(person).get("/inbox/").text
        assert signed_in(person).post(f"{page}start/").status_code == status
    assert "No independent reviewer" in signed_in(world.manager).get(f"/audits/samples/{audit.sample_id}/").text
    assert page in signed_in(world.add_person()).get("/inbox/").text


def test_a_started_audit_is_one_reviewers_until_they_leave_it_for_days(world):
    world.open()
    page, active_at = f"/audits/{draw(world).audits.get().pk}/", Case.objects.get().active_at
    first, second = signed_in(world.reviewer), signed_in(world.add_person())
    assert "Start this audit first" in first.post(page, answers()).text
    first.post(f"{page}start/")
    assert "checked" not in first.get(page).text
    assert second.post(f"{page}start/").status_code == 409

    world.wait(days=3)
    assert second.post(f"{page}start/").status_code == 302
    refused = first.post(page, answers(owner_text="What I typed.")).text

    assert "has started this audit" in refused and "What I typed." in refused
    assert Case.objects.get().active_at == active_at


def test_an_audit_needs_every_answer_and_the_place_of_each_concern(world):
    world.open()
    page, client = f"/audits/{draw(world).audits.get().pk}/", signed_in(world.reviewer)
    client.post(f"{page}start/")
    assert "Choose an answer" in client.post(page, answers(owner="")).text
    assert "Say where it is" in client.post(page, answers(secrets="yes")).text
    assert Audit.objects.get().finished_at is None


@pytest.mark.parametrize("erased", ["customer:1", "customer:2"])
def test_erasure_takes_the_reviewers_words_and_leaves_the_results(world, erased):
    world.open(subjects=["customer:1"]).record(subjects=["customer:2"])
    audit = audited(world, draw(world).audits.get(), 9, owner="no", owner_text="canary7")
    manager = signed_in(world.manager)
    assert "canary7" in manager.get(f"/audits/{audit.pk}/").text

    world.request("erasure", erased)
    world.run("propagation")

    assert "canary7" not in dump()
    after = manager.get(f"/audits/{audit.pk}/").text
    assert "Not rebuilt" in after and "9 minutes" in after and "The results stay" in after
    assert list(journal.faults()) == []


def test_hints_point_to_readable_records_and_are_not_stored(world):
    case = world.open()
    record = case.record({"payer": {"card": "4242 4242 4242 4242"}})
    case.record("ann@example.com", lifetime="working", lease=case.lease)
    hints = signed_in(world.reviewer).get(f"/audits/{draw(world).audits.get().pk}/hints/").text

    assert record["id"] in hints and "payer.card" in hints and "Card number" in hints
    assert "4242 4242" not in hints and "Email" not in hints and "1 not scanned" in hints
    assert "Card number" not in dump()


def test_rates_and_times_count_finished_audits_only(world):
    for _ in range(4):
        world.open(resume=False)
    sample, manager = draw(world), signed_in(world.manager)
    assert "No data" in manager.get("/audits/").text
    one, two, three, four = sample.audits.all()
    audited(world, one, 4)
    audited(world, two, 10, authority="no")
    audited(world, three, 30, authority="no", secrets="yes", secrets_text="In the note.")

    results = results_of(sample.audits.all())

    assert (str(results.rebuilt_in_full), str(results.with_concerns), results.waiting) == ("1 of 3", "1 of 3", 1)
    assert (results.rebuilt["authority"].percent, results.rebuilt["owner"].percent) == ("33.3%", "100%")
    assert [time // timedelta(minutes=1) for time in (results.median, results.p90)] == [10, 30]
    manager.post(f"/audits/samples/{sample.pk}/withdraw/", {"sure": "on"})
    assert signed_in(world.reviewer).post(f"/audits/{four.pk}/start/").status_code == 409
    assert "3 of 4" in manager.get("/audits/").text


def test_a_former_owner_who_never_acted_may_not_audit_the_case(world):
    former = world.add_person("former")
    case = world.open(owner="former")
    to = world.add_person().actor
    reassign(case_ids=[UUID(case.id)], owner=former.actor, to=to, reason="Busy.", by=world.manager.actor)
    assert Case.objects.get().owner == to
    assert signed_in(former).post(f"/audits/{draw(world).audits.get().pk}/start/").status_code == 403


def test_an_audit_can_be_given_up_by_its_auditor_alone(world):
    world.open()
    page = f"/audits/{draw(world).audits.get().pk}/"
    first, second = signed_in(world.reviewer), signed_in(world.add_person())
    first.post(f"{page}start/")
    assert second.post(f"{page}give-up/").status_code == 409
    first.post(f"{page}give-up/")
    assert second.post(f"{page}start/").status_code == 302


def test_an_auditor_who_then_acts_on_the_case_holds_up_nobody_and_can_give_up(world):
    case = world.open()
    page = f"/audits/{draw(world).audits.get().pk}/"
    first, second = signed_in(world.reviewer), signed_in(world.add_person())
    first.post(f"{page}start/")
    assert second.get(page).status_code == 409
    case.approved()
    assert "Start the audit" in second.get(page).text
    assert "Another reviewer must audit this case" in first.get(page).text
    first.post(f"{page}give-up/")
    assert Audit.objects.get().reviewer is None
