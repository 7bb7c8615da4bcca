"""Which cited versions count as changed, and who may see what of a source."""

from io import StringIO

import pytest
from django.core.management import call_command

from tests.support.pages import PageClient

URI, PAT = "wiki://returns", "email:pat@example.com"


def cite(case, version, uri=URI, **fields):
    case.checkpoint(sources=[{"uri": uri, "version": version, **fields}])
    return case


def declare(world, version, uri=URI):
    world.source.post("/sources", uri=uri, version=version)


def listed(caller, query=f"?uri={URI}"):
    return caller.get(f"/sources{query}")["results"]


def stored():
    call_command("dump_text", stdout=(out := StringIO()))
    return out.getvalue()


@pytest.mark.parametrize(
    ("history", "freshness"),
    [
        ("says:2 cites:2 cites:3", "unconfirmed"),
        ("says:2 cites:2 cites:3 cites:4", "unconfirmed"),
        ("says:2 cites:2 cites:3 says:3", "current"),
        ("cites:1 says:2 cites:2 cites:3", "unconfirmed"),
        ("says:2 dates:3", "unconfirmed"),
        ("says:2 cites:3", "changed"),
        ("says:2 cites:2 cites:3 says:2", "changed"),
        ("says:2 cites:2 cites:3 says:2 dates:3", "changed"),
        ("cites:1 says:2 dates:invented", "changed"),
        ("says:1 cites:1 says:2 dates:invented dates:another", "changed"),
        ("cites:1 says:2 drops: dates:invented", "changed"),
        ("cites:1 says:2 cites:2 dates:1", "changed"),
        ("says:1 says:2 dates:1", "changed"),
    ],
)
def test_a_version_that_differs_is_judged_by_what_was_seen_when(world, history, freshness):
    case = world.open()
    steps = {
        "says": lambda version: declare(world, version),
        "cites": lambda version: cite(case, version),
        "dates": lambda version: cite(case, version, observed_at=world.later()),
        "drops": lambda _: case.checkpoint(drop_sources=[{"uri": URI, "reason": "Not needed."}]),
    }
    for step, version in (each.split(":") for each in history.split()):
        steps[step](version)
    cite(case, "1", "wiki://another")
    record = case.read()
    assert record["sources"][0]["freshness"] == freshness
    assert record.blockers == ({"source_changed"} if freshness == "changed" else set())


def test_a_target_that_moved_before_it_was_cited_is_not_cleared_by_an_invented_version(world):
    declare(world, "1")
    case = world.open(target=URI)
    declare(world, "2")
    assert "target_changed" in cite(case, "invented", observed_at=world.later()).read().blockers


def test_a_newer_target_ends_an_old_proposal_and_is_never_a_fresh_read(world):
    declare(world, "2")
    case = cite(world.open(target=URI), "2")
    old = case.approved()
    assert cite(case, "3").dispatch(old, 409).blockers == {"target_changed"}
    world.policy(actions={"refund": {"fresh_read": "PT5M"}})
    new = case.approved(amount="41.00")
    assert case.dispatch(new, 409).blockers == {"source_stale"}
    declare(world, "3")
    case.dispatch(new)


def test_a_source_is_listed_with_the_cases_that_the_reader_may_read(world):
    ours, theirs = cite(world.open(target=URI), "12"), cite(world.open(workflow="other"), "13")
    dropped = cite(world.open(), "12")
    dropped.checkpoint(drop_sources=[{"uri": URI, "reason": "Not needed."}])
    declare(world, "13")
    [source] = listed(world.reviewer)
    assert (source["version"], source["declared_by"], source["case_count"]) == ("13", "source", 2)
    assert [(each["id"], each["version"], each["differs"]) for each in source["cases"]] == [
        (theirs.id, "13", False),
        (ours.id, "12", True),
    ]
    [source] = listed(world.add_agent(workflows=["refunds"]), "")
    assert (source["uri"], source["version"], source["case_count"], len(source["cases"])) == (URI, "13", 1, 1)
    assert listed(world.add_agent(workflows=["third"])) == []


def test_a_feeder_sees_no_case_and_only_a_version_that_it_gave(world):
    cite(world.open(), "13")
    declare(world, "13")
    assert [(each["version"], each["cases"]) for each in listed(world.source)] == [("13", [])]
    assert listed(world.add_person(roles=["source"]))[0]["version"] is None
    assert listed(world.source, "") == []


def test_sources_are_paged_with_the_latest_change_first(world):
    case = world.open()
    for name in "abc":
        cite(case, "1", name)
        declare(world, "1", name)
    declare(world, "2", "a")
    first = world.agent.get("/sources?limit=2")
    rest = world.agent.get(first["next"].partition("/api/v1")[2])
    assert ([each["uri"] for each in first["results"] + rest["results"]], rest["next"]) == (["a", "c", "b"], None)


def test_a_restriction_hides_a_source_and_an_erasure_destroys_its_versions(world):
    cite(world.open(subjects=[PAT]), "1")
    declare(world, "canary-old")
    declare(world, "canary-new")
    assert "canary-new" in stored()
    world.request("restriction", PAT)
    assert listed(world.reviewer) == []
    world.request("erasure", PAT)
    world.run("propagation")
    assert ("canary" in stored(), listed(world.source)) == (False, [])


def test_an_uncited_uri_is_never_stored_and_its_version_expires(world):
    declare(world, "canary-version", "crm://canary-uri")
    assert "canary-uri" not in stored()
    world.wait(days=31)
    assert listed(world.source, "?uri=crm://canary-uri")[0]["version"] is None
    world.run("expiry")
    assert "canary" not in stored()
    declare(world, "canary-version", "crm://canary-uri")
    assert listed(world.source, "?uri=crm://canary-uri")[0]["version"] == "canary-version"


def test_the_pages_show_a_source_as_text_with_its_cases(world):
    cite(world.open(), "12", "wiki://<b>returns")
    declare(world, "<i>13", "wiki://<b>returns")
    browser = PageClient()
    browser.force_login(world.reviewer.actor)
    page = browser.get("/sources/").text
    assert all(text in page for text in ("wiki://&lt;b&gt;returns", "&lt;i&gt;13", "by source", "Read another version"))
    assert "Refund a broken lamp." in browser.get(f"/sources/{listed(world.reviewer, '')[0]['id']}/").text
    assert "No such source" in browser.get("/sources/?uri=other").text
    assert browser.get("/sources/?uri=%00").status_code == browser.get("/sources/?cursor=x").status_code == 400
