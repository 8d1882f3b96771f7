"""CSV downloads in which no cell becomes a formula."""

import csv
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal

from django.http import HttpResponse
from django.utils.http import content_disposition_header

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


class _Plain(Decimal):
    """A number, so that it gets no quotes, but without an exponent as in 0E-10."""

    def __str__(self) -> str:
        return f"{self:f}" if self else "0"


def csv_response(name: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> HttpResponse:
    response = HttpResponse(content_type="text/csv; charset=utf-8")
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    response.write("\ufeff")  # without it Excel reads UTF-8 as the local code page
    # Quoting all text keeps a semicolon from starting a new cell where that is the separator.
    writer = csv.writer(response, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_cell(value) for value in row] for row in (header, *rows))
    return response


def _cell(value: object) -> object:
    if isinstance(value, int):
        return value
    if isinstance(value, float | Decimal):
        return _Plain(str(value))
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) else text
