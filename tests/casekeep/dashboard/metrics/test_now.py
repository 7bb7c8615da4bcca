import html
import re

import pytest

from casekeep.dashboard.metrics.now.queries import Now
from tests.support.counting import queries_for

PAGES = ["", "waiting/", "unknown/", "decisions/", "agents/"]


def look(world, browser):
    world.run("inbox")
    return browser.get("/metrics/now/")


def follow(browser, page, link):
    return browser.get(html.unescape(re.search(rf'id="{link}" href="([^"]+)"', page.text)[1])).context


def busy_day(world, tag=""):
    world.open().propose(subject=f"old{tag}", amount="4800.00", currency="EUR")
    world.wait(minutes=90)
    world.open(deadline=world.later(minutes=30)).propose(subject=f"soon{tag}")
    world.open().propose(subject=f"new{tag}", amount="2.50")
    world.open().sent("no_response", subject=f"lost{tag}", amount="7.00")
    world.reviewer.post("/inbox/next", kind="approval", order="age")


def test_a_manager_opens_on_now_which_says_when_nothing_waits(browser):
    page = browser.get("/", follow=True)
    assert page.redirect_chain == [("/metrics/now/", 302)]
    assert "Nothing waits for a person" in page.text and "Nobody yet today" in page.text


def test_now_counts_what_waits_and_each_figure_leads_to_its_rows(world, browser):
    busy_day(world)
    page = look(world, browser)
    assert page.context["counts"] == {"waiting": 4, "late": 0, "due_soon": 1}
    assert page.context["longest_wait"] == "1 hour"
    assert [each.words for each in page.context["awaiting"]] == ["4,800.00 EUR", "42.50 USD"]
    assert [each.words for each in page.context["unknown"]] == ["7.00 USD"]
    assert page.context["oldest"][0].entry.amount == 4800
    assert [row.entry.amount for row in page.context["due_next"]] == [40]
    rows = {"all-waiting": 4, "all-late": 0, "all-soon": 1, "count-approval": 3, "soon-approval": 1, "all-decided": 1}
    rows |= {"awaiting-USD": 2, "awaiting-EUR": 1, "unknown-USD": 1, "by-1": 1, "agent-1": 3}
    assert {link: follow(browser, page, link)["page"].paginator.count for link in rows} == rows
    assert len(browser.get(page.context["busiest"].url).context["rows"]) == 1
    for row in follow(browser, page, "all-waiting")["rows"]:
        assert browser.get(f"/cases/{row.case.pk}/").status_code == 200

    world.wait(minutes=31)
    page = look(world, browser)
    assert page.context["counts"]["late"] == follow(browser, page, "all-late")["page"].paginator.count > 0


def test_a_mention_of_one_person_is_not_counted_as_the_teams_work(world, browser):
    case, colleague = world.open(), world.add_person()
    case.propose()
    assert world.reviewer.post(f"{case.path}/comments", text=f"@{colleague.actor.name} please look.")["mentioned"]
    page = look(world, browser)
    assert page.context["counts"]["waiting"] == follow(browser, page, "all-waiting")["page"].paginator.count == 1


def test_a_claim_shows_who_is_working_until_it_lapses(world, browser):
    # The newest and largest, which is in none of the page's short lists.
    for number in range(1, 8):
        (case := world.open()).propose(subject=f"order-{number}", amount=f"{number}.00")
    world.reviewer.post("/inbox/next", order="amount")
    assert look(world, browser).context["awaiting"][0].words == "28.00 USD"
    [(person, [reviewed])] = look(world, browser).context["people"]
    assert (person.name, str(reviewed.pk)) == ("reviewer", case.id)
    world.wait(hours=2)
    page = look(world, browser).context
    assert (page["people"], page["agents"]) == ([], {})


def test_a_send_with_no_report_is_unknown_money_until_it_is_settled(world):
    attempt = world.open().sent()
    assert Now(world.manager.actor).unknown == {}
    world.wait(minutes=2)
    assert Now(world.manager.actor).unknown["USD"].amount == 40
    world.verify(attempt, True)
    assert Now(world.manager.actor).unknown == {}


def test_now_keeps_to_a_managers_workflows(world, browser):
    busy_day(world)
    browser.force_login(world.add_person(roles=["manager"], workflows=["incidents"]).actor)
    page = look(world, browser).context
    assert page["counts"]["waiting"] == page["decisions"] == 0
    assert not (page["awaiting"] or page["unknown"] or page["people"] or page["agents"] or page["oldest"])
    assert {browser.get(f"/metrics/now/{each}").context["page"].paginator.count for each in PAGES[1:]} == {0}
    assert {browser.get(f"/metrics/now/{each}?workflow=refunds").status_code for each in PAGES} == {400}
    browser.force_login(world.reviewer.actor)
    assert {browser.get(f"/metrics/now/{each}").status_code for each in PAGES} == {403}


@pytest.mark.parametrize("path", ["waiting/?kind=x", "waiting/?currency=%00", "decisions/?hour=25", "agents/?name=%00"])
def test_a_bad_filter_is_refused(browser, path):
    assert browser.get(f"/metrics/now/{path}").status_code == 400


def test_a_mistyped_currency_is_marked_in_the_filter(browser):
    page = browser.get("/metrics/now/waiting/?currency=EU").text
    assert 'value="EU"' in page and "Give three letters." in page and "Nothing like this waits" not in page


def test_now_makes_as_many_queries_on_a_busier_day(world, browser):
    def queries(tag):
        busy_day(world, tag)
        world.run("inbox")
        return [queries_for(browser, f"/metrics/now/{each}") for each in PAGES]

    assert queries("a") == queries("b")


def test_a_spot_check_that_no_reviewer_may_do_is_pointed_out(world, browser):
    world.policy(actions={"refund": {"approvals": 0, "sample": 1}})
    case = world.open(by=world.add_agent(operator=world.reviewer.actor))
    case.report(case.dispatch(case.propose()), "accepted")
    assert len(follow(browser, look(world, browser), "unstaffed")["page"]) == 1
    world.add_person()
    assert "nobody's inbox" not in look(world, browser).text
