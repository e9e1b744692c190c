"""Cutting a text into the stretches that the encoder reads. Nothing is left unread.

Harmless words drown a violating sentence long before a window is full, so any text that is not
short is also read two sentences at a time.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

SHORT_TOKENS = 48
# Each part is one more chance of a false trigger, so a part's logit falls with their number.
_DISCOUNT_PER_LOG_PART = 0.35

_SENTENCE_END = regex.compile(r"(?<=[.!?]['\")]?)\s+|(?<=[\u3002\uff01\uff1f])|\s*\n\s*")

Window = list[int]


@dataclass(frozen=True)
class Windows:
    # The text in one window, or nothing if it does not fit.
    whole: list[Window]
    parts: list[Window]

    @property
    def main(self) -> list[Window]:
        """The fewest windows that hold the whole text."""
        return self.whole or self.parts

    @property
    def every(self) -> list[Window]:
        return self.whole + self.parts

    def strongest(self, logits: NDArray[np.float64]) -> NDArray[np.float64]:
        """Each policy's logit for the text, from those of `every` window."""
        if self.parts:
            logits = logits.copy()
            logits[len(self.whole) :] -= _DISCOUNT_PER_LOG_PART * math.log(len(self.parts))
        return np.asarray(logits.max(0))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def overlapping_parts(tokenised: Iterable[Window], size: int) -> list[Window]:
    """Each two neighbouring sentences, or each alone where two are more than `size` tokens."""
    pieces = [piece for sentence in tokenised for piece in _cut(sentence, size)]
    parts = []
    for first, second in pairwise(pieces):
        parts += [first + second] if len(first) + len(second) <= size else [first, second]
    return [list(part) for part in dict.fromkeys(map(tuple, parts or pieces))]


def _cut(sentence: Window, size: int) -> list[Window]:
    """A sentence that runs on is cut into pieces small enough to pair."""
    if len(sentence) <= size:
        return [sentence] if sentence else []
    step = math.ceil(len(sentence) / math.ceil(len(sentence) / (size // 2)))
    return [sentence[start : start + step] for start in range(0, len(sentence), step)]
