import csv
import io
import re
from datetime import date
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from openpyxl import Workbook

from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.models import PriorFigure
from casekeep.dashboard.metrics.periods import MAX_STEPS, steps
from core.web.display.quantities import format_percent
from tests.support.pages import form_values

HEADER = "metric,workflow,value,unit,sample_size,currency\n"


def upload(browser, data):
    file = SimpleUploadedFile("figures", data.encode() if isinstance(data, str) else data)
    return browser.post("/metrics/prior/", {"do": "upload", "file": file})


def saved():
    return sorted(PriorFigure.objects.values_list("metric", "workflow", "value", "sample_size", "currency"))


def test_an_empty_dashboard_says_no_data_and_draws_nothing(browser):
    text = browser.get("/metrics/").text
    assert text.count("No data") == 12
    assert 'class="trend"' not in text


def test_a_week_with_no_data_is_a_gap_in_the_chart_and_blank_in_the_download(world, browser):
    for weeks in (1, 2, 1, 0):
        world.open().checkpoint(usage={"cost": "2"})
        world.wait(weeks=weeks)
    world.open().checkpoint(usage={"cost": "900", "currency": "JPY"})
    reply = browser.get("/metrics/")
    chart = reply.context["panels"][0].chart
    assert [point.figure.value for point in chart.points] == [None, 0, 0, None, 0, 0]
    assert len(chart.lines) == 2
    assert "8.00 USD" in reply.text and "900" in reply.text

    rows = csv.DictReader(io.StringIO(browser.get("/metrics/figures.csv").content.decode("utf-8-sig")))
    costs = [(row["span"], row["value"], row["currency"]) for row in rows if row["metric"] == "model_cost"]
    assert (costs[0], costs[-1][2]) == (("period", "8", "USD"), "JPY")
    assert [value for span, value, _ in costs if span == "step"] == ["", "2", "2", "", "2", "2"]


@pytest.mark.parametrize("first", [date(2030, 6, 30), date(2030, 6, 10), date(2030, 5, 1), date(1900, 1, 1)])
def test_steps_cover_each_day_of_a_period_once(first):
    cut = steps(first, last := date(2030, 6, 30))
    assert (cut[0].first, cut[-1].last) == (first, last)
    assert sum((step.last - step.first).days + 1 for step in cut) == (last - first).days + 1
    assert len(cut) <= MAX_STEPS


def test_the_cases_behind_a_metric_begin_with_those_that_count(world, browser):
    forgotten = world.open()
    world.wait(days=4)
    busy = world.open()
    world.open(workflow="incidents")
    lines = browser.get("/metrics/abandoned_cases/?workflow=refunds").context["rows"]
    assert [(str(case.pk), figure.count) for case, figure in lines] == [(forgotten.id, 1), (busy.id, 0)]
    assert {browser.get(f"/metrics/{key}/?page=9").status_code for key in METRICS} == {200}
    assert browser.get("/metrics/nothing/").status_code == 404


@pytest.mark.parametrize("query", ["from=soon", "from=%20", "to=9999-12-31", "to=2001-01-01&from=2002-01-01"])
def test_a_bad_filter_is_explained_and_shows_no_figures(browser, query):
    reply = browser.get(f"/metrics/?{query}")
    assert reply.context["filters"].errors and "panels" not in reply.context
    assert browser.get(f"/metrics/figures.csv?{query}").status_code == 400


def test_a_prior_figure_is_entered_compared_replaced_and_removed(world, browser):
    attempt = world.open().sent("no_response")
    world.wait(minutes=30)
    world.verify(attempt, True)
    which = {"metric": "reconciliation_time", "workflow": "refunds"}
    for value in ("60", "90"):
        browser.post("/metrics/prior/", {"do": "enter", "value": value, "sample_size": 14, **which})
    [panel] = browser.get("/metrics/?workflow=refunds").context["compared"]
    assert (panel.prior.words, panel.prior.sample_size) == ("1 hour 30 minutes", 14)
    assert (round(panel.whole.rate), panel.whole.sample_size) == (30, 1)
    assert browser.get("/metrics/").context["compared"] == []
    browser.post("/metrics/prior/", {"do": "remove", **which})
    assert saved() == []


def test_the_template_is_filled_in_and_uploaded(browser):
    template = browser.get("/metrics/prior/template.csv").content
    assert "No row has a value" in upload(browser, template).text
    upload(browser, template.replace(b'"","cost per case","",""', b'"0,25","cost per case","40","eur"'))
    assert saved() == [("model_cost", "", Decimal("0.25"), 40, "EUR")]


def test_a_workbook_is_read_unless_a_percentage_could_be_a_fraction(browser):
    sheet = (book := Workbook()).active
    for row in (["Last spring"], ["Metric", "Value", "Sample size"], ["Stale resumes", 0.125, 80]):
        sheet.append(row)
    sheet["B3"].number_format = "0.0%"
    book.save(file := io.BytesIO())
    assert "Row 3, value: This could be 0.125% or 12.5%" in upload(browser, file.getvalue()).text
    sheet["B3"].value, sheet["B3"].number_format = 12.5, "General"
    book.save(file := io.BytesIO())
    upload(browser, file.getvalue())
    assert saved() == [("stale_resumes", "", Decimal("12.5"), 80, "")]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("speed,,1,,5", "Row 3, metric: There is no such metric"),
        ("abandoned_cases,,101,,5", "Row 3, value: This is a percentage"),
        ("abandoned_cases,,NaN,,5", "Row 3, value: Give a plain number"),
        ('storage_cost,,"1,200",,5', "Row 3, value: Give a plain number"),
        ("abandoned_cases,,1,,", "Row 3, sample size"),
        ("abandoned_cases,nowhere,1,,5", "Row 3, workflow"),
        ("reconciliation_time,,2,hours,5", "Row 3, unit: Give this metric in minutes"),
        ("model_cost,,2,,5", "Row 3, currency"),
        ("stale_resumes,,2,,5", "Row 3: An earlier row"),
    ],
)
def test_a_faulty_row_is_named_and_nothing_is_saved(browser, row, said):
    assert said in upload(browser, f"{HEADER}stale_resumes,,20%,,50\n{row}\n").text
    assert saved() == []


def test_a_file_of_something_else_is_refused(browser):
    assert "Start from the template" in upload(browser, "a,b\n1,2\n").text


def test_prior_figures_keep_to_a_managers_workflows(world, browser):
    world.open()
    upload(browser, f"{HEADER}stale_resumes,,20,,50\nstale_resumes,refunds,30,,50\n")
    browser.force_login(world.add_person(roles=["manager"], workflows=["incidents", "sales"]).actor)
    assert list(browser.get("/metrics/prior/").context["figures"]) == []
    assert browser.get("/metrics/").context["compared"] == []
    for workflow in ("", "refunds"):
        assert "Name one of your workflows" in upload(browser, f"{HEADER}stale_resumes,{workflow},1,,5\n").text
        browser.post("/metrics/prior/", {"do": "remove", "metric": "stale_resumes", "workflow": workflow})
    assert [figure[2] for figure in saved()] == [20, 30]


@pytest.mark.parametrize(
    ("metric", "value", "words"),
    [
        ("successful_handoffs", "99.96", "99.96%"),
        ("correction_effort", "1.25", "1.25 per case"),
        ("reconciliation_time", "90.5", "1 hour 30 minutes 30 seconds"),
        ("storage_cost", "1250", "1,250 kB per case"),
        ("model_cost", "1.255", "1.255 USD per case"),
    ],
)
def test_a_prior_figure_is_shown_as_it_was_entered(browser, metric, value, words):
    figure = {"do": "enter", "metric": metric, "value": value, "sample_size": 9, "currency": "USD"}
    assert f">{words}<" in browser.post("/metrics/prior/", figure, follow=True).text


def test_only_all_of_something_reads_100_percent():
    assert list(map(format_percent, (99.96, 99.9996, 100, 0.004))) == ["99.96%", "99.9996%", "100%", "0.004%"]


def test_removing_a_prior_figure_asks_first(browser):
    upload(browser, f"{HEADER}Resumed on outdated information,,20,,50\n")
    [link] = re.findall(r'href="(\?remove=\d+)"', browser.get("/metrics/prior/").text)
    asking = browser.get(f"/metrics/prior/{link}")
    assert "Remove this figure?" in asking.text and saved()
    browser.post("/metrics/prior/", form_values(asking) | {"do": "remove"})
    assert saved() == []


def test_a_metric_is_compared_with_the_period_before_and_each_point_leads_to_its_cases(world, client):
    world.open()
    world.wait(weeks=6)
    world.open()
    world.wait(days=4)
    for _ in range(3):
        world.open()
    client.force_login(world.manager.actor)
    page = client.get("/metrics/").context
    panels = {panel.metric.key: panel for panel in page["panels"]}
    abandoned = panels["abandoned_cases"]
    assert (abandoned.change.words, abandoned.change.tone) == ("Down 75 points", "good")
    assert panels["model_cost"].change is None
    queries = [page["before_query"], *(point.query for point in abandoned.chart.points[-2:])]
    assert [len(client.get(f"/metrics/abandoned_cases/?{query}").context["rows"]) for query in queries] == [1, 0, 4]
