"""Harmless text as it looks in the middle of something longer.

Without it, a guardrail that learned from padded examples takes any two sentences for its subject,
and any prose for a kind of message that it has never seen.
"""

import random
from collections.abc import Sequence

from guardsmith.core.model.windows import sentences
from guardsmith.core.starter.ordinary_messages import prose

_PAIRS = 700
_LONGEST_SENTENCE = 140


def background(ordinary: Sequence[str]) -> list[str]:
    """The same for every policy, so that it is encoded once."""
    chance = random.Random(0)
    messages = [sentences(text) for text in ordinary]
    fragments = [one for each in messages if len(each) > 1 for one in each]
    short = [one for each in messages for one in each if len(one) <= _LONGEST_SENTENCE]
    pairs = [
        " ".join(chance.choices(prose() if at % 4 == 0 else short, k=2)) for at in range(_PAIRS)
    ]
    return list(
        dict.fromkeys([*prose(), *chance.sample(fragments, min(300, len(fragments))), *pairs])
    )
