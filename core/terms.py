"""The words that every step shares."""

from enum import StrEnum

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
