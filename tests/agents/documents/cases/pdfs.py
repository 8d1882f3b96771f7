from pypdf.annotations import Link
from pypdf.generic import ArrayObject, DecodedStreamObject, FloatObject, NameObject

from agents.documents.pdf.layout import CONTINUED
from tests.agents.documents.files import at, drawn, pdf_dictionary, saved

HEADER = at(50, 700, "Item") + at(250, 700, "Debit") + at(400, 700, "Credit") + at(50, 680, "Rent")
TABLE = "[Page 1]\n\n| Item | Debit | Credit |\n| --- | --- | --- |\n"
DEBIT, CREDIT = TABLE + "| Rent | 900.00 |  |", TABLE + "| Rent |  | 900.00 |"


def page(*instructions):
    return saved(drawn("".join(instructions)))


def case_amount_in_the_debit_column():
    return "a.pdf", page(HEADER, at(250, 680, "900.00")), DEBIT


def case_amount_in_the_credit_column():
    return "a.pdf", page(HEADER, at(400, 680, "900.00")), CREDIT


def case_amounts_to_the_right_of_their_headings():
    data = page(HEADER, at(350, 680, "900.00"), at(50, 660, "Refund"), at(510, 660, "12.50"))
    return "a.pdf", data, DEBIT + "\n| Refund |  | 12.50 |"


def case_amount_whose_column_only_the_lines_tell():
    lines = "".join(f"{x} 670 m {x} 715 l S\n" for x in (45, 200, 320, 560))
    return "a.pdf", page(lines, HEADER, at(325, 680, "900.00")), CREDIT


def case_amount_whose_column_nothing_tells():
    expected = "[Page 1]\n\n| Item | Debit |  | Credit |\n| --- | --- | --- | --- |\n| Rent |  | 900.00 |  |"
    return "a.pdf", page(HEADER, at(325, 680, "900.00")), expected


def case_table_that_is_drawn_by_columns():
    cells = [
        (50, 700, "Item"),
        (50, 680, "Rent"),
        (250, 700, "Debit"),
        (400, 700, "Credit"),
        (400, 680, "900.00"),
    ]
    return "a.pdf", page(*(at(*cell) for cell in cells)), CREDIT


def case_table_on_a_turned_page():
    writer = drawn(f"0 1 -1 0 800 0 cm {HEADER}{at(400, 680, '900.00')}")
    writer.pages[0].rotate(90)
    return "a.pdf", saved(writer), CREDIT


def case_text_in_two_columns_stays_in_order():
    lines = [f"Line {number} of a text that runs on and on" for number in range(12)]
    data = page(*(at(50 + 270 * (n // 6), 700 - 14 * (n % 6), line) for n, line in enumerate(lines)))
    return "a.pdf", data, "\n".join(["[Page 1]", *lines])


def case_heading_list_and_page_numbers():
    steps = at(50, 670, "1.") + at(75, 670, "Pack the parcel") + at(50, 655, "2.") + at(75, 655, "Post it")
    data = saved(drawn(at(50, 700, "Returns", 20) + steps, at(50, 700, "End")))
    return "a.pdf", data, "[Page 1]\n\n# Returns\n\n1. Pack the parcel\n2. Post it\n[Page 2]\nEnd"


def case_links_on_a_page():
    writer = drawn(at(50, 700, "Pay here") + at(102, 700, "today"))
    writer.add_annotation(0, Link(rect=(50, 695, 98, 712), url="https://shop.example/pay"))
    writer.add_annotation(0, Link(rect=(50, 50, 90, 90), url="https://shop.example/logo"))
    expected = "[Page 1]\nPay here (https://shop.example/pay) today\n[Link: https://shop.example/logo]"
    return "a.pdf", saved(writer), expected


def case_struck_raised_and_underlined_text_on_a_page():
    struck = at(50, 700, "500") + at(70, 700, "300") + "50 703.5 m 70 703.5 l S 70 698 m 90 698 l S\n"
    return "a.pdf", page(struck, at(50, 680, "10"), at(63.4, 685, "6", 8)), "[Page 1]\n~~500~~300\n10⁶"


def case_text_that_cannot_be_seen_on_a_page():
    white = "40 650 200 20 re f 1 g " + at(50, 680, "White on white") + at(50, 655, "White on black")
    data = page(at(50, 700, "Seen"), white, "0 g 3 Tr ", at(50, 630, "Invisible"))
    return "a.pdf", data, "[Page 1]\nSeen\n[Hidden: White on white]\nWhite on black\n[Hidden: Invisible]"


def case_table_that_goes_on_without_its_headings():
    first = HEADER + at(250, 680, "900.00") + at(50, 30, "Page 1")
    second = at(50, 770, "Statement") + at(50, 700, "Refund") + at(400, 700, "12.50")
    expected = f"{DEBIT}\n\nPage 1\n[Page 2]\nStatement\n{CONTINUED}{TABLE.removeprefix('[Page 1]')}"
    return "a.pdf", saved(drawn(first, second)), expected + "| Refund |  | 12.50 |"


def case_table_on_the_next_page_with_headings_of_its_own():
    second = at(50, 700, "Name") + at(400, 700, "Age") + at(50, 680, "Ann") + at(400, 680, "31")
    expected = f"{DEBIT}\n\n[Page 2]\n\n| Name | Age |\n| --- | --- |\n| Ann | 31 |"
    return "a.pdf", saved(drawn(HEADER + at(250, 680, "900.00"), second)), expected


def case_text_that_a_reviewer_struck_out():
    writer = drawn(at(50, 700, "500 300"))
    corners = ArrayObject(map(FloatObject, [50, 711, 70, 711, 50, 697, 70, 697]))
    writer.add_annotation(0, pdf_dictionary(Subtype="/StrikeOut", QuadPoints=corners))
    return "a.pdf", saved(writer), "[Page 1]\n~~500~~ 300"


def case_arabic_that_is_drawn_a_letter_at_a_time_from_the_left():
    sentence = "السعر 250 ريال"
    codes = dict(zip(sorted(set(sentence) - set("250 ")), "abdegh", strict=True))  # all as wide as a digit
    seen = enumerate(sentence[::-1].replace("052", "250"))
    writer = drawn("".join(at(50 + 6.67 * n, 700, codes.get(sign, sign)) for n, sign in seen if sign != " "))
    pairs = " ".join(f"<{ord(code):02x}> <{ord(letter):04x}>" for letter, code in codes.items())
    meanings = DecodedStreamObject()
    meanings.set_data(f"{len(codes)} beginbfchar {pairs} endbfchar".encode())
    writer.pages[0]["/Resources"]["/Font"]["/F1"][NameObject("/ToUnicode")] = writer._add_object(meanings)
    return "a.pdf", saved(writer), f"[Page 1]\n{sentence}"
