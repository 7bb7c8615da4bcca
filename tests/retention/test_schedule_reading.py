import csv
import io
from collections import Counter
from datetime import date

import openpyxl
import pytest

from core.tables.writing import write_csv, write_xlsx
from retention.schedule.columns import Column
from retention.schedule.periods import Unit
from retention.schedule.reading import UnknownColumnsError, read_schedule


def rules(schedule):
    return [(each["period"], each["trigger"], each["action"]) for each in schedule.as_json()["classes"]]


def one(period, trigger="created", action="Destroy", heading="Retention (years)"):
    return read_schedule(write_csv(["Ref", heading, "Trigger", "Disposition"], [["A", period, trigger, action]]))


@pytest.mark.parametrize(
    ("written", "period"),
    {
        "7": "P7Y",
        "7.0": "P7Y",
        "7 Years.": "P7Y",
        "seven years": "P7Y",
        "p7y": "P7Y",
        "7 year(s)": "P7Y",
        "1,5": "P1Y6M",
        "1 year and 6 months": "P1Y6M",
        "30d": "P30D",
        "72h": "PT72H",
        "30m": "P30M",
    }.items(),
)
def test_periods_are_read_as_people_write_them(written, period):
    assert rules(one(written)) == [(period, "created", "erase")]


@pytest.mark.parametrize(
    "row",
    [
        *({"period": text} for text in ["7-Apr", "4-7", "4 to 7 years", "N/A", "[Variable]", "", "-1", "7+", "0"]),
        *({"period": text} for text in ["1,095", "9999", "0.1", "7 7", "3 years after audit or closure", "PT"]),
        {"period": "7", "heading": "Retention"},
        {"period": "30m", "heading": "Retention"},
        {"period": "7 years after closure"},
        {"period": "7", "trigger": ""},
        {"period": "7", "action": "Destroy unless audited"},
    ],
    ids=str,
)
def test_an_uncertain_rule_goes_to_review_with_a_problem(row):
    schedule = one(**row)
    assert rules(schedule) == [(None, "created", "review")]
    assert [problem["row"] for problem in schedule.problems] == [2]


@pytest.mark.parametrize("row", [("Permanent",), ("15", "created", "Permanent"), ("7", "", "Do not destroy")])
def test_a_permanent_rule_is_kept_whatever_else_it_says(row):
    assert rules(one(*row)) == [(None, "created", "keep")]


def test_zero_after_an_event_is_a_real_rule():
    assert rules(one("0", "End of employment")) == [("P0Y", "event", "erase")]


def test_a_unit_and_a_trigger_can_be_given_in_other_places():
    assert rules(read_schedule(b"Title;Period;Unit\nA;6;Months\nB;2 years after case closure;")) == [
        ("P6M", "created", "review"),
        ("P2Y", "case_closed", "review"),
    ]


def test_a_condition_that_only_the_instruction_has_stops_an_automatic_erasure():
    header = "Series #,Years,Retention start date,Action,Disposal instruction\n"
    rows = "A,3,created,erase,At 3 years or after audit; whichever is later\nB,3,audit,erase,Whichever is later"
    assert rules(read_schedule((header + rows).encode())) == [(None, "created", "review"), ("P3Y", "event", "erase")]


def test_blank_and_repeated_codes_keep_every_row_and_rival_rules_do_not_erase():
    schedule = read_schedule(b"Code,Name,Years,Action\nA,x,1,erase\nA,y,9,erase\n,Evidence,2,erase\nA-2,z,3,erase")
    assert [(entry.code, entry.rule.action) for entry in schedule.entries] == [
        ("A", "review"),
        ("A-3", "review"),
        ("evidence-2", "erase"),
        ("A-2", "erase"),
    ]


def test_unknown_columns_are_named_and_can_be_chosen():
    data = b"Schedule\nThing,Shelf life\nInvoices,7"
    with pytest.raises(UnknownColumnsError, match=r"“Thing”, “Shelf life”.*needs a period"):
        read_schedule(data)
    schedule = read_schedule(data, chosen={Column.NAME: "Thing", Column.PERIOD: "Shelf life"}, unit=Unit.YEARS)
    assert rules(schedule) == [("P7Y", "created", "review")]


def test_a_period_split_over_two_columns_is_not_half_read():
    with pytest.raises(UnknownColumnsError, match="could each be the period"):
        read_schedule(b"Code,Years,Months\nA,1,6")


def test_each_sheet_with_a_schedule_is_read_and_a_date_cell_is_not_a_period():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = "Read me"
    for name, period in [("Finance", 7), ("People", date(2030, 4, 7))]:
        sheet = workbook.create_sheet(name)
        for row in [["Schedule"], [], ["Code", "Years", "Action"], [name, period, "erase"]]:
            sheet.append(row)
    workbook.save(file)
    schedule = read_schedule(file.getvalue())
    assert rules(schedule) == [("P7Y", "created", "erase"), (None, "created", "review")]
    assert schedule.problems[0]["row"] == 4
    assert schedule.problems[0]["message"].startswith("Sheet “People”: “2030-04-07” is a date")


def test_the_general_records_schedules_give_a_class_for_each_row(corpus):
    data = (corpus / "nara-general-records-schedules.csv").read_bytes()
    schedule = read_schedule(data)
    found = dict(zip((entry.code for entry in schedule.entries), rules(schedule), strict=True))
    assert Counter(action for _, _, action in found.values()) == {"erase": 235, "review": 67, "keep": 4}
    assert found["GRS_3.2.036"] == ("P30M", "created", "erase")
    assert found["GRS_6.2.010"] == (None, "created", "keep")
    assert found["GRS_2.3.060"] == (None, "event", "review")
    header, *rows = csv.reader(io.StringIO(data.decode("cp1252"), newline=""))
    assert read_schedule(write_xlsx(header, rows, title="GRS")).as_json() == schedule.as_json()
