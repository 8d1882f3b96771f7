"""A number as its format means it: never rounded, but with its unit, its zeros, or as a date."""

import datetime
import functools
import operator
import re
import unicodedata
from typing import NamedTuple

from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from agents.documents.markdown import Mark, marked

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|E[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+\.?\d*)\]")
_COMPARE = {"<": operator.lt, ">": operator.gt, "=": operator.eq}
_COMPARE |= {"<=": operator.le, ">=": operator.ge, "<>": operator.ne}


class _Section(NamedTuple):
    """One of a format's cases, such as that for negative numbers."""

    condition: tuple[str, float] | None
    digits: str  # its placeholders
    texts: list[str]  # what is written before each placeholder, and after the last


def shown(value: float, pattern: str, *, from_1904: bool = False) -> str:
    if _is_date(pattern):
        try:
            epoch = MAC_EPOCH if from_1904 else WINDOWS_EPOCH
            return _moment(from_excel(value, epoch, timedelta=is_timedelta_format(pattern)))
        except (OverflowError, ValueError):
            return plain(value)
    if pattern in ("General", ""):
        return plain(value)
    _, digits, texts = _section_for(value, _sections(pattern))
    if not digits and not any(texts):
        return marked(plain(value), [Mark.HIDDEN]) if value else "0"
    if _is_code(value, digits, texts):
        figures = str(int(value)).zfill(len(digits.lstrip("#")))
        places = [figures[: -len(digits) + 1 or None], *figures.rjust(len(digits))[-len(digits) :][1:]]
        return "".join(text + place.strip() for text, place in zip(texts, [*places, ""], strict=True)).strip()
    # Each comma after the digits divides by a thousand, and the unit then says so.
    bound = "".join(
        re.findall("^[<>≤≥=≈~±]+", texts[0].strip())
    )  # after the number it would say the opposite
    words = (text.strip(" \xa0()-+") for text in [texts[0].strip().removeprefix(bound), *texts[1:]])
    unit = " ".join(word for word in words if word not in ("", "/"))
    if unit:
        value /= 1000 ** sum(map(len, re.findall(r"(?<=[0#?]),+(?![0#?,])", digits)))
    number = f"{plain(value * 100)}%" if "%" in digits else plain(value)
    return f"{bound}{number} {unit}".strip()


def plain(value: float) -> str:
    # Excel keeps 15 digits; the rest of a float is noise such as 0.30000000000000004.
    return str(value) if isinstance(value, int) else f"{value:.15g}"


def _is_code(value: float, digits: str, texts: list[str]) -> bool:
    """Whether it is a whole number written like 00501, INV-0042 or 555-0100."""
    if not re.fullmatch("[0#]+", digits) or value < 0 or value != int(value):
        return False
    is_money = any(unicodedata.category(sign) == "Sc" for sign in "".join(texts))
    return not is_money and (digits.startswith("00") or any(text.strip() for text in texts[1:-1]))


def _section_for(value: float, sections: list[_Section]) -> _Section:
    if any(section.condition for section in sections):
        for section in sections:
            if not section.condition or _COMPARE[section.condition[0]](value, section.condition[1]):
                return section
    wanted = 1 if value < 0 else 2 if value == 0 else 0
    return sections[wanted if wanted < len(sections) else 0]


@functools.lru_cache(maxsize=1000)
def _sections(pattern: str) -> list[_Section]:
    sections = []
    condition, digits, texts = None, "", [""]
    for token in [*_TOKEN.findall(pattern), ";"]:
        if token == ";":
            sections.append(_Section(condition, digits, texts))
            condition, digits, texts = None, "", [""]
        elif token in "0#?.,%@" or token.lower() in ("general", "e+", "e-"):
            digits += token[0]
            texts.append("")
        elif found := _CONDITION.fullmatch(token):
            condition = found[1], float(found[2])
        elif token.startswith("[$"):  # `[$€-407]` is a currency with a locale, and `[$-407]` a locale alone
            texts[-1] += token[2:-1].partition("-")[0]
        elif token.isdigit():  # the denominator of a fraction
            digits += token
            texts.append("")
        elif token[0] not in "[_*":
            texts[-1] += token.strip('"').removeprefix("\\")
    return sections


@functools.lru_cache(maxsize=1000)
def _is_date(pattern: str) -> bool:
    return is_date_format(pattern)


def _moment(value: object) -> str:
    match value:
        case datetime.datetime() if value.time() == datetime.time():
            return value.date().isoformat()
        case datetime.timedelta():
            minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def iso_moment(text: str) -> str:
    return text.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ").strip()
