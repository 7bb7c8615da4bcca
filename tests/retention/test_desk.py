import re

import pytest
from django.urls import reverse

from retention.models import Hold, PrivacyRequest, Record
from tests.support.pages import form_values

PAT, SAM = "email:pat@example.com", "email:sam@example.com"


@pytest.fixture
def desk(world, client):
    client.force_login(world.privacy.actor)
    return client


def opened(desk, kind, subject=PAT, **more):
    path = desk.post(reverse("new-privacy-request"), {"kind": kind, "subject": subject, "regime": "gdpr", **more}).url
    desk.post(f"{path}verify/", {"method": "Signed in."})
    return path


def api_path(path):
    return f"/privacy-requests/{path.split('/')[-2]}"


def test_privacy_staff_open_on_requests_with_the_overdue_one_first(world, desk):
    opened(desk, "access")
    opened(desk, "erasure", SAM, received_at=world.later(days=-40)[:16])
    text = desk.get("/", follow=True).text
    assert text.index(SAM) < text.index("Overdue") < text.index(PAT)
    assert text.count("Overdue") == 1


def test_purposes_on_another_kind_of_request_are_marked_at_their_field(desk):
    typed = {"kind": "access", "subject": PAT, "regime": "gdpr", "purposes": "marketing"}
    assert list(desk.post(reverse("new-privacy-request"), typed).context["form"].errors) == ["purposes"]


def test_a_request_is_extended_once_and_rejected_with_its_reason(desk):
    path = opened(desk, "access")
    assert desk.post(f"{path}extend/", {"reason": "Many records."}).status_code == 302
    again = desk.post(f"{path}extend/", {"reason": "Still many."}).text
    assert "extended once" in again and "Still many." in again
    text = desk.post(f"{path}reject/", {"reason": "Not theirs."}, follow=True).text
    assert "Many records." in text and "Not theirs." in text and "Was due" in text
    assert "Rejected" in desk.get(f"{path}certificate/").text


def test_a_ticked_mention_survives_another_search_and_is_erased_only_on_confirmation(world, desk):
    other = world.open()
    mention, nickname = other.record("Ask pat@example.com <b>again</b>."), other.record("Patsy rang.")
    other.record(kind="summary", parents=[mention["id"]])
    path = opened(desk, "erasure")
    assert "&lt;b&gt;again" in desk.get(path).text
    searched = desk.post(path, {"q": "patsy", "also": mention["id"]}).text
    assert f'value="{mention["id"]}" checked' in searched and "Patsy rang." in searched

    assert desk.post(f"{path}execute/", {"also": mention["id"]}).context["effect"].to_erase == 2
    world.privacy.get(f"/records/{mention['id']}")
    desk.post(f"{path}execute/", {"also": mention["id"], "confirm": "yes"})
    world.run("propagation")
    assert Record.objects.filter(folder=other.id, body=None).count() == 2
    world.privacy.get(f"/records/{nickname['id']}")
    assert desk.get(reverse("disposals"), {"case": f"/cases/{other.id}/"}).context["page"].paginator.count == 2


@pytest.mark.parametrize("kind", ["erasure", "restriction"])
def test_a_mention_that_was_left_is_shown_where_it_names_them(world, desk, kind):
    world.open().record(f"Kim is kim@example.com. {'Much else. ' * 40}Ask Pat@example.com again.")
    path = opened(desk, kind)
    desk.post(f"{path}execute/", {"confirm": "yes"})
    world.run("propagation")
    text = desk.get(path).text
    assert "Ask Pat@example.com again" in text and "kim@" not in text


def test_a_restriction_is_listed_until_it_is_lifted(world, desk):
    note, path = world.open(subjects=[PAT]).record(), opened(desk, "restriction")
    desk.post(f"{path}execute/", {"confirm": "yes"})
    assert PAT in desk.get(reverse("privacy-requests"), {"tab": "restricted"}).text
    desk.post(f"{path}lift/", {"reason": "Settled."})
    assert PAT not in desk.get(reverse("privacy-requests"), {"tab": "restricted"}).text
    world.agent.get(f"/records/{note['id']}")


def test_a_rectification_leads_to_each_record_and_is_completed_by_staff(world, desk):
    note, path = world.open(subjects=[PAT]).record("Lives in Leeds."), opened(desk, "rectification")
    text = desk.get(f"{path}records/").text
    assert "Lives in Leeds." in text and f'{note["id"]}/">Open to correct' in text
    desk.post(f"{path}execute/", {"confirm": "yes"})
    assert PrivacyRequest.objects.get().status == "done"


def test_a_package_has_what_staff_checked_and_nothing_else(world, desk, monkeypatch):
    monkeypatch.setattr("retention.queries.packages.BATCH", 2)
    case, odd = world.open(subjects=[PAT]), {"z": "<script>\x00", "a": 10**30}
    own, shared = case.record(odd, purposes=["support"]), case.record("Sam's address.", subjects=[SAM])
    world.open(subjects=[SAM]).record("Only Sam's.")
    world.privacy.post("/holds", subject=PAT, reason="A lawsuit.")
    path = opened(desk, "access")
    assert world.privacy.get(f"{api_path(path)}/package", 409)["code"] == "not_released"
    assert desk.get(f"{path}records/?shared").text.count("Has another identifier too") == 1
    desk.post(f"{path}records/", {"shown": [own["id"], shared["id"]], "out": [own["id"]]})
    desk.post(f"{path}records/", {"shown": [own["id"], shared["id"]], "out": [shared["id"]]})
    desk.post(f"{path}execute/", {"confirm": "yes"})
    case.record("Written later.")

    package = world.privacy.get(f"{api_path(path)}/package")
    assert sorted(record["kind"] for record in package["records"]) == ["note", "outcome", "task"]
    assert (package["records"][-1]["content"], package["records"][-1]["purposes"]) == (odd, ["support"])
    assert ({each["code"] for each in package["classes"]}, package["left_out"]) == ({"evidence", "workflow"}, 1)
    assert desk.get(f"{path}package.json").getvalue().count(b'"kind"') == 3
    page = desk.get(f"{path}package.html").getvalue().decode()
    assert "&lt;script&gt;" in page and "Purposes: Support" in page and "End of the package: 3 records" in page
    assert "30 days after its case closes" in page
    assert not re.search("Sam|lawsuit|Written later|<script|src=|href=", page)


def test_an_erasure_reaches_a_package_which_then_expires(world):
    case = world.open(subjects=[PAT])
    shared = case.record(subjects=[SAM])
    request = world.request("access", PAT)
    assert world.privacy.get(f"{request}/preview")["shared"] == [shared["id"]]
    world.privacy.post(f"{request}/leave-out", 400, records=[world.open().record()["id"]])
    world.privacy.post(f"{request}/leave-out", records=[shared["id"]])
    assert "lamp" in str(package := world.privacy.get(f"{request}/package")) and shared["id"] not in str(package)
    world.request("erasure", PAT)
    assert "lamp" not in str(world.privacy.get(f"{request}/package"))
    world.run("propagation")
    package = world.privacy.get(f"{request}/package")
    assert (package["records"], package["subject"]) == ([], None)
    world.wait(days=30)
    world.privacy.get(f"{request}/package", 410)


def test_a_hold_is_placed_only_on_what_was_shown(world, desk):
    case, url = world.open(subjects=[PAT]), reverse("place-hold")
    assert "just one of them" in desk.post(url, {"reason": "A dispute.", "subject": PAT, "case": case.id}).text
    shown = desk.post(url, {"reason": "A dispute.", "subject": PAT})
    assert "It covers 2 records in 1 case" in shown.text
    changed = {"reason": "A dispute.", "retention_class": "evidence"}
    shown = desk.post(url, {**changed, "confirm": "yes", "form_token": form_values(shown)["form_token"]})
    assert not Hold.objects.exists()
    assert (
        "Class evidence"
        in desk.post(
            url, {**changed, "confirm": "yes", "form_token": form_values(shown)["form_token"]}, follow=True
        ).text
    )


def test_each_count_in_the_inventory_leads_to_as_many_rows(world, desk):
    case = world.open()
    case.record(purposes=["support", "billing"])
    world.wait(days=31)
    case.record(purposes=["support"])
    counts = re.findall(r'href="([^"]*records/\?[^"]*)">(\d+)<', desk.get(reverse("inventory")).text)
    assert len(counts) == 12
    for address, count in counts:
        assert desk.get(address.replace("&amp;", "&")).context["page"].paginator.count == int(count)
