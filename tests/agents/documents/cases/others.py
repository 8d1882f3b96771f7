import base64
from email.message import EmailMessage

import pptx
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from agents.documents.office.binary import CAUTION
from tests.agents.documents.files import old_word, open_document, pdf, saved, zipped

GUESS = "[The file does not state its encoding. It was read as {}, which is a guess.]\n"


def case_shift_jis():
    text = "id,name\n1,山田太郎"
    return "a.csv", text.encode("shift_jis"), GUESS.format("Shift JIS") + text


def case_windows_1252():
    text = "id,name\n1,Iñigo Muñoz,£12"
    return "a.csv", text.encode("cp1252"), GUESS.format("Windows-1252") + text


def case_pptx():
    deck = pptx.Presentation()
    first, second = (deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(2))
    first.shapes.title.text = "Plan"
    line = first.placeholders[1].text_frame.paragraphs[0]
    line.add_run().text = "10"
    power = line.add_run()
    power.text = "6"
    power.font._element.set("baseline", "30000")
    first.notes_slide.notes_text_frame.text = "Pause here"
    second.shapes.title.text = "Spare"
    second.element.set("show", "0")
    expected = "[Slide 1]\n\n## Plan\n\n- 10⁶\n> Pause here\n\n[Slide 2 (hidden)]\n\n## Spare"
    return "a.pptx", saved(deck), expected


def case_doc():
    return "a.doc", old_word("Größe 5\rEnd\r"), f"{CAUTION}\nGröße 5\nEnd"


def case_odt():
    looks = {"up": 'style:text-position="super 58%"', "out": 'style:text-line-through-style="solid"'}
    looks |= {"off": 'text:display="none"'}
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in looks.items()
    )
    spans = " ".join(f'10<text:span text:style-name="{name}">6</text:span>' for name in looks)
    comment = "<office:annotation><text:p>Check</text:p></office:annotation>"
    body = f'<text:h text:outline-level="2">Plan</text:h><text:p>{spans}{comment}.</text:p>'
    return (
        "a.odt",
        open_document("text", body, styles),
        "## Plan\n\n10⁶ 10~~6~~ 10[Hidden: 6][Comment: Check].",
    )


def case_odp():
    body = (
        "<draw:page><draw:frame><draw:text-box><text:p>Plan</text:p></draw:text-box></draw:frame></draw:page>"
    )
    return "a.odp", open_document("presentation", body), "## [Slide 1]\n\nPlan"


def case_rtf():
    data = rb"{\rtf1\ansi Gr\'f6\u223?e 10{\super 6} {\strike 500}300 \v secret\v0  end\par}"
    return "a.rtf", data, "Größe 10⁶ ~~500~~300 [Hidden: secret] end"


def case_epub():
    items = '<item id="a" href="a.xhtml"/><item id="b" href="b%20c.xhtml"/><item id="c" href="look.css"/>'
    members = {
        "mimetype": "application/epub+zip",
        "META-INF/container.xml": '<c><rootfiles><rootfile full-path="in/book.opf"/></rootfiles></c>',
        "in/book.opf": f"<p><manifest>{items}</manifest>"
        '<spine><itemref idref="b"/><itemref idref="a"/></spine></p>',
        "in/a.xhtml": '<html><head><title/></head><body><p>10<span class="up">6</span></p></body></html>',
        "in/b c.xhtml": "<html><body><h1>Café</h1></body></html>",
        "in/look.css": ".up { vertical-align: super }",
    }
    return "a.epub", zipped(members), "# Café\n\n10⁶"


def case_mail():
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë <zoe@shop.example>", "Rückgabe"
    message.set_content("See the other version.", cte="base64")
    message.add_alternative("<p>Refund <b>49.90 €</b></p>", subtype="html", cte="base64")
    message.add_attachment(saved(pdf("Receipt")), "application", "pdf", filename="r.pdf")
    message.add_attachment(b"", "application", "zip", filename="e.zip")
    expected = "From: Zoë <zoe@shop.example>\nSubject: Rückgabe\n\nRefund 49.90 €\n\n## Attachment: r.pdf\n\n"
    return "a.eml", bytes(message), expected + "[Page 1]\nReceipt\n[Attachment, not read: “e.zip” is empty.]"


def case_mail_in_base64():
    message = EmailMessage()
    message["Subject"] = "Return"
    message.set_content("It costs 5 €.", cte="base64")
    return "a.eml", bytes(message).replace(b"base64", b"base64 "), "Subject: Return\n\nIt costs 5 €."


def case_web_page():
    source = f"""<!doctype html><meta charset="iso-8859-2"><title>Shop</title>
        <script>{"x=1;" * 100_000}</script>
        <style>.off {{ display: none }} @media print {{ .ad {{ display: none }} }}</style>
        <h2>Łódź</h2><div class="ad">Was <del>5</del></div><div>10<sup>6</sup> <i class="off">psst</i></div>
        <ol start="3"><li><a href="https://shop.example/a">Pay</a>
        <ul><li><input type="checkbox" checked>Paid</ul></ol>
        <table><tr><th>Region<th>City<tr><td rowspan="2">West<td>Cork<tr><td>Galway</table>"""
    expected = "[Title: Shop]\n## Łódź\n\nWas ~~5~~\n10⁶ [Hidden: psst]\n"
    expected += "3. Pay (https://shop.example/a)\n  - ☒ Paid\n\n"
    expected += "| Region | City |\n| --- | --- |\n| West | Cork |\n| West [merged] | Galway |"
    return "a.html", source.encode("iso-8859-2"), expected


def case_markup_that_was_sent_as_source():
    return "page.vue", b"<div>{{ name }}</div>", "<div>{{ name }}</div>"


def case_chart_with_a_gap():
    figures = CategoryChartData()
    figures.categories = ["Jan", "Feb", "Mar"]
    figures.add_series("Sales", (1, None, 3))
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures)
    expected = "[Slide 1]\n\n|  | Sales |\n| --- | --- |\n| Jan | 1 |\n| Feb |  |\n| Mar | 3 |"
    return "a.pptx", saved(deck), expected


def case_rtf_with_digits_that_were_raised_by_hand():
    return "a.rtf", rb"{\rtf1 10{\up8 6} H\dn6 2\dn0 O {\up1 12}\par}", "10⁶ H₂O 12"


def case_web_table_that_breaks_the_rules():
    source = """<table><caption>May</caption><thead><th>Item<th>Debit<th>Credit</thead>
        <tr><input type="hidden" value="7"><td>Rent<td><td>900<tr><form><td>Fee<td>5<td></form></table>"""
    expected = "May\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n| Rent | | 900 |\n| Fee | 5 | |"
    return "a.html", source.encode(), expected


def case_web_lists_that_are_lettered_or_count_down():
    source = b'<ol type="a"><li>x<li>y</ol><ol type="I" start="4"><li>z</ol><ol reversed><li>b<li>a</ol>'
    return "a.html", source, "a. x\nb. y\nIV. z\n2. b\n1. a"


def case_a_web_page_that_leaves_out_its_body_tag():
    source = b"<!doctype html><title>Shop</title><header>Sale</header><main>Hoodie 49</main>Today<p>only"
    return "a.html", source, "[Title: Shop]\nSale\nHoodie 49\nToday\nonly"


def case_digits_that_stand_apart_on_a_web_page():
    source = """<style>.row { display: flex }</style><p class="row"><b>12</b><b>50</b>
        <p>1<b style="display:block">2</b><p>1<b>2</b><pre>10<sup>6</sup>  <del>5</del>3</pre>
        <math><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd><mtd>4</mtd></mtr></mtable></math>
        <p><ruby>円<rp>(</rp><rt>en</rt><rp>)</rp></ruby> <svg><text>42</text></svg>"""
    expected = "12 50\n1 2\n12\n```\n10⁶  ~~5~~3\n```\n[1, 2; 3, 4]\n円(en) [Picture, not read: 42]"
    return "a.html", source.encode(), expected


def case_mail_with_malformed_headers():
    data = "To: a@shop.example; b@shop.example\nCc: x@\nSubject: Grüße\n aus Köln\n\nHi".encode("cp1252")
    return "a.eml", data, "To: a@shop.example; b@shop.example\nCc: x@\nSubject: Grüße aus Köln\n\nHi"


def case_invitation_with_an_empty_web_version():
    message = EmailMessage()
    message["Subject"] = "Call"
    message.set_content("Join us.")
    message.add_alternative("<p></p>", subtype="html")
    message.add_alternative("DTSTART:20240201T100000Z", subtype="calendar")
    expected = "Subject: Call\n\nJoin us.\n\n## Attachment: text/calendar\n\nDTSTART:20240201T100000Z"
    return "a.eml", bytes(message), expected


def case_forwarded_mail_in_base64():
    data = b"Subject: Fwd\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    expected = "Subject: Fwd\n\n## Attached message\n\nSubject: Return\n\nRefund 5"
    return "a.eml", data + base64.encodebytes(b"Subject: Return\n\nRefund 5"), expected
