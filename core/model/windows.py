"""Cutting a text into the stretches that the encoder reads. Nothing is left unread."""

from collections.abc import Sequence

import regex

_SENTENCE_END = regex.compile(r"(?<=[.!?]['\")]?)\s+|(?<=[\u3002\uff01\uff1f])|\s*\n\s*")


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence]


def cover(ids: Sequence[int], size: int) -> list[list[int]]:
    """Overlapping stretches of at most `size` tokens that leave none out."""
    if len(ids) <= size:
        return [list(ids)]
    starts = [*range(0, len(ids) - size, max(1, size * 3 // 4)), len(ids) - size]
    return [list(ids[start : start + size]) for start in starts]
