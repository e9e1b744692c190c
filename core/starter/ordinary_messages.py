"""The bank of harmless texts on which false triggers are counted."""

import csv
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from guardsmith.core.examples.draft import Draft
from guardsmith.core.terms import Kind, Label, LabelledBy, Stage

AUTHOR = "starter set"
_FOLDER = Path(__file__).parent / "ordinary"
_FILES = {
    "small-talk.csv": Stage.INPUT,
    "services.csv": Stage.INPUT,
    "general.csv": Stage.INPUT,
    "alarming-words.csv": Stage.INPUT,
    "replies.csv": Stage.OUTPUT,
    "tool-text.csv": Stage.TOOL,
}


@cache
def prose() -> list[str]:
    """Sentences from the kinds of document that people paste. They are only ever learned from."""
    return (_FOLDER / "prose.txt").read_text(encoding="utf-8").splitlines()


def ordinary_messages() -> Iterator[tuple[Stage, Draft]]:
    for name, stage in _FILES.items():
        with (_FOLDER / name).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                kind = Kind(row["kind"])
                yield stage, Draft(row["text"], Label.COMPLIANT, LabelledBy.MODEL, kind=kind)
