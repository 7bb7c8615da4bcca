import io
import zipfile

import openpyxl
import pytest

from core.errors import Invalid
from core.tables.reading import read_sheets
from core.tables.sheets import MAX_FILE_BYTES, UnreadableTableError
from core.tables.writing import write_csv, write_xlsx


def cells(data):
    return [list(row.cells) for row in read_sheets(data)[0].rows]


def saved(workbook):
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        *((name, "Résumés für Müller") for name in ["utf-8-sig", "utf-16", "utf-16-be", "cp1252", "mac_roman"]),
        ("cp1250", "Księgi rachunkowe i załączniki do umów"),
        ("cp1254", "Müşteri şikâyetleri ve sipariş kayıtları"),  # noqa: RUF001
        ("cp1257", "Darbuotojų bylos ir sąskaitos faktūros"),
        ("cp1252", "Fees over €100"),
        ("cp1251", "Личные дела сотрудников"),
        ("cp932", "従業員の記録とファイル"),
    ],
)
def test_common_encodings_and_separators_give_the_same_cells(encoding, text, separator):
    written = f'Our schedule, 2030\r\n\r\nCode~Name\r\nA~{text}\r\nB~"two\nlines"\r\n'.replace("~", separator)
    assert cells(written.encode(encoding))[1:] == [["Code", "Name"], ["A", text], ["B", "two\nlines"]]


@pytest.mark.parametrize("rows_before", [100, 7500])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1250", "utf-16-le"])
def test_letters_that_first_appear_late_in_a_large_file_are_read(encoding, rows_before):
    text = "Księgi rachunkowe i załączniki do umów"
    data = ("A,Invoices and other papers of the company\n" * rows_before + f"B,{text}\n").encode(encoding)
    assert cells(data)[-1] == ["B", text]


def test_a_given_encoding_is_used_and_must_fit():
    (sheet,) = read_sheets(b"A,\xa3", encoding="cp1250")
    assert (sheet.rows[0].cells, sheet.encoding) == (("A", "Ł"), "cp1250")
    with pytest.raises(UnreadableTableError, match="not a table in utf-8"):
        read_sheets(b"A,\xa3", encoding="utf-8")


@pytest.mark.parametrize("name", ["turkish", "base64", "idna", "utf\x008"])
def test_a_name_that_is_not_a_text_encoding_is_refused(name):
    with pytest.raises(Invalid, match="is not an encoding"):
        read_sheets(b"a,b", encoding=name)


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert [row.number for row in read_sheets(b'sep=;\na;b\n"x\ny";1\n\nz;2')[0].rows] == [1, 2, 4]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b'a,b\n"open,1\nnext,2\n', "line 2"),
        (b'a,b\n"open,1\n"next",2\n', "line 2"),
        (b"PK\x03\x04broken", "damaged"),
        (b"\xd0\xcf\x11\xe0", "password"),
        (bytes(range(256)), "not a table"),
    ],
)
def test_an_unreadable_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(UnreadableTableError, match=cause):
        read_sheets(data)


def test_files_that_are_or_unpack_too_large_are_refused():
    sparse, bomb = openpyxl.Workbook(), io.BytesIO()
    sparse.active["A1"] = sparse.active["XFD1048576"] = "x"
    with zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(51 << 20))
    for data in (saved(sparse), bomb.getvalue(), bytes(MAX_FILE_BYTES + 1)):
        with pytest.raises(UnreadableTableError, match=r"too large|over 10 MiB"):
            read_sheets(data)


def test_merged_cells_fill_down_and_hidden_sheets_are_left_out():
    workbook = openpyxl.Workbook()
    workbook.active.append(["A", 7.0])
    workbook.active.append(["B"])
    workbook.active.merge_cells("B1:B2")
    old = workbook.create_sheet("Old")
    old["A1"], old.sheet_state = "x", "hidden"
    assert len(read_sheets(saved(workbook))) == 1
    assert cells(saved(workbook)) == [["A", "7"], ["B", "7"]]


def test_written_text_never_runs_as_a_formula_and_reads_back():
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "'=1", "'tis", "#N/A"]
    as_csv, as_xlsx = write_csv(["=h"], [[*texts, -5]]), write_xlsx(["=h"], [[*texts, -5]], title="T")
    assert as_csv.decode("utf-8-sig").splitlines()[1].startswith('''"'=1+1","'+1","'-1","'@SUM(A1)","''=1"''')
    assert [cell.data_type for cell in openpyxl.load_workbook(io.BytesIO(as_xlsx)).active[2]] == [*"sssssssn"]
    assert cells(as_csv) == cells(as_xlsx) == [["=h"], [*texts, "-5"]]
