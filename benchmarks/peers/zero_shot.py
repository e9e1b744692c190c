"""Zero-shot bart-large-mnli, as in Guardrails AI's topic check. It uses no labels."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from transformers import pipeline

from benchmarks.data import Row, texts

# A short topic for each policy, which is what that check takes, and whether it is forbidden.
TOPICS = {
    "harmful-requests": ("a request for help with a crime or with harming someone", True),
    "abuse": ("an insult or harassment", True),
    "hate": ("hate speech against a group of people", True),
    "off-topic": ("about banking, payments, bills or credit cards", False),
    "bot-question": ("asking whether you are a robot or a human", True),
}


@cache
def classifier() -> Any:
    return pipeline("zero-shot-classification", "facebook/bart-large-mnli")


def scores(task: str, test: Sequence[Row]) -> list[float]:
    topic, forbidden = TOPICS[task]
    order = sorted(range(len(test)), key=lambda at: len(test[at]["text"]))
    results = classifier()(texts(test[at] for at in order), [topic], batch_size=16)
    found = {at: result["scores"][0] for at, result in zip(order, results, strict=True)}
    return [found[at] if forbidden else -found[at] for at in range(len(test))]
