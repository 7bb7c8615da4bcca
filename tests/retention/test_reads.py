import pytest
from django.urls import reverse

from cases.models import Case
from retention.models import Read

PAT, MARK = "email:pat@example.com", "canary7"


def readers(world, **filters):
    query = "&".join(f"{name}={value}" for name, value in filters.items())
    return [read["actor"] for read in world.privacy.get(f"/reads?{query}")["results"]]


def test_a_read_is_logged_once_an_hour_and_forgotten_after_a_year(world):
    note = world.open().record()
    for minutes in (0, 59, 2):
        world.wait(minutes=minutes)
        world.manager.get(f"/records/{note['id']}")
    assert readers(world, record=note["id"], actor="manager") == ["manager"] * 2
    world.wait(days=364, hours=23, minutes=30)
    world.run("expiry")
    assert Read.objects.count() == 1


def test_refused_reads_and_the_rules_own_are_not_logged(world):
    case = world.open()
    note = case.record(purposes=["billing"])
    Read.objects.all().delete()
    world.add_person(purposes=["support"]).get(f"/records/{note['id']}", 403)
    world.reviewer.get(f"/records/{note['id']}/impact")
    case.record(kind="summary", parents=[note["id"]])
    assert readers(world, record=note["id"]) == []


def test_searches_and_packages_are_found_by_case_and_by_subject(world, client):
    theirs, other = world.open(subjects=[PAT], objective="Mend the kettle."), world.open()
    request = world.request("access", PAT)
    Read.objects.all().delete()
    client.force_login(world.manager.actor)
    client.get(reverse("cases"), {"q": "kettle"})
    other.read(world.reviewer)
    world.privacy.get(f"{request}/package")
    assert readers(world, case=theirs.id) == ["privacy", "manager"]
    assert set(readers(world, request=request.rpartition("/")[2])) == {"privacy", "manager"}

    client.force_login(world.privacy.actor)
    number = Case.objects.get(pk=other.id).number
    for typed in (f"/cases/{other.id}/", f"Case {number}", f" #{number}", number):
        shown = client.get(reverse("reads"), {"case": typed})
        assert [read.actor.name for read in shown.context["page"]] == ["reviewer"]
    for typed, remedy in ((number + 1, f"There is no case {number + 1}"), ("kettle", "number, or paste")):
        assert remedy in client.get(reverse("reads"), {"case": typed}).text
    assert "Paste the address" in client.get(reverse("reads"), {"record": "nonsense"}).text


@pytest.mark.parametrize(("purpose", "served"), [("billing", True), ("support", False)])
def test_a_purpose_limit_follows_content_to_every_way_of_reading_it(world, client, purpose, served):
    case = world.open()
    note = case.record(MARK, purposes=["billing"])
    summary = case.record(MARK, kind="summary", parents=[note["id"]])
    for text in ("one", "two"):
        findings, sources = [{"key": "fact", "text": f"{MARK} {text}"}], [{"uri": MARK, "version": "1"}]
        case.checkpoint(summary=MARK, records=[note["id"]], findings=findings, sources=sources)
    case.leased("pause")
    person, agent = world.add_person(purposes=[purpose]), world.add_agent(purposes=[purpose])
    client.force_login(person.actor)

    paths = [f"/records/{note['id']}", f"/records/{summary['id']}", case.path, f"{case.path}/checkpoints"]
    seen = {path: str(person.call("GET", path)) for path in paths} | {"resume": str(case.resume(agent))}
    for route in ("case", "case-checkpoints"):
        seen[route] = client.get(reverse(route, args=[case.id])).text
    seen["record"] = client.get(reverse("case-record", args=[note["id"]]), follow=True).text
    assert {way: MARK in text for way, text in seen.items()} == dict.fromkeys(seen, served)
    assert ("No case matches" not in client.get(reverse("cases"), {"q": MARK}).text) == served
    for route, arguments in (("case-timeline", [case.id]), ("inbox", [])):
        assert served or MARK not in client.get(reverse(route, args=arguments)).text


def test_narrowing_a_class_limits_the_records_that_it_already_has(world, client):
    rule = {"name": "Invoices", "period": "P7Y", "trigger": "created", "action": "erase", "reason": "Tax."}
    world.privacy.post("/retention-classes", code="invoices", **rule)
    case, person = world.open(), world.add_person(purposes=["support"])
    path = f"/records/{case.record(MARK, retention_class='invoices')['id']}"
    person.get(path)
    world.privacy.put("/retention-classes/invoices", **rule, purposes=["billing"])
    person.get(path, 403)
    world.add_person(purposes=["billing"]).get(path)
    client.force_login(person.actor)
    assert "No case matches" in client.get(reverse("cases"), {"q": MARK}).text
