import io

from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml

from tests.agents.documents.files import (
    NAMESPACES,
    picture,
    run,
    saved,
    unzipped,
    with_paragraphs,
    word,
    zipped,
)

RAISED, LOWERED = (f'<w:vertAlign w:val="{place}script"/>' for place in ("super", "sub"))
WHITE = '<w:color w:val="FFFFFF"/>'


def docx(*paragraphs, document=None):
    return saved(with_paragraphs(*paragraphs, document=document))


def field(instruction, settings="", result=""):
    return f"""<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{settings}</w:ffData></w:fldChar></w:r>
        <w:r><w:instrText> {instruction} </w:instrText></w:r><w:r><w:fldChar w:fldCharType="separate"/></w:r>
        {run(result)}<w:r><w:fldChar w:fldCharType="end"/></w:r>"""


def case_struck_text_that_was_saved_in_pieces():
    fee = (
        run("Fee: ")
        + run("5", "<w:strike/>")
        + run("00", "<w:dstrike/>")
        + run("300", '<w:strike w:val="0"/>')
    )
    return "a.docx", docx(fee), "Fee: ~~500~~300"


def case_powers_and_indices():
    text = run("10") + run("6", RAISED) + run(" H") + run("2", LOWERED) + run("O 2") + run("n+1", RAISED)
    return "a.docx", docx(text + run(" on the 1") + run("st", RAISED)), "10⁶ H₂O 2^(n+1) on the 1st"


def case_hidden_white_and_highlighted_text():
    document = word()
    document.styles.add_style("Aside", WD_STYLE_TYPE.CHARACTER).font.hidden = True
    paragraphs = [
        run("a", "<w:vanish/>"),
        run("b", '<w:rStyle w:val="Aside"/>'),
        run("c", WHITE),
        run("d", WHITE + '<w:shd w:fill="000080"/>'),
        run("e", '<w:highlight w:val="yellow"/>'),
    ]
    expected = "[Hidden: a]\n[Hidden: b]\n[Hidden: c]\nd\n[Highlighted: e]"
    return "a.docx", docx(*paragraphs, document=document), expected


def case_form_fields():
    ticked = field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>')
    empty = field("FORMCHECKBOX", '<w:checkBox><w:default w:val="0"/></w:checkBox>')
    entries = '<w:result w:val="1"/><w:listEntry w:val="Small"/><w:listEntry w:val="Large"/>'
    size = field("FORMDROPDOWN", f"<w:ddList>{entries}</w:ddList>")
    prompt = f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{run('Name')}</w:sdtContent></w:sdt>"
    data = docx(ticked + run(" Yes ") + empty + run(" No"), size, prompt)
    return "a.docx", data, "☒ Yes ☐ No\nLarge\n[Not filled in: Name]"


def case_link_in_a_field():
    data = docx(field('HYPERLINK "https://shop.example/a"', result="Terms"), field("PAGE", result="4"))
    return "a.docx", data, "Terms (https://shop.example/a)\n4"


def case_checklist():
    document = word()
    font = '<w:rPr><w:rFonts w:ascii="Wingdings"/></w:rPr>'
    for number, (sign, look) in enumerate([("☒", ""), ("☐", ""), ("\uf0fe", font), ("\uf0a7", font)], 90):
        level = f'<w:lvl w:ilvl="0"><w:numFmt w:val="bullet"/><w:lvlText w:val="{sign}"/>{look}</w:lvl>'
        lists = f"""<w:numbering {NAMESPACES}>
            <w:abstractNum w:abstractNumId="{number}">{level}</w:abstractNum>
            <w:num w:numId="{number}"><w:abstractNumId w:val="{number}"/></w:num></w:numbering>"""
        document.part.numbering_part.element.extend(parse_xml(lists))
        with_paragraphs(
            f'<w:pPr><w:numPr><w:numId w:val="{number}"/></w:numPr></w:pPr>{run("x")}', document=document
        )
    return "a.docx", saved(document), "- ☒ x\n- ☐ x\n- ☑ x\n- x"


def case_symbol_fonts():
    dose = run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g ")
    return "a.docx", docx(dose + '<w:r><w:sym w:font="Wingdings" w:char="F0FC"/></w:r>'), "5 μg ✓"


def case_equations():
    def parts(name, **contents):
        inner = "".join(f"<m:{key}><m:r><m:t>{text}</m:t></m:r></m:{key}>" for key, text in contents.items())
        return f"<m:{name}>{inner}</m:{name}>"

    matrix = f"<m:m>{parts('mr', e=1)}{parts('mr', e=2)}</m:m>"
    formulas = [
        parts("rad", e=16),
        parts("rad", deg=3, e=27),
        parts("sSub", e="x", sub=1),
        parts("d", e="a+b"),
    ]
    formulas += [parts("nary", sub=0, sup=1, e="x"), matrix, run("Shape") + "<w:pict><v:f/></w:pict>"]
    return "a.docx", docx(*formulas), "√(16)\n(27)^(1/(3))\nx_(1)\n(a+b)\n∫_(0)^(1) (x)\n[1; 2]\nShape"


def case_headings_and_merged_cells():
    document = word()
    document.add_heading("Offices", 2)
    table = document.add_table(3, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "West"
    for row, city in enumerate(["Cork", "Galway", "Remote"]):
        table.cell(row, 1).text = city
    expected = "## Offices\n\n| West | Cork |\n| --- | --- |\n| West [merged] | Galway |\n|  | Remote |"
    return "a.docx", saved(document), expected


def _paged(pages):
    members = unzipped(docx(run("One"), "<w:r><w:lastRenderedPageBreak/></w:r>" + run("Two")))
    members["docProps/app.xml"] = f"<Properties><Pages>{pages}</Pages></Properties>"
    return zipped(members)


def case_pages_as_word_last_broke_them():
    return "a.docx", _paged(2), "[Page 1]\nOne\n[Page 2]\nTwo"


def case_no_page_numbers_that_disagree_with_the_count():
    return "a.docx", _paged(3), "One\nTwo"


def case_document_that_lacks_a_picture():
    document = word("Hello")
    document.add_picture(io.BytesIO(picture((4, 4), "png")))
    members = {name: part for name, part in unzipped(saved(document)).items() if "media" not in name}
    return "a.docx", zipped(members), "Hello\n[Picture, not read]"


def case_document_that_was_zipped_carelessly():
    members = {name.replace("/", "\\").title(): part for name, part in unzipped(saved(word("Hello"))).items()}
    return "a.doc", zipped(members), "Hello"


def case_digits_that_were_raised_by_hand():
    up, down = '<w:position w:val="8"/>', '<w:position w:val="-6"/>'
    paragraphs = [run("10") + run("6", up) + run(" H") + run("2", down), run("1", up) + run("2", up)]
    return "a.docx", docx(*paragraphs), "10⁶ H₂\n12"


def case_clause_that_was_deleted_gives_up_its_number():
    style = '<w:pStyle w:val="ListNumber"/>'
    gone = (
        f"<w:pPr>{style}<w:rPr><w:del/></w:rPr></w:pPr><w:del><w:r><w:delText>Old</w:delText></w:r></w:del>"
    )
    kept = f"<w:pPr>{style}</w:pPr>{run('Kept')}"
    return "a.docx", docx(kept, gone, kept), "1. Kept\n[Deleted: Old]\n2. Kept"
