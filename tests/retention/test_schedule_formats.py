"""Schedules as Purview, US states and Dutch archives write them."""

from pathlib import Path

import pytest
from django import forms
from django.urls import reverse

from core.tables.writing import write_csv
from retention.actions.classes import import_schedule
from retention.display.wording import period_words
from retention.forms.classes import CalendarPeriodField
from retention.models import RetentionClass
from retention.schedule.columns import Column
from retention.schedule.periods import Unit
from retention.schedule.reading import read_schedule
from tests.retention.test_schedule_reading import rules

SAMPLES = Path(__file__).with_name("schedules")
UNREAD, KEPT = (None, "created", "review"), (None, "created", "keep")


def sample(name, **options):
    return read_schedule((SAMPLES / f"{name}.csv").read_bytes(), **options)


def by_code(schedule):
    return dict(zip((entry.code for entry in schedule.entries), rules(schedule), strict=True))


def test_a_purview_file_plan():
    schedule = sample("purview-file-plan")
    assert by_code(schedule) == {
        "FIN-1": ("P2555D", "created", "erase"),
        "SUP-1": ("P90D", "created", "erase"),
        "LEG-1": ("P1825D", "event", "erase"),
        "FIN-2": ("P1095D", "created", "review"),
        "SAL-1": ("P365D", "event", "erase"),
        "LEG-2": KEPT,
    }
    assert (schedule.entries[0].name, schedule.problems) == ("Refund receipts", [])


def test_a_file_plan_in_capitals_with_a_line_of_dashes_and_colour_codes_reads_the_same():
    header, rows = (SAMPLES / "purview-file-plan.csv").read_bytes().split(b"\n", 1)
    changed = header.upper() + b"\n---,-\n" + rows.replace(b"2555", b"\x1b[31m2555\x1b[0m")
    assert read_schedule(changed).as_json() == sample("purview-file-plan").as_json()


def test_the_rest_of_purviews_columns():
    schedule = read_schedule(
        b"LabelName,RetentionAction,RetentionDuration,RetentionType,EventType,Regulatory,ReviewerEmail,"
        b"ComplianceTagForNextStage\n"
        b"a,Keep,30,CreationAgeInDays,,TRUE,,\nb,Delete,30,TaggedAgeInDays,,,,\n"
        b"c,KeepAndDelete,30,EventAgeInDays,Case closed,,,\nd,KEEPANDDELETE,30,CREATIONAGEINDAYS,,,,a\ne,,,,,,,"
    )
    assert rules(schedule) == [
        ("P30D", "created", "keep"),
        ("P30D", "event", "erase"),
        ("P30D", "case_closed", "erase"),
        ("P30D", "created", "review"),
        UNREAD,
    ]
    assert [entry.legal_duty for entry in schedule.entries[:2]] == [True, False]


def test_a_dutch_schedule_needs_no_options():
    assert by_code(sample("dutch-schedule")) == {
        "1.1": ("P10Y", "case_closed", "erase"),
        "1.2": ("P7Y", "event", "erase"),
        "1.3": ("P6W", "event", "erase"),
        "1.4": ("P1M", "event", "erase"),
        "2.1": KEPT,
        "2.2": (None, "event", "keep"),
        "2.3": (None, "event", "keep"),
    }


def test_a_dutch_period_waits_for_its_procestermijn():
    data = b"Naam;Bewaartermijn;Procestermijn;Waardering\na;5 jaar;nihil;V\nb;5 jaar;Bestaansduur procesobject;V"
    assert rules(read_schedule(data)) == [("P5Y", "case_closed", "erase"), ("P5Y", "event", "erase")]


def test_a_us_state_schedule():
    schedule = sample("us-state-schedule")
    assert by_code(schedule) == {
        "100": ("P3Y", "event", "erase"),
        "101": ("P3Y", "event", "erase"),
        "102": ("P5Y", "event", "erase"),
        "103": ("P0D", "superseded", "erase"),
        "104": ("P1Y", "superseded", "erase"),
        "105": KEPT,
        "106": UNREAD,
    }
    assert [problem["row"] for problem in schedule.problems] == [8]


def test_retention_codes_in_a_column_of_their_own_are_triggers_and_an_archival_code_asks_for_review():
    header = b"Item No,Title,Retention Code,Years,Archival,Disposition\n"
    schedule = read_schedule(header + b"1,a,US,1,,Destroy\n2,b,FE,3,R,Destroy\n3,c,PM,,,\n4,d,AV,,,Destroy")
    assert by_code(schedule) == {
        "1": ("P1Y", "superseded", "erase"),
        "2": ("P3Y", "event", "review"),
        "3": (None, "event", "keep"),
        "4": (None, "event", "review"),
    }


@pytest.mark.parametrize("encoding", [None, "windows-1254"])
def test_a_turkish_code_page(encoding):
    chosen = {Column.CODE: "Kod", Column.NAME: "Belge adı", Column.PERIOD: "Saklama süresi (yıl)"}  # noqa: RUF001
    schedule = sample("turkish-windows-1254", chosen=chosen, unit=Unit.YEARS, encoding=encoding)
    assert schedule.entries[0].name == "İade fişleri"
    assert rules(schedule) == [(period, "created", "review") for period in ("P10Y", "P2Y", "P5Y")]


def one(period, heading="Retention"):
    return read_schedule(write_csv(["Ref", heading, "Disposition"], [["A", period, "Destroy"]]))


SHORTHAND = {
    **dict.fromkeys(["CE + 2", "la+2 yrs", "Current year + 2", "2 years plus current year"], ("P2Y", "event")),
    **dict.fromkeys(["Termination plus 2 years", "two calendar years", "2 boekjaren", "V2"], ("P2Y", "event")),
    **dict.fromkeys(["2 fiscal years after closure", "V 2 NG", "V, 2 jaar na ontslag"], ("P2Y", "event")),
    **dict.fromkeys(["AC", "LA", "Life of asset", "Retain until audited"], ("P0D", "event")),
    **dict.fromkeys(["US", "Until superseded or obsolete"], ("P0D", "superseded")),
    **dict.fromkeys(["V 10 NA", "tien jaar na afhandeling", "Closed + 10 years"], ("P10Y", "case_closed")),
    "AC+6 MO": ("P6M", "event"),
    "seven (7) years": ("P7Y", "created"),
    "1 jaar en 6 maanden": ("P1Y6M", "created"),
}


@pytest.mark.parametrize(("written", "rule"), SHORTHAND.items())
def test_shorthand_gives_a_period_and_its_start(written, rule):
    assert rules(one(written)) == [(*rule, "erase")]


UNCERTAIN = [
    "AC+",
    "AC+3+2",
    "PM+3",
    "XY+3",
    "AC or FE+3",
    "AC+3 or 5",
    "until 2030",
    "until created",
    "seven (8) years",
]


@pytest.mark.parametrize("row", [*((text,) for text in UNCERTAIN), ("AC+5", "Retention (months)")], ids=str)
def test_uncertain_shorthand_is_reported(row):
    schedule = one(*row)
    assert (rules(schedule), len(schedule.problems)) == ([UNREAD], 1)


def test_a_row_that_could_not_be_read_is_marked_until_it_has_a_period(world, client):
    import_schedule(schedule=sample("us-state-schedule"), by=None)
    client.force_login(world.privacy.actor)
    listed = client.get(reverse("retention-classes")).text
    assert "1 class needs a period" in listed
    assert (listed.count("Needs a period"), listed.count("Kept until a period is set")) == (1, 1)
    assert "Destroyed as soon as it is replaced" in listed
    only = client.get(reverse("retention-classes"), {"period": "needed"}).text
    assert ("Working notes" in only, "Annual reports" in only) == (True, False)
    unread = RetentionClass.objects.get(code="106")
    assert "This class needs a period" in client.get(reverse("retention-class", args=[unread.pk])).text
    import_schedule(schedule=read_schedule(b"Code,Period\n106,2 weeks"), by=None)
    assert "needs a period" not in client.get(reverse("retention-classes")).text.lower()


def test_the_class_form_reads_periods_as_a_schedule_does():
    field = CalendarPeriodField()
    assert [field.clean(text) for text in ("2 weeks", "1 year, 2 weeks", "18 mo")] == ["P2W", "P1Y2W", "P18M"]
    for period in ("P2555D", "P0D", "P1Y2M3DT4H5M6S"):
        assert field.clean(period_words(period)) == period
    for text in ("0", "7", "30m", "soon", "600 years"):
        with pytest.raises(forms.ValidationError, match="with units"):
            field.clean(text)
