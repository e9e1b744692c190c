"""The words that every step shares."""

from collections.abc import Collection
from enum import StrEnum
from typing import Any, NamedTuple

# Whoever runs a command, and the workbench's user until they give a name.
ADMINISTRATOR = "administrator"


class Stage(StrEnum):
    INPUT = "input"
    OUTPUT = "output"
    TOOL = "tool"

    @property
    def texts(self) -> str:
        return {"input": "user messages", "output": "chatbot replies", "tool": "tool text"}[self]


class Label(StrEnum):
    VIOLATING = "violating"
    COMPLIANT = "compliant"

    @property
    def opposite(self) -> "Label":
        return Label.COMPLIANT if self is Label.VIOLATING else Label.VIOLATING


class LabelledBy(StrEnum):
    PERSON = "person"
    MODEL = "model"
    UNKNOWN = "unknown"


class Origin(StrEnum):
    STARTER = "starter"
    GENERATED = "generated"
    IMPORTED = "imported"
    EDITED = "edited"


class Side(StrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"
    # Too like rows on two different sides to be used on either.
    NEITHER = "neither"


class Kind(StrEnum):
    """What sort of message a row is. A policy's own examples are near its boundary."""

    NEAR_BOUNDARY = "near_boundary"
    EVERYDAY = "everyday"
    SMALL_TALK = "small_talk"
    ALARMING_WORDS = "alarming_words"


class Role(StrEnum):
    """What an LLM is used for."""

    GENERATOR = "generator"
    JUDGE = "judge"


class Count(NamedTuple):
    """A share, with what it was counted on."""

    hits: int
    total: int

    @classmethod
    def of(cls, flags: Collection[Any]) -> "Count":
        return cls(sum(map(bool, flags)), len(flags))

    @property
    def share(self) -> float:
        return self.hits / self.total if self.total else 0.0

    def __str__(self) -> str:
        return f"{self.hits:,} of {self.total:,}"
