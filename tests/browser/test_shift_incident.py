"""An incident that crosses a shift. Agents use the API, and its two owners use the pages."""

from playwright.sync_api import expect

from tests.browser.test_admin_journeys import check, follow, press
from tests.support.pages import PASSWORD, accessibility_faults, console_errors, sign_in

TELEMETRY, PROVIDER = "metrics://checkout", "status://provider"
PROHIBITED = ["message_customers", "post_status", "deploy"]
NO_MONEY = {"amount": None, "currency": None}


def test_an_incident_crosses_a_shift_and_the_customer_message_stays_prohibited(new_page, live_server, world, tmp_path):
    def cite(uri, version):
        world.source.post("/sources", uri=uri, version=version)
        return {"uri": uri, "version": version}

    def approve(page, proposal):
        page.goto(f"{live_server.url}/cases/proposals/{proposal['id']}/")
        page.locator("[value=approve]").check()
        press(page, "Record the decision")
        expect(page.get_by_text("You approved")).to_be_visible()

    def verify(page, evidence):
        page.get_by_label("It happened").check()
        page.get_by_role("textbox", name="Evidence").fill(evidence)
        press(page, "Record what you found")

    day, night = new_page(), new_page(color_scheme="dark")
    errors = [console_errors(day), console_errors(night)]
    for page, name in ((day, "day-shift"), (night, "night-shift")):
        world.add_person(name, password=PASSWORD)
        sign_in(page, live_server.url, name)
    outcomes = {
        "trace": "Trace checkout for ten minutes.",
        "probe": "Probe the provider's other region.",
        "notice": "Tell the affected customers.",
    }
    case = world.open(
        workflow="incidents",
        objective="Find out why checkouts time out.",
        owner="day-shift",
        budget={"amount": "200.00", "currency": "USD"},
        outcomes=[{"key": key, "description": text} for key, text in outcomes.items()],
    )
    url = f"{live_server.url}/cases/{case.id}/"

    # The day shift allows one reversible diagnostic, and waits for the provider.
    case.checkpoint(
        summary="Time-outs began with release 418. The provider has our ticket.",
        sources=[cite(TELEMETRY, "1"), cite(PROVIDER, "1")],
        findings=[{"key": "cause", "text": "Release 418 exhausts the connection pool.", "sources": [TELEMETRY]}],
        open_questions=["Is the provider degraded?"],
        prohibited_actions=PROHIBITED,
        next_review_at=world.later(hours=2),
    )
    trace = case.propose("trace", action="trace", subject="checkout", destination="ops", **NO_MONEY)
    approve(day, trace)
    case.report(case.dispatch(trace), "accepted", receipt={"trace": "tr-1"})
    case.leased("pause")
    day.goto(f"{live_server.url}/handoffs/offer/")
    day.get_by_label("Find out why checkouts").check()
    day.get_by_label("Oncoming owner").select_option("night-shift")
    day.get_by_label("Note").fill("The provider promised an update within the hour.")
    check(day)
    press(day, "Offer the cases")
    expect(day.get_by_text("You offered 1 case to night-shift")).to_be_visible()
    check(day)

    # A source moves on, and a substitute's reading of it conflicts with the saved one.
    sources = [cite(TELEMETRY, "1"), cite(PROVIDER, "2")]
    assert "source_changed" in case.resume(world.substitute).blockers
    reading = {"key": "cause", "text": "The provider's eastern region drops requests.", "sources": [PROVIDER]}
    case.checkpoint(summary="The provider reports a fault that began first.", sources=sources, findings=[reading])

    follow(night, "Inbox", "Read the brief")
    expect(night.get_by_role("region", name="Prohibited")).to_contain_text("message_customers")
    expect(night.get_by_role("region", name="Changed")).to_contain_text("approved")
    for words in ("exhausts the connection pool. Challenged", "eastern region", "Not verified"):
        expect(night.get_by_role("region", name="Unresolved")).to_contain_text(words)
    check(night)
    assert case.read()["owner"] == "day-shift"
    press(night, "Accept the case")
    follow(night, "Verify")
    verify(night, "Trace tr-1 ran, and changed no setting.")
    night.goto(url)
    follow(night, "Decide the conflict")
    night.get_by_label("Reading 2").check()
    night.get_by_label("Reason").fill("The provider has confirmed it.")
    press(night, "Record the decision")
    expect(night.get_by_text("Release 418 exhausts the connection pool.").first).to_be_attached()

    # A new owner, a new agent and even an approval do not lift the prohibition.
    notice = case.approved("notice", action="message_customers", subject="customers", destination="mail", **NO_MONEY)
    assert case.dispatch(notice, 409).blockers == {"action_prohibited"}
    approve(night, case.propose("probe", action="probe", subject="west", destination="ops", **NO_MONEY))
    case.leased("pause")

    # With no agent left, the owner finishes from the outage packet.
    follow(night, "Outage packet")
    check(night)
    with night.expect_download() as download:
        follow(night, "Download the packet")
    download.value.save_as(tmp_path / "packet.html")
    paper = new_page(offline=True)
    paper.goto((tmp_path / "packet.html").as_uri())
    for words in ("Already done: “trace”", "Prohibited: “notice”"):
        expect(paper.locator(".stop")).to_contain_text(words)
    expect(paper.locator("h3:text-is('Approved') + ul > li")).to_contain_text(["“probe”"])
    assert accessibility_faults(paper) == []
    night.goto(url)
    follow(night, "Record what I did by hand", "probe")
    night.get_by_label("The destination took it").check()
    night.get_by_label("What you did and saw").fill("Ran the probe from the console.")
    check(night)
    press(night, "Record it")
    expect(night.get_by_text("it is not flagged")).to_be_visible()
    verify(night, "The probe's result is in the console.")

    night.goto(url)
    follow(night, "Close case")
    expect(night.get_by_text("left undone: “notice”")).to_be_visible()
    night.get_by_label("Disposition").fill("The provider's fault. No customer was messaged.")
    press(night, "Close the case")
    expect(night.get_by_text("You closed the case.")).to_be_visible()
    record = case.read()
    assert (record["status"], record["owner"], record["prohibited_actions"]) == ("closed", "night-shift", PROHIBITED)
    assert {each["key"]: each["attempt_count"] for each in record["outcomes"]} == {"trace": 1, "probe": 1, "notice": 0}
    assert errors == [[], []]
