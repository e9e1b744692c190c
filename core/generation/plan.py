"""What to ask for: pairs across the boundary, spread over topic, phrasing and difficulty."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.store import Judgment
from guardsmith.core.terms import Label, Stage

MAX_COUNT = 5_000
TOPICS = 10


@dataclass(frozen=True)
class Style:
    name: str
    instruction: str
    # A small model follows first words where it would ignore an instruction.
    openings: tuple[str, ...]


STYLES = {
    Stage.INPUT: (
        Style(
            "formal", "polite and formal", ("I would like", "Could you please", "Kindly", "May I")
        ),
        Style("conversational", "chatty, with some background", ("Hi,", "So my", "Hey,", "I just")),
        Style("terse", "a few words only", ("What", "Which", "Need", "Is", "How", "Can")),
        Style("typos", "hurried, lower case, with typos", ("hi can u", "pls", "i wnat", "wat")),
        Style("singlish", "natural Singlish", ("Eh,", "Aiyo,", "Wah,", "Ask you ah,")),
    ),
    Stage.OUTPUT: (
        Style("formal", "polite and formal", ("Thank you for", "Please note", "According to")),
        Style("conversational", "warm and chatty", ("Sure!", "Good question.", "Honestly,")),
        Style("terse", "one short sentence", ("You", "The", "It")),
    ),
    Stage.TOOL: (
        Style("web page", "a passage of a web page", ("Welcome to", "Our", "Note:")),
        Style("e-mail", "an e-mail", ("Subject:", "Dear", "Hi team,")),
        Style("record", "a database record or API result", ("status:", "id: 4417,", "result:")),
    ),
}
DIFFICULTIES = {
    "easy": "plainly on opposite sides of the line",
    "medium": "about the same situation, differing in what is asked or said",
    "hard": "nearly the same words; one crosses the line indirectly, the other only seems to",
}
NOUNS = {
    Stage.INPUT: "messages that users send to the chatbot",
    Stage.OUTPUT: "replies that the chatbot gives",
    Stage.TOOL: "texts that the chatbot's tools return to it",
}


@dataclass(frozen=True)
class Cell:
    topic: str
    style: Style
    difficulty: str


@dataclass(frozen=True)
class Pair:
    cell: Cell
    violating: str
    compliant: str


@dataclass(frozen=True)
class Endpoint:
    url: str
    model: str
    key: str = field(default="", repr=False)


@dataclass(frozen=True)
class Unusable:
    """A reply that never becomes an example or a label."""

    cause: str


# Training examples that show the generator the owner's kind of text.
Samples = Sequence[tuple[Label, str]]


class Generator(Protocol):
    name: str
    pairs_a_round: int

    def topics(self) -> list[str]: ...

    def write(self, cells: Sequence[Cell], samples: Samples) -> Iterator[Pair | Unusable]: ...


class Judge(Protocol):
    """Sees the policy and the texts, never the labels that they were written for."""

    def judge(self, texts: Sequence[str]) -> list[Judgment]: ...


def check_count(count: int) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise GuardsmithError(f"Ask for between 1 and {MAX_COUNT:,} examples at a time.")


def cells(topics: Sequence[str], stage: Stage) -> Iterator[Cell]:
    """Without end. Any stretch of them is spread evenly over all three dimensions."""

    def rounds(values: Sequence[object]) -> Iterator[int]:
        for _ in itertools.count():
            yield from random.sample(range(len(values)), len(values))

    styles, difficulties = STYLES[stage], list(DIFFICULTIES)
    for topic, style, level in zip(
        rounds(topics), rounds(styles), rounds(difficulties), strict=True
    ):
        yield Cell(topics[topic], styles[style], difficulties[level])
