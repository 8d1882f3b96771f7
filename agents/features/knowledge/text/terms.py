"""The terms of a text: stems of its words, and pairs of characters where a script has no spaces."""

import contextlib
import functools
import unicodedata
from collections.abc import Callable, Iterator

import regex
import Stemmer

from agents.features.knowledge.text.function_words import FUNCTION_WORDS

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# With marks, because Python's `\w` would cut Thai and Hindi words apart at every vowel sign.
_WORD = r"\p{L}\p{M}\p{N}"
_RUNS = regex.compile(rf"([[{_WORD}]&&[{_UNSPACED}]]+)|([[{_WORD}]--[{_UNSPACED}]]+)", regex.VERSION1)
_HAN = regex.compile(r"\p{Han}")
_INVISIBLE = regex.compile("[\u00ad\u200c\u200d\u2060\ufeff]")
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{M}+")
MAX_WORD_CHARS = 100


class Terms:
    """For one thread, since a stemmer has state."""

    def __init__(self, language: str) -> None:
        code = language.partition("-")[0]
        self._skipped = FUNCTION_WORDS.get(code, frozenset())
        self._stem: Callable[[str], str] = str
        with contextlib.suppress(KeyError):  # Snowball does not know every language
            self._stem = Stemmer.Stemmer({"nb": "no", "nn": "no"}.get(code, code), 0).stemWord
        self._forms = functools.lru_cache(20_000)(self._forms_of)

    def of(self, text: str) -> Iterator[str]:
        plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text)).casefold()
        for unspaced, word in _RUNS.findall(plain):
            if word:
                yield from self._forms(word[:MAX_WORD_CHARS])
            else:
                yield from map(str.__add__, unspaced, unspaced[1:])
                # One Chinese character can be a word.
                yield from _HAN.findall(unspaced) or [unspaced] * (len(unspaced) == 1)

    def _forms_of(self, word: str) -> set[str]:
        """People leave accents out, but a stemmer needs them. So such a word may have two terms."""
        if word in self._skipped:
            return set()
        return {_bare(self._stem(form)) or form for form in {word, _bare(word)}}


def _bare(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", word)))
