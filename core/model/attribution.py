"""Which words drove a score: each is left out in turn, on the runtime that serves."""

import math
import re
from dataclasses import dataclass

import numpy as np

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.model.runtime import Scorer

MAX_CHARACTERS = 2_000
# A longer text is taken several words at a time.
_MOST_SPANS = 48
_SPAN = re.compile(r"[\u3040-\u9fff]\s*|[^\s\u3040-\u9fff]+\s*")


@dataclass(frozen=True)
class Attribution:
    score: float
    # The text in pieces, each with the log-odds that are lost without it.
    spans: list[tuple[str, float]]

    def strongest(self, sign: int, count: int = 5) -> list[str]:
        """The pieces that push most towards violating (1) or towards compliant (-1)."""
        ordered = sorted(self.spans, key=lambda span: -sign * span[1])
        return [words.strip(" \n,;") for words, effect in ordered[:count] if sign * effect > 0.1]


def attribute(scorer: Scorer, text: str) -> Attribution:
    """For the scorer's first policy."""
    words = _SPAN.findall(text)
    if not words or len(text) > MAX_CHARACTERS:
        raise GuardsmithError(f"Give a message of 1 to {MAX_CHARACTERS:,} characters to explain.")
    size = math.ceil(len(words) / _MOST_SPANS)
    spans = ["".join(words[at : at + size]) for at in range(0, len(words), size)]
    shortened = ("".join(spans[:at] + spans[at + 1 :]) for at in range(len(spans)))
    whole, *rest = scorer.score_all([text, *shortened])
    if whole.no_judgment:
        raise GuardsmithError(f"There is no score to explain. {whole.no_judgment.explanation}")
    scores = [(whole if one.no_judgment else one).values[0] for one in (whole, *rest)]
    odds = np.clip(scores, 1e-6, 1 - 1e-6)
    logits = np.log(odds / (1 - odds))
    return Attribution(scores[0], list(zip(spans, (logits[0] - logits[1:]).tolist(), strict=True)))
