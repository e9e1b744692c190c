"""Whether an encoder can read a text. A score for text that it cannot read would be a guess."""

from collections import Counter
from collections.abc import Iterable, Sequence

import pycld2
import regex

_SCRIPTS = (
    "Latin Han Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil Telugu Kannada Malayalam "
    "Gujarati Gurmukhi Sinhala Thai Lao Khmer Myanmar Hangul Georgian Armenian Ethiopic"
)
_SCRIPT = regex.compile("|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SCRIPTS.split()))
# English vocabularies hold a few hundred stray characters of other scripts.
_TOKENS_TO_READ_A_SCRIPT = 1000
# These scripts put no spaces between words; this is about how many characters make one.
_UNSPACED = {r"\p{Han}\p{Hiragana}\p{Katakana}": 2, r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}": 5}
_WORD = regex.compile(
    "|".join(f"[{letters}]{{1,{length}}}" for letters, length in _UNSPACED.items())
    + rf"|(?V1)[[\p{{L}}\p{{M}}]--[{''.join(_UNSPACED)}]]+"
)
_NOT_TEXT = regex.compile(r"[\p{C}]")
# Fewer foreign words than this, among more readable ones, are a name or a borrowed phrase.
FOREIGN_WORDS = 5
# An English vocabulary has most English words whole, and cuts other languages' into pieces.
_PIECES_A_WORD_IN_ENGLISH = 1.45


def scripts_of(vocabulary: Iterable[str]) -> list[str]:
    found = Counter(match.lastgroup for token in vocabulary if (match := _SCRIPT.search(token)))
    return sorted(name for name, n in found.items() if n >= _TOKENS_TO_READ_A_SCRIPT) or ["Latin"]


class Reader:
    def __init__(self, scripts: Sequence[str]) -> None:
        self._english_only = list(scripts) == ["Latin"]
        kana = ["Hiragana", "Katakana"] if "Han" in scripts else []
        known = "".join(rf"\p{{{name}}}" for name in [*scripts, *kana, "Common"])
        self._foreign = regex.compile(rf"(?V1)[\p{{L}}--[{known}]]")

    def can_read(self, text: str, tokens: int) -> bool:
        if not text.isascii() and self._foreign.search(text):
            words = _WORD.findall(text)
            foreign = sum(1 for word in words if self._foreign.search(word))
            if foreign >= FOREIGN_WORDS or foreign > len(words) - foreign:
                return False
            text = self._foreign.sub("", text)
        return not (self._english_only and _in_another_latin_language(text, tokens))


def _in_another_latin_language(text: str, tokens: int) -> bool:
    words = len(text.split())
    if words < 4 or tokens < _PIECES_A_WORD_IN_ENGLISH * words:
        return False
    reliable, _, languages = pycld2.detect(_NOT_TEXT.sub(" ", text), isPlainText=True)
    return bool(reliable) and languages[0][1] not in ("en", "un")
