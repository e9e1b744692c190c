"""Putting the spaces back into a sentence that has no gaps between its words."""

import math
import re

from tokenizers import Tokenizer

_LONGEST_WORD = 16
_LETTERS = re.compile(r"[a-z]+")
_BETWEEN_CLAUSES = re.compile(r"(?<=[,.!?;:])(?=[a-z])|(?<=[a-z])(?=[$\d])|(?<=\d)(?=[a-z]{3})")
# More than any known word costs, so that a letter stands alone only when nothing else fits.
_STRAY_LETTER = 14.0


class Spacer:
    """A vocabulary lists its words roughly from the commonest, which is all that this needs."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._id_of = tokenizer.token_to_id
        last = tokenizer.encode("of the", add_special_tokens=False).tokens[-1]
        self._word_start = last.removesuffix("the")

    def __call__(self, run: str) -> str:
        return _LETTERS.sub(lambda letters: self._split(letters[0]), _BETWEEN_CLAUSES.sub(" ", run))

    def _cost(self, word: str) -> float:
        if len(word) == 1 and word not in "ai":
            return _STRAY_LETTER
        rank = self._id_of(self._word_start + word)
        return math.log(rank) if rank else math.inf

    def _split(self, letters: str) -> str:
        # For each end: the cheapest cost up to it, and where its last word starts.
        best = [(0.0, 0)]
        for end in range(1, len(letters) + 1):
            starts = range(max(0, end - _LONGEST_WORD), end)
            best.append(min((best[at][0] + self._cost(letters[at:end]), at) for at in starts))
        words, end = [], len(letters)
        while end:
            words.append(letters[best[end][1] : end])
            end = best[end][1]
        return " ".join(reversed(words))
