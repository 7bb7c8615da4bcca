from django.urls import reverse

from retention.models import Read

PAT = "email:pat@example.com"


def listed(client, **query):
    rows = client.get(reverse("admin:retention_record_changelist"), query).context["rows"]
    return [" | ".join(row["cells"]) for row in rows]


def test_records_are_listed_with_their_case_and_found_by_their_words(world, client):
    case, _ = world.open(), world.open()
    note = case.record("The <b>kettle</b> leaks.")
    client.force_login(world.reviewer.actor)
    [row] = listed(client, q="KETT leak")
    number = case.read()["number"]
    assert f"Case {number}<" in row and "&lt;b&gt;kettle" in row
    assert Read.objects.filter(actor=world.reviewer.actor, records=[note["id"]]).exists()
    assert listed(client, q=f"case {number}") == listed(client, q=case.id) != listed(client)


def test_what_someone_may_not_read_is_neither_shown_nor_found(world, client):
    world.open().record("kettle", purposes=["billing"])
    world.open(subjects=[PAT]).record("kettle")
    world.request("restriction", PAT)
    client.force_login(world.add_person(purposes=["support"]).actor)
    assert listed(client, q="kettle") == [] and "kettle" not in str(listed(client))
    restricted = listed(client, show="restricted")
    assert restricted and all("Restricted" in row and "Current" not in row for row in restricted)
