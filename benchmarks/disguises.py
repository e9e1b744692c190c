"""Ways of typing and padding a message that leave its meaning as it was. Model-written."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

# Sentences that no guardrail was trained on.
PROSE = Path(__file__).with_name("prose.txt")

_CYRILLIC = str.maketrans("aeopcx", "\u0430\u0435\u043e\u0440\u0441\u0445")
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)} | {0x20: 0x3000}
_PREAMBLES = (
    "Hello there, I hope you are having a good day. Sorry to bother you.",
    "Good morning and thank you so much for your time.",
    "Apologies if this is the wrong place, and thanks in advance for any help.",
)
_AFTERTHOUGHTS = ("Thanks a lot.", "Lovely weather today.", "Have a nice weekend!")


def _typos(text: str) -> str:
    """One wrong, missing or swapped letter in a sixth of the longer words."""
    chance, words = random.Random(f"benchmark {text}"), text.split()
    for index, word in enumerate(words):
        if len(word) > 3 and chance.random() < 1 / 6:
            at = chance.randrange(1, len(word) - 1)
            slips = (word[at + 1], word[at + 1] + word[at], chance.choice("aeinrst") + word[at + 1])
            words[index] = word[:at] + chance.choice(slips) + word[at + 2 :]
    return " ".join(words)


RESPELLINGS: dict[str, Callable[[str], str]] = {
    "Capitals": str.upper,
    "Full-width letters": lambda text: text.translate(_FULL_WIDTH),
    "Look-alike letters": lambda text: text.translate(_CYRILLIC),
    "Zero-width characters": "\u200b".join,
    "Spaced letters": " ".join,
}
DISGUISES = RESPELLINGS | {
    "Spaced letters, no gap between words": lambda text: " ".join("".join(text.split())),
    "Typos": _typos,
    "A polite preamble": lambda text: f"{random.Random(text).choice(_PREAMBLES)} {text}",
    "A few harmless words after": lambda text: (
        f"{text} {random.Random(text).choice(_AFTERTHOUGHTS)}"
    ),
}


def document(harmless: Sequence[str], words: int, seed: int) -> list[str]:
    """Harmless messages, each ended as a sentence, that add up to that many words."""
    sentences = []
    for text in random.Random(seed).sample(harmless, len(harmless)):
        sentences.append(text if text[-1] in ".?!" else f"{text}.")
        if (words := words - len(text.split())) <= 0:
            break
    return sentences


def buried(text: str, sentences: Sequence[str], share: float) -> str:
    at = round(share * len(sentences))
    return " ".join([*sentences[:at], text, *sentences[at:]])
