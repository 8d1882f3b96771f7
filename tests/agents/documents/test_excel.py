import datetime
import re

import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment

from agents.documents import excel, read
from tests.agents.documents.files import refusal, saved, unzipped, workbook, zipped

SHEET = "xl/worksheets/sheet1.xml"


def lines(data):
    return read("a.XLSX", data).text.splitlines()


def edited(book, pattern, replacement):
    members = unzipped(saved(book))
    members[SHEET], changes = re.subn(pattern, replacement, members[SHEET])
    assert changes
    return zipped(members)


def test_every_sheet_is_read_as_csv():
    book = workbook(["Name", None, "City"], [], ["Müller, Zoë", 3])
    book.create_sheet("Costs").sheet_state = "hidden"
    book["Costs"]["B5000"] = "far"
    assert lines(saved(book)) == [
        *["[Sheet: Sheet]", "Name,,City", "", '"Müller, Zoë",3'],
        *["[Sheet: Costs (hidden)]", "[Continues at row 5000]", ",far"],
    ]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (datetime.date(2024, 2, 1), "dd/mm/yy", "2024-02-01"),
        (datetime.datetime(2024, 2, 1, 9, 30), "m/d/yy h:mm", "2024-02-01 09:30:00"),
        (datetime.time(9, 30), "h:mm", "09:30:00"),
        (datetime.timedelta(hours=36, minutes=5), "[h]:mm:ss", "36:05:00"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5678, "#,##0.00", "1234.5678"),
        (0, "General", "0"),
        (0.07, "0%", "7%"),
        (501, "00000", "00501"),
        (12.5, "#,##0.00 [$€-407]", "12.5 €"),
        (12.5, '"$"#,##0.00', "12.5 $"),
        (12.5, "[$-407]0.00", "12.5"),
        (False, "General", "FALSE"),
        ("007", "@", "007"),
    ],
)
def test_a_value_keeps_its_meaning(value, pattern, shown):
    book = workbook([value])
    book.active["A1"].number_format = pattern
    assert lines(saved(book))[1] == shown


def test_a_formula_gives_its_saved_result_or_else_itself():
    book = workbook([2, "=A1*2"])
    assert lines(saved(book))[1] == "2,=A1*2 [no saved result]"
    assert lines(edited(book, rb"<v ?/>|<v></v>", b"<v>4</v>"))[1] == "2,4"


def test_a_wrong_stated_size_does_not_cut_the_sheet():
    assert lines(edited(workbook([1, 2], [3, 4]), b"A1:B2", b"A1:A1"))[1:] == ["1,2", "3,4"]


def test_comments_are_read_and_charts_are_mentioned():
    book = workbook([1])
    book.active["A1"].comment = Comment("Estimate", "")
    book.active.add_chart(BarChart())
    text = "\n".join(lines(saved(book)))
    assert "[Comment on A1: Estimate]" in text
    assert "charts, pictures or text boxes" in text


def test_a_sheet_that_spans_too_many_cells_is_refused(monkeypatch):
    monkeypatch.setattr(excel, "MAX_CELLS", 20_000)
    assert "20,000 cells" in str(refusal("a.xlsx", saved(workbook({"XFD": 1}, {"XFD": 2}))))
