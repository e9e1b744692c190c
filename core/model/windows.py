"""Cutting a text into the stretches that the encoder reads. Nothing is left unread.

Harmless words drown a violating sentence long before a window is full, so in any text that is not
short each sentence is also read alone, and with each of its neighbours.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

SHORT_TOKENS = 48
# Each sentence that comes near a policy is one more chance of a false trigger, and lowers the
# others' logits. One that is far from it costs almost nothing.
_NEAR_LOGIT = -2.5
_DISCOUNT_PER_LOG_CHANCE = 1.2
# Where the text was also read whole, a sentence needs this much more to overrule that reading.
_OUT_OF_CONTEXT = 1.0

_SENTENCE_END = regex.compile(r"(?<=[.!?]['\")]?)\s+|(?<=[\u3002\uff01\uff1f])|\s*\n\s*")

Window = tuple[int, ...]
Reals = NDArray[np.float64]


@dataclass(frozen=True)
class Windows:
    # The text in one window, or nothing if it does not fit.
    whole: list[Window]
    # Its distinct sentences, and the positions among them of each two that are neighbours.
    pieces: list[Window] = field(default_factory=list)
    neighbours: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, whole: list[Window], tokenised: Iterable[Window], size: int) -> "Windows":
        """No piece is longer than `size` tokens."""
        position: dict[Window, int] = {}
        cut = (piece for sentence in tokenised for piece in _cut(sentence, size))
        order = [position.setdefault(piece, len(position)) for piece in cut]
        return cls(whole, list(position), list(dict.fromkeys(pairwise(order))))

    @cached_property
    def pairs(self) -> list[Window]:
        return [self.pieces[first] + self.pieces[second] for first, second in self.neighbours]

    @property
    def main(self) -> list[Window]:
        """Windows that hold the whole text. `every` starts with them."""
        return self.whole or self.pairs

    @property
    def every(self) -> list[Window]:
        return self.whole + self.pairs + self.pieces if self.pieces else self.whole

    def strongest(self, logits: Reals, unfloored: Reals) -> Reals:
        """Each policy's logit for the text, from those of `every` window."""
        if not self.neighbours:
            return np.asarray(logits[0])
        paired, alone = np.split(unfloored[len(self.whole) :], [len(self.neighbours)])
        in_context = np.full_like(alone, -np.inf)
        for side in np.array(self.neighbours).T:
            np.maximum.at(in_context, side, paired)
        found = _discounted((alone + in_context) / 2, alone)
        return np.asarray(np.maximum(found - _OUT_OF_CONTEXT, logits[0]) if self.whole else found)


def _discounted(logits: Reals, alone: Reals) -> Reals:
    """A sentence pays only for those below it, so more violations never make a text look safer."""
    order = logits.argsort(0)
    chances = np.exp(-np.logaddexp(0, _NEAR_LOGIT - np.take_along_axis(alone, order, 0)))
    discounts = _DISCOUNT_PER_LOG_CHANCE * np.log1p(chances.cumsum(0) - chances)
    return np.asarray((np.take_along_axis(logits, order, 0) - discounts).max(0))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def _cut(sentence: Window, size: int) -> list[Window]:
    """A sentence that runs on is cut into pieces, two of which are about one long sentence."""
    if len(sentence) <= size:
        return [sentence] if sentence else []
    step = math.ceil(len(sentence) / math.ceil(len(sentence) / (size // 2)))
    return [sentence[start : start + step] for start in range(0, len(sentence), step)]
