"""Fonts that draw other signs in the place of letters: in Symbol, "5 mg" reads 5 μg."""

import string

TICKS = set("☐☑☒✓✔✗✘□❑")
_FONTS = {
    "symbol": dict(
        zip(
            string.ascii_letters
            + "\xa3\xb3\xb9\xbb\xb4\xb8\xa5\xd6\xae\xac\xb7\xd7\xe5\xf2\xb6\xa2\xd2\xd3\xd4",
            "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥≠≈×÷∞√→←•⋅∑∫∂′®©™",
            strict=True,
        )
    )
    | {same: same for same in string.digits + " \xa0!#%&()*+,-./:;<=>?[]_{|}°±"},
    "wingdings": dict(zip(" oqx\xa8\xfb\xfc\xfd\xfeJKL\xdf\xe0\xe8", " ☐☐☒☐✗✓☒☑☺😐☹←→→", strict=True)),
    "wingdings 2": dict(zip(" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
}


def in_font(text: str, font: str) -> str:
    if (signs := _FONTS.get(font.lower())) is None:
        return text
    # Word stores such a letter either as it is, or moved to U+F000.
    codes = (ord(letter) - 0xF000 if "\uf000" <= letter <= "\uf0ff" else ord(letter) for letter in text)
    return "".join(signs.get(chr(code), "[Symbol]") if code < 256 else chr(code) for code in codes)
