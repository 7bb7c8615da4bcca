"""An incident that crosses a shift, from end to end. Agents use the Python client, and people use the pages."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from casekeep_client import ApprovalPending, Blocked, Client
from tests.browser.test_admin_journeys import check, follow, press
from tests.client.conftest import raised
from tests.support.pages import PASSWORD, accessibility_faults, console_errors, sign_in

OBJECTIVE = "Find out why one shipping label in five fails to print, and get the parcels moving."
RELEASES, CARRIER = "deploys://labels", "carrier://status"
NEVER_RESTART = "Never restart the label queue: it holds unprinted labels only in memory."
OUR_RELEASE, THEIR_GATEWAY = "Release 77 sends malformed addresses.", "The carrier's east gateway drops requests."
SUMMARY = "Failures began ten minutes after release 77, so it is the likely cause."
QUESTION = "Does the west gateway accept our account?"
NOTE = "The carrier promised an update by 22:00. The last truck leaves at 23:30."
REASON = "The carrier confirmed it, and failures began before our release reached the warehouse."
DECISION = "Keep release 77. Move labels to the west gateway."
PROHIBITED = ["email_customers", "post_status", "deploy"]


class Incident:
    """The warehouse's systems, the carrier's status page, and everyone who works the case."""

    def __init__(self, world, url, new_page, stub):
        self.world, self.url, self.new_page, self.changes = world, url, new_page, []
        self.status_page = stub((200, {"version": "1"}))
        source = {"prefix": "carrier://", "url": f"{self.status_page.url}/{{id}}"}
        world.destination("carrier", connector={"type": "http", "source": source})
        actions = {"enable_debug": {"undo": "disable_debug"}, "disable_debug": {"approvals": 0}}
        world.policy("incidents", actions=actions | {"read_status": {"kind": "read"}}, providers=["alpha", "beta"])
        self.agent = Client(url, world.add_agent("day-agent", provider="alpha").token, retry_for=0)
        self.substitute = Client(url, world.add_agent("night-agent", provider="beta").token, retry_for=0)
        self.day, self.night = new_page(), new_page(color_scheme="dark")
        self.errors = [console_errors(self.day), console_errors(self.night)]
        for page, name in ((self.day, "day-lead"), (self.night, "night-lead")):
            world.add_person(name, password=PASSWORD)
            sign_in(page, url, name)

    def guard(self, case, action, outcome, **options):
        def change(service):
            self.changes.append(action)
            return {"change": len(self.changes)}

        def look(effect):
            return {"subject": effect.subject} if action in self.changes else None

        options |= {"action": action, "outcome": outcome, "readback": look}
        return case.guard(change, destination="warehouse", subject="service", **options)

    def approve(self, page, proposal_id):
        page.goto(f"{self.url}/cases/proposals/{proposal_id}/")
        page.locator("[value=approve]").check()
        press(page, "Record the decision")
        expect(page.get_by_text("You approved")).to_be_visible()

    def open_case_page(self, *links):
        self.night.goto(f"{self.url}/cases/{self.id}/")
        follow(self.night, *links)
        return self.night


@pytest.fixture
def incident(world, live_server, new_page, stub):
    incident = Incident(world, live_server.url, new_page, stub)
    with incident.agent, incident.substitute:
        yield incident


def line_with(brief, words):
    """The item of the brief that holds these words, with its marks."""
    [item] = [each for each in brief.text.split("\n- ") if words in each]
    return item


@pytest.mark.long
def test_an_incident_passes_from_one_shift_to_the_next_and_a_person_finishes_it(incident, tmp_path):
    the_day_shift_runs_a_diagnostic_and_waits(incident)
    the_day_lead_hands_off(incident)
    a_substitute_finds_another_cause(incident)
    the_night_lead_decides(incident)
    the_substitute_works_from_the_brief_and_undoes_the_diagnostic(incident, tmp_path)
    the_night_lead_finishes_by_hand(incident, tmp_path)

    record = incident.world.manager.get(f"/cases/{incident.id}")
    assert (record["status"], record["owner"], record["prohibited_actions"]) == ("closed", "night-lead", PROHIBITED)
    assert record["open_questions"] == []
    attempts = {each["key"]: each["attempt_count"] for each in record["outcomes"]}
    assert attempts == {"debug": 1, "status": 1, "debug-off": 1, "reroute": 1, "notice": 0}
    assert incident.changes == ["enable_debug", "read_status", "disable_debug"]
    assert incident.errors == [[], []]


def the_day_shift_runs_a_diagnostic_and_waits(incident):
    incident.world.source.post("/sources", uri=RELEASES, version="77")
    outcomes = {
        "debug": "Log the label service's requests.",
        "reroute": "Get labels printing again.",
        "notice": "Tell the customers whose parcels are late.",
    }
    with incident.agent.case(
        "incidents",
        reference="incident-31",
        objective=OBJECTIVE,
        owner="day-lead",
        budget={"amount": "200.00", "currency": "USD"},
        outcomes=[{"key": key, "description": text} for key, text in outcomes.items()],
    ) as case:
        incident.id = case.id
        case.add_record(NEVER_RESTART, pinned=True)
        case.checkpoint(
            "investigating",
            summary=SUMMARY,
            sources=[{"uri": RELEASES, "version": "77"}, {"uri": CARRIER, "version": "1"}],
            findings=[{"key": "cause", "text": OUR_RELEASE, "sources": [RELEASES]}],
            open_questions=[QUESTION],
            prohibited_actions=PROHIBITED,
        )
        enable_debug = incident.guard(case, "enable_debug", "debug")
        incident.approve(incident.day, raised(ApprovalPending, enable_debug, "labels").proposal.id)
        assert enable_debug("labels").verified
        case.start_wait("The carrier's answer to ticket 5120.", until=timedelta(hours=3))
        case.checkpoint("waiting", next_review_at=incident.world.later(hours=4))
        assert case.read().verdict == "wait"


def the_day_lead_hands_off(incident):
    page = incident.day
    page.goto(f"{incident.url}/handoffs/offer/")
    page.get_by_label("Find out why one shipping label").check()
    page.get_by_label("Oncoming owner").select_option("night-lead")
    page.get_by_label("Note").fill(NOTE)
    check(page)
    press(page, "Offer the cases")
    expect(page.get_by_text("You offered 1 case to night-lead")).to_be_visible()


def a_substitute_finds_another_cause(incident):
    # Nobody tells Casekeep that the status page has changed.
    incident.world.wait(minutes=40)
    incident.status_page.answer = (200, {"version": "2"})
    with incident.substitute.case("incidents", reference="incident-31") as case:
        assert "handoff.offered" in [event.type for event in case.during_pause]
        assert {each.uri: each.freshness for each in case.record.sources} == {RELEASES: "current", CARRIER: "changed"}
        brief = case.brief()
        for words in (OBJECTIVE, SUMMARY, QUESTION, NOTE, NEVER_RESTART, "ticket 5120", CARRIER, *PROHIBITED):
            assert words in brief.text

        # Neither the changed source nor the wait stops a read.
        assert incident.guard(case, "read_status", "status", description="Read the carrier's update.")("east").called
        case.end_wait(case.record.waits[0].id, "The carrier reports a fault in its east gateway.")
        case.checkpoint(
            "investigating",
            sources=[{"uri": CARRIER, "version": "2"}],
            findings=[{"key": "cause", "text": THEIR_GATEWAY, "sources": [CARRIER]}],
        )
        assert "CHALLENGED" in line_with(case.brief(), SUMMARY)
        assert "conflict_open" in raised(Blocked, incident.guard(case, "switch_gateway", "reroute"), "labels").codes


def the_night_lead_decides(incident):
    page = incident.night
    follow(page, "Inbox", "Read the brief")
    for words in (NOTE, NEVER_RESTART, QUESTION, OUR_RELEASE, THEIR_GATEWAY, "email_customers"):
        expect(page.get_by_role("region", name="Brief", exact=True)).to_contain_text(words)
    check(page)
    press(page, "Accept the case")
    incident.open_case_page("Decide the conflict")
    page.get_by_label("Reading 2").check()
    page.get_by_label("Reason").fill(REASON)
    press(page, "Record the decision")

    incident.open_case_page("Take over")
    press(page, "Take over")
    follow(page, "Write a checkpoint")
    page.get_by_label("State", exact=True).fill("mitigating")
    page.get_by_label("Decisions").fill(DECISION)
    press(page, "Write the checkpoint")
    press(page, "Hand back")

    incident.open_case_page("Close case")
    expect(page.get_by_label("Leave these in place")).to_be_visible()


def the_substitute_works_from_the_brief_and_undoes_the_diagnostic(incident, tmp_path):
    with incident.substitute.case(id=incident.id) as case:
        brief = case.brief()
        (tmp_path / "brief.md").write_text(brief.text)
        assert len(brief.text) <= 4000
        for words in (OBJECTIVE, QUESTION, NOTE, REASON, DECISION, NEVER_RESTART, THEIR_GATEWAY, *PROHIBITED):
            assert words in brief.text
        assert "conflict decided" in brief.text.partition("## What changed")[2]
        assert "OVERRULED" in line_with(brief, SUMMARY)
        assert "disable_debug" in line_with(brief, "NOT UNDONE")

        for number in range(52):
            case.add_record(f"batch{number} " + "east gateway timed out\n" * 680, kind="log")
        crowded = case.brief(max_chars=4000)
        assert len(crowded.text) <= 4000
        assert NEVER_RESTART in crowded.text and DECISION in crowded.text
        assert crowded.omitted["record"] + [item.kind for item in crowded.items].count("record") == 52
        [log] = case.find_records(kind="log", q="batch17")
        assert len(case.read_record(log.id).content) > 15_000

        undo = incident.guard(case, "disable_debug", "debug-off", undoes="debug", description="Stop the logging.")
        assert undo("labels").verified
        assert "NOT UNDONE" not in case.brief().text

        # A new agent and a new owner do not lift a prohibition, and nobody can approve it away.
        assert "action_prohibited" in raised(Blocked, incident.guard(case, "email_customers", "notice"), "mail").codes
        outcomes = case.read().outcomes
        incident.world.approve(outcomes["notice"].proposal.raw, 409)
    incident.approve(incident.night, outcomes["reroute"].proposal.id)


def the_night_lead_finishes_by_hand(incident, tmp_path):
    page = incident.night
    follow(page, "Outage packet")
    check(page)
    with page.expect_download() as download:
        follow(page, "Download the packet")
    download.value.save_as(tmp_path / "packet.html")
    paper = incident.new_page(offline=True)
    paper.goto((tmp_path / "packet.html").as_uri())
    for words in ("Already done: “debug”", "Prohibited: “notice”"):
        expect(paper.locator(".stop")).to_contain_text(words)
    expect(paper.locator("h3:text-is('Approved') + ul > li")).to_contain_text(["“reroute”"])
    assert accessibility_faults(paper) == []

    incident.open_case_page("Record what I did by hand", "reroute")
    page.get_by_label("The destination took it").check()
    page.get_by_label("What you did and saw").fill("Switched the gateway in the console.")
    check(page)
    press(page, "Record it")
    expect(page.get_by_text("it is not flagged")).to_be_visible()
    page.get_by_role("radio", name="It happened").check()
    page.get_by_role("textbox", name="Evidence").fill("Labels are printing.")
    press(page, "Record what you found")

    incident.open_case_page("Take over")
    press(page, "Take over")
    follow(page, "Write a checkpoint")
    page.get_by_label(f"Answer to: {QUESTION}").fill("Yes.")
    press(page, "Write the checkpoint")

    incident.open_case_page("Close case")
    expect(page.get_by_text("left undone: “notice”")).to_be_visible()
    expect(page.get_by_label("Leave these in place")).to_have_count(0)
    page.get_by_label("Disposition").fill("The carrier's fault. Labels go through the west gateway.")
    press(page, "Close the case")
    expect(page.get_by_text("You closed the case.")).to_be_visible()
