import datetime
import re

import pytest
from openpyxl.chart import BarChart
from openpyxl.comments import Comment

from agents.documents import read
from tests.agents.documents.files import refusal, saved, unzipped, workbook, zipped

SHEET = "xl/worksheets/sheet1.xml"


def lines(data):
    return [line for line in read("a.XLSX", data).text.splitlines() if line and "| --- |" not in line]


def edited(book, pattern, replacement):
    members = unzipped(saved(book))
    members[SHEET], changes = re.subn(pattern, replacement, members[SHEET])
    assert changes
    return zipped(members)


def test_every_sheet_is_read_as_a_table():
    book = workbook(["Name", None, "City"], [], ["Müller, Zoë", 3])
    book.create_sheet("Costs").sheet_state = "hidden"
    book["Costs"]["B5000"] = "far"
    assert lines(saved(book)) == [
        *["## Sheet: Sheet", "| Name |  | City |", "|  |  |  |", "| Müller, Zoë | 3 |  |"],
        *["## Sheet: Costs (hidden)", "[The table starts at row 5000]", "|  | far |"],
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
        (12.5, '0.0" m²"', "12.5 m²"),
        (12.5, "0.00\\ \\k\\r", "12.5 kr"),
        (12.5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "12.5 $"),
        (-12.5, '0.00 "CR";0.00 "DR"', "-12.5 DR"),
        (-12.5, "#,##0.00;[Red](#,##0.00)", "-12.5"),
        (1_500_000, '0.0,,"M"', "1.5 M"),
        (2500, '[>=1000000]0.0,,"M";[>=1000]0.0,"K";0', "2.5 K"),
        (0.5, '"< "0.0" mg"', "<0.5 mg"),
        (7, '0" / 10"', "7 / 10"),
        (12.5, '"S/"0.00', "12.5 S/"),
        (1_500_000, "#,##0,", "1500000"),
        (42, '"INV-"0000', "INV-0042"),
        (2125550100, "(000) 000-0000", "(212) 555-0100"),
        (2125550100, "[<=9999999]###-####;(###) ###-####", "(212) 555-0100"),
        (12345678, "000", "12345678"),
        (7, '0 "days"', "7 days"),
        (7, '0" %"', "7 %"),
        (1.5, "# ?/8", "1.5"),
        (12345, "0.00E+00", "12345"),
        (5, ";;;", "[Hidden: 5]"),
        (False, "General", "FALSE"),
        ("007", "@", "007"),
    ],
)
def test_a_value_keeps_its_meaning(value, pattern, shown):
    book = workbook([value])
    book.active["A1"].number_format = pattern
    assert lines(saved(book))[1] == f"| {shown} |"


def test_a_formula_gives_its_saved_result_or_else_itself():
    book = workbook([2, "=A1*2"])
    assert lines(saved(book))[1] == "| 2 | =A1*2 [no saved result] |"
    assert lines(edited(book, rb"<v ?/>|<v></v>", b"<v>4</v>"))[1] == "| 2 | 4 |"


def test_a_wrong_stated_size_does_not_cut_the_sheet():
    assert lines(edited(workbook([1, 2], [3, 4]), b"A1:B2", b"A1:A1"))[1:] == ["| 1 | 2 |", "| 3 | 4 |"]


def test_comments_are_read_and_charts_are_mentioned():
    book = workbook([1])
    book.active["A1"].comment = Comment("Estimate", "")
    book.active.add_chart(BarChart())
    text = "\n".join(lines(saved(book)))
    assert "[Comment on A1: Estimate]" in text
    assert "charts, pictures or text boxes" in text


def test_one_cell_far_to_the_right_does_not_widen_every_row():
    book = workbook({"A": "Name", "XFD": "stray"}, *[["row", 1]] * 200)
    assert len(read("a.xlsx", saved(book)).text) < 200_000


def test_a_sheet_that_spans_too_many_cells_is_refused():
    book = workbook({"XFD": 1}, {"XFD": 2})
    assert "20,000 characters" in str(refusal("a.xlsx", saved(book), max_chars=20_000))


def test_a_merge_of_the_whole_sheet_fills_only_the_table():
    merge = b'</sheetData><mergeCells><mergeCell ref="B1:XFD1048576"/></mergeCells>'
    data = edited(workbook(["a", "b"], ["c"]), b"</sheetData>", merge)
    assert lines(data)[1:] == ["| a | b |", "| c | b [merged] |"]


def test_a_shared_formula_without_a_result_is_spelt_for_its_own_cell():
    members = unzipped(saved(workbook([1, "=A1*2"], [2, "=A2*2"])))
    members[SHEET] = members[SHEET].replace(b"<f>A1*2", b'<f t="shared" si="0" ref="B1:B2">A1*2')
    members[SHEET] = members[SHEET].replace(b"<f>A2*2", b'<f t="shared" si="0">')
    assert lines(zipped(members))[2] == "| 2 | =A2*2 [no saved result] |"
