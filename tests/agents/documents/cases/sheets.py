import datetime

import xlwt
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.agents.documents.files import open_document, saved, unzipped, workbook, zipped


def sheet(header, *rows, above=""):
    rule = "|" + " --- |" * (header.count("|") + 1)
    return f"## Sheet: Sheet\n\n{above}" + "\n".join([f"| {header} |", rule, *(f"| {row} |" for row in rows)])


def case_currencies_and_units():
    book = workbook([12.5] * 4)
    for cell, pattern in zip(
        book.active[1], ['"R$" 0.00', "[$HK$-C04]0.00", '0.00 "zł"', '0" kg"'], strict=True
    ):
        cell.number_format = pattern
    return "a.xlsx", saved(book), sheet("12.5 R$ | 12.5 HK$ | 12.5 zł | 12.5 kg")


def case_merged_cells_below_a_title():
    book = workbook(["Offices"], [], ["Region", "City"], ["West", "Cork"], [None, "Galway"], [None, "Remote"])
    book.active.merge_cells("A1:B1")
    book.active.merge_cells("A4:A5")
    rows = ["Region | City", "West | Cork", "West [merged] | Galway", " | Remote"]
    return "a.xlsx", saved(book), sheet(*rows, above="Offices\n[The table starts at row 3]\n\n")


def case_heading_over_some_of_the_columns():
    book = workbook(["2024"], ["Q1", "Q2", "Note"])
    book.active.merge_cells("A1:B1")
    return "a.xlsx", saved(book), sheet("2024 | 2024 [merged] | ", "Q1 | Q2 | Note")


def case_hidden_rows_and_columns():
    book = workbook(["a", "b"], ["c", "d"], ["e", "f"])
    book.active.column_dimensions["B"].hidden = book.active.row_dimensions[3].hidden = True
    return "a.xlsx", saved(book), sheet("a | [Hidden: b]", "c | [Hidden: d]", "[Hidden: e] | [Hidden: f]")


def case_links_in_cells():
    book = workbook(["Invoice", '=HYPERLINK("https://shop.example/b","Bill")'])
    book.active["A1"].hyperlink = "https://shop.example/a"
    members, part = unzipped(saved(book)), "xl/worksheets/sheet1.xml"
    members[part] = members[part].replace(b'r="B1"', b'r="B1" t="str"').replace(b"</f>", b"</f><v>Bill</v>")
    members[part] = members[part].replace(b"<v></v>", b"").replace(b"<v/>", b"").replace(b"<v />", b"")
    return (
        "a.xlsx",
        zipped(members),
        sheet("Invoice (https://shop.example/a) | Bill (https://shop.example/b)"),
    )


def case_struck_and_raised_text_in_cells():
    book = workbook([500, CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))])
    book.active["A1"].font = Font(strike=True)
    return "a.xlsx", saved(book), sheet("~~500~~ | 10⁶")


def case_strict_workbook():
    members = unzipped(saved(workbook([4242, "text"])))
    for usual, strict in [
        (b"spreadsheetml/2006/main", b"spreadsheetml/main"),
        (b"officeDocument/2006/relationships", b"officeDocument/relationships"),
    ]:
        old, new = b"http://schemas.openxmlformats.org/" + usual, b"http://purl.oclc.org/ooxml/" + strict
        members = {name: part.replace(old, new) for name, part in members.items()}
    return "a.xlsx", zipped(members), sheet("4242 | text")


def case_workbook_with_styles_that_break_the_schema():
    members = unzipped(saved(workbook(["a"])))
    members["xl/styles.xml"] = members["xl/styles.xml"].replace(b'family val="2"', b'family val="34"')
    return "a.xlsx", zipped(members), sheet("a")


def case_dates_of_a_workbook_from_a_mac():
    book = workbook([datetime.date(2024, 2, 1)])
    book.epoch = datetime.datetime(1904, 1, 1)
    return "a.xlsx", saved(book), sheet("2024-02-01")


def case_xls():
    book = xlwt.Workbook()
    page = book.add_sheet("Sheet")
    page.write_merge(0, 1, 0, 0, "West")
    page.write(0, 1, 12.345, xlwt.easyxf(num_format_str='0.0 "kg"'))
    page.write(1, 1, datetime.date(2024, 2, 1), xlwt.easyxf(num_format_str="dd/mm/yy"))
    page.write(2, 0, 7, xlwt.easyxf("font: struck_out on"))
    page.row(2).hidden = True
    return "a.xls", saved(book), sheet("West | 12.345 kg", "West [merged] | 2024-02-01", "[Hidden: ~~7~~] | ")


def case_ods():
    def cell(text, facts=""):
        return f"<table:table-cell {facts}><text:p>{text}</text:p></table:table-cell>"

    rest = '<table:table-cell table:number-columns-repeated="16000"/>'
    first = cell("West", 'table:number-rows-spanned="2"')
    first += cell("12,35 zł", 'office:value-type="currency" office:value="12.345"')
    second = "<table:covered-table-cell/>" + cell(
        "01/02/24", 'office:value-type="date" office:date-value="2024-02-01"'
    )
    body = f"""<table:table table:name="Sheet"><table:table-row>{first}{rest}</table:table-row>
        <table:table-row>{second}</table:table-row>
        <table:table-row table:visibility="collapse">
        {cell("x", 'table:number-columns-repeated="2"')}</table:table-row>
        <table:table-row table:number-rows-repeated="1048000">{rest}</table:table-row></table:table>"""
    rows = ["West | 12.345 (shown as 12,35 zł)", "West [merged] | 2024-02-01", "[Hidden: x] | [Hidden: x]"]
    return "a.ods", open_document("spreadsheet", body), sheet(*rows)


def case_page_that_was_exported_as_xls():
    return "a.xls", b"<table><tr><td>a<td>007</table>", "| a | 007 |\n| --- | --- |"
