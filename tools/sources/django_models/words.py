"""The forms in which a word of a query counts as found, and the part of a long text that has them."""

import contextlib
import re
from collections.abc import Sequence

import Stemmer
from django.conf import settings
from django.utils.translation import get_language

Word = list[str]  # as it was given, and then its other forms

# Forms are found inside other words too, so a short one would find too much: "run" is in "brunch".
SHORTEST_STEM, SMALLEST_PART = 3, 0.6
LEAD = 0.2  # the part of an excerpt that comes before its first match


def forms(word: str) -> Word:
    """With its stem in the asker's language and in the site's."""
    found = [word]
    for language in (get_language() or "", settings.LANGUAGE_CODE) if word.isalpha() else ():
        with contextlib.suppress(KeyError):  # Snowball does not know every language
            stem = Stemmer.Stemmer(language.partition("-")[0], 0).stemWord(word.lower())
            if stem != word.lower() and len(stem) >= max(SHORTEST_STEM, SMALLEST_PART * len(word)):
                found += [stem, re.sub("i$", "y", stem)]  # the stem of "battery" is "batteri"
    return list(dict.fromkeys(found))


def best_start(text: str, size: int, words: Sequence[Word]) -> int:
    """Where to cut so that `size` characters hold the most words. The text's own start wins a tie."""
    patterns = [re.compile("|".join(map(re.escape, word)), re.IGNORECASE) for word in words]
    matches = (found.start() for pattern in patterns if (found := pattern.search(text)))
    starts = [0, *sorted(max(0, min(at - int(LEAD * size), len(text) - size)) for at in matches)]
    return max(starts, key=lambda at: sum(bool(each.search(text, at, at + size)) for each in patterns))
