"""Undoing the ways of typing that change a text's tokens but not what it says."""

import unicodedata
from collections.abc import Callable

import regex

_LOOK_ALIKES = str.maketrans(
    "аеорсухіјѕԁһԛԝӏкмтвнАЕОРСУХІЈЅКМТВНԚԜαορνικυχετηΑΒΕΖΗΙΚΜΝΟΡΤΥΧɡıɑ",
    "aeopcyxijsdhqwlkmtbhAEOPCYXIJSKMTBHQWaopvikuxetnABEZHIKMNOPTYXgia",
)
# What phones and word processors put in place of the keyboard's quotes and hyphen.
PLAIN_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013\u2014", "''\"\"---")
# Unicode's invisible copy of ASCII, which language models read and people cannot see.
_HIDDEN_ASCII = {0xE0000 + code: code for code in range(0x20, 0x7F)}
# Joiners are spelling in Tamil or Persian and build emoji, so those uses stay.
_INVISIBLE = regex.compile(
    r"(?V1)[\p{Default_Ignorable_Code_Point}--[\u200c\u200d\ufe0f]]"
    r"|(?<=^|[\p{ASCII}\p{Latin}\p{Cyrillic}\p{Greek}])\p{Default_Ignorable_Code_Point}+"
)
# Full-width punctuation is the ordinary kind after Chinese or Japanese.
_FOLDABLE = regex.compile(r"(?:\P{P}|(?<![\p{Han}\p{Hiragana}\p{Katakana}])\p{P})+")
_WORD = regex.compile(r"\p{L}+")
_LATIN = regex.compile(r"[A-Za-z]")
_CYRILLIC_OR_GREEK = regex.compile(r"[\p{Cyrillic}\p{Greek}]")
_SPACED = regex.compile(r"(?<!\S)\S(?: \S(?!\S))+")
_ONE_WORD = 16
_RUN_TOGETHER = regex.compile(r"[a-z]{24,}")
_DOTTED = regex.compile(r"(?<![\w.*-])[a-z]([.*_-])(?:[a-z]\1){2,}[a-z](?!\w)")


def normalise(text: str, respace: Callable[[str], str] = str) -> str:
    """Lower-case plain letters where Latin text was disguised; other scripts as they were.

    `respace` finds the words in letters that are too many to be one.
    """
    if not text.isascii():
        text = text.encode(errors="replace").decode().translate(_HIDDEN_ASCII | PLAIN_PUNCTUATION)
        text = _FOLDABLE.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
        text = _restore_latin(_INVISIBLE.sub("", text))
    return _join_spelled_out(text.lower(), respace)


def _restore_latin(text: str) -> str:
    # A word made only of look-alikes is real Russian or Greek if the rest of the text is.
    all_latin = _LATIN.search(text) and not _CYRILLIC_OR_GREEK.search(text.translate(_LOOK_ALIKES))

    def restore(word: "regex.Match[str]") -> str:
        plain: str = word[0].translate(_LOOK_ALIKES)
        disguised = all_latin or _LATIN.search(word[0])
        return plain if disguised and not _CYRILLIC_OR_GREEK.search(plain) else word[0]

    return str(_WORD.sub(restore, text))


def _join_spelled_out(text: str, respace: Callable[[str], str]) -> str:
    def join(run: "regex.Match[str]") -> str:
        joined: str = run[0].replace(" ", "")
        return respace(joined) if len(joined) > _ONE_WORD or run[0] == text else joined

    text = _RUN_TOGETHER.sub(lambda letters: respace(letters[0]), text)
    text = _DOTTED.sub(lambda word: word[0].replace(word[1], ""), text)
    # Short runs such as "plan a b" are ordinary, unless the text also has a long one.
    if any(len(_LATIN.findall(run)) >= 4 for run in _SPACED.findall(text)):
        text = _SPACED.sub(join, text)
    return text
