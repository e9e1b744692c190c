"""A second copy of each training example, mistyped or among harmless words, with the same label."""

import random
from collections.abc import Collection, Sequence

_MISTYPED = 0.35
_TYPO_RATE = 0.2
_SMALL_TALK = 0.7
_DRAWS = 50


def mistype(text: str, chance: random.Random, rate: float) -> str:
    """Drop, double or swap a letter inside that share of the longer words."""
    words = text.split()
    for index, word in enumerate(words):
        if len(word) > 3 and chance.random() < rate:
            at = chance.randrange(1, len(word) - 1)
            here, after = word[at], word[at + 1]
            slip = chance.choice([after, after + here, here + here + after])
            words[index] = word[:at] + slip + word[at + 2 :]
    return " ".join(words)


def varied(
    text: str, small_talk: Sequence[str], everyday: Sequence[str], harmless: Collection[str]
) -> str:
    """Seeded by the text, so that retraining finds the same copies already encoded."""
    chance = random.Random(text)
    if chance.random() < _MISTYPED:
        return mistype(text, chance, _TYPO_RATE)

    def filler() -> list[str]:
        wanted = chance.choice([1, 2])
        found: list[str] = []
        for _ in range(_DRAWS):
            source = small_talk if chance.random() < _SMALL_TALK else everyday
            if source and (drawn := chance.choice(source)) in harmless:
                found.append(drawn)
            if len(found) == wanted:
                break
        return found

    before, after = chance.choice([(True, False), (False, True), (True, True)])
    return " ".join([*(filler() if before else []), text, *(filler() if after else [])])
