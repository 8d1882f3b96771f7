from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml

from agents.documents import read
from tests.agents.documents.files import NAMESPACES, refusal, run, saved, with_paragraphs, word


def lines(document):
    return read("a.DOCX", saved(document)).text.splitlines()


def test_paragraphs_and_tables_keep_their_order_and_columns():
    document = word("Before\tthe table")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Item"
    table.cell(0, 2).text = "Price"
    table.cell(1, 0).text = "A|B"
    table.cell(1, 2).text = "5\n6"
    document.add_paragraph("After")
    assert lines(document) == [
        *["Before\tthe table", "", "| Item | Item [merged] | Price |", "| --- | --- | --- |"],
        *["| A\\|B |  | 5<br>6 |", "", "After"],
    ]


def test_headers_footers_footnotes_and_comments_are_read():
    document = with_paragraphs(run("Fee") + '<w:r><w:footnoteReference w:id="2"/></w:r>')
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.sections[0].footer.paragraphs[0].text = "Confidential"
    document.add_comment(document.paragraphs[0].runs[0], "Too high")
    note = f'<w:footnote w:id="2"><w:p>{run("Plus tax")}</w:p></w:footnote>'
    note = f"<w:footnotes {NAMESPACES}>{note}</w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), CONTENT_TYPE.WML_FOOTNOTES, note.encode())
    document.part.relate_to(part, RELATIONSHIP_TYPE.FOOTNOTES)
    assert lines(document) == [
        "[Header] Draft",
        "Fee[Comment 0][Footnote 2]",
        "[Footer] Confidential",
        "[Footnote 2] Plus tax",
        "[Comment 0] Too high",
    ]


def test_tracked_changes_show_the_new_text_and_mark_the_old():
    change = f"<w:del><w:r><w:delText>30</w:delText></w:r></w:del><w:ins>{run('90')}</w:ins>"
    assert lines(with_paragraphs(run("Pay in ") + change + run(" days"))) == ["Pay in [Deleted: 30]90 days"]


def test_a_text_box_appears_once():
    box = f"<w:txbxContent><w:p>{run('Note')}</w:p></w:txbxContent>"
    shape = f"<mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
    assert lines(with_paragraphs(f"<w:r><mc:AlternateContent>{shape}</mc:AlternateContent></w:r>")) == [
        "[Text box: Note]"
    ]


def test_links_controls_and_fractions_keep_their_meaning():
    document = word()
    link = document.part.relate_to("https://example.com/terms", RELATIONSHIP_TYPE.HYPERLINK, is_external=True)
    with_paragraphs(
        f'<w:hyperlink r:id="{link}">{run("Our terms")}</w:hyperlink>',
        f"<w:sdt><w:sdtContent>{run('Chosen')}</w:sdtContent></w:sdt>",
        f"<m:f><m:num>{run('1')}</m:num><m:den>{run('2')}</m:den></m:f>",
        document=document,
    )
    assert lines(document) == ["Our terms (https://example.com/terms)", "Chosen", "(1)/(2)"]


def test_a_picture_is_marked_and_pictures_alone_are_refused():
    picture = "<w:r><w:drawing><pic:pic/></w:drawing></w:r>"
    assert lines(with_paragraphs(run("See ") + picture)) == ["See [Picture, not read]"]
    assert refusal("a.docx", saved(with_paragraphs(picture))).code == "no_text"


def test_lists_numbered_by_a_style_get_their_numbers():
    document = word()
    for text, style in [("One", "List Number"), ("Aside", "List Bullet"), ("Two", "List Number")]:
        document.add_paragraph(text, style)
    assert lines(document) == ["1. One", "- Aside", "2. Two"]


def test_clauses_are_numbered_by_level_and_can_start_again():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (style, text) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1(%2)")])
    )
    scheme = '<w:abstractNumId w:val="90"/>'
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride>'
    definitions = f"""<w:numbering {NAMESPACES}><w:abstractNum w:abstractNumId="90">{levels}</w:abstractNum>
        <w:num w:numId="90">{scheme}</w:num><w:num w:numId="91">{scheme}{restart}</w:num></w:numbering>"""
    clause = '<w:pPr><w:numPr><w:numId w:val="{}"/><w:ilvl w:val="{}"/></w:numPr></w:pPr>' + run("x")
    places = [(90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0), (91, 0)]
    document = with_paragraphs(*(clause.format(*place) for place in places))
    document.part.numbering_part.element.extend(parse_xml(definitions))
    assert lines(document) == ["I. x", "I(a) x", "I(b) x", "II. x", "II(a) x", "IX. x", "X. x"]
