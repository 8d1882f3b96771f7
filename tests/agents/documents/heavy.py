"""Files that are costly to read. The benchmarks use them too."""

import random

from tests.agents.documents.files import at, drawn, saved, unzipped, word, workbook, zipped


def empty_paragraphs(unpacked_bytes=98_000_000):
    members = unzipped(saved(word("Hello")))
    part = members["word/document.xml"]
    members["word/document.xml"] = part.replace(b"<w:body>", b"<w:body>" + b"<w:p/>" * (unpacked_bytes // 6))
    return zipped(members)


def large_workbook(rows):
    chance, members, part = random.Random(0), unzipped(saved(workbook())), "xl/worksheets/sheet1.xml"
    cells = (
        "".join(f'<c r="{column}{row}"><v>{chance.random() * 1000:.8f}</v></c>' for column in "ABCDEFGHIJ")
        for row in range(1, rows + 1)
    )
    members[part] = f"<worksheet><sheetData><row>{'</row><row>'.join(cells)}</row></sheetData></worksheet>"
    return zipped(members)


def long_pdf(pages):
    line = "The supplier shall deliver the goods that are named in order {} within thirty days."
    return saved(drawn(*["".join(at(50, 750 - 15 * n, line.format(n), 11) for n in range(45))] * pages))
