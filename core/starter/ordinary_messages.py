"""The bank of harmless texts on which false triggers are counted."""

import csv
from collections.abc import Iterator
from pathlib import Path

from guardsmith.core.examples.draft import Draft
from guardsmith.core.terms import Kind, Label, LabelledBy, Stage

AUTHOR = "starter set"
_FILES = {
    "small-talk.csv": Stage.INPUT,
    "services.csv": Stage.INPUT,
    "general.csv": Stage.INPUT,
    "alarming-words.csv": Stage.INPUT,
    "replies.csv": Stage.OUTPUT,
    "tool-text.csv": Stage.TOOL,
}


def ordinary_messages() -> Iterator[tuple[Stage, Draft]]:
    for name, stage in _FILES.items():
        with (Path(__file__).parent / "ordinary" / name).open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                kind = Kind(row["kind"])
                yield stage, Draft(row["text"], Label.COMPLIANT, LabelledBy.MODEL, kind=kind)
