"""Importing a file of examples: all of it or, if any of it is unclear, none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import IO

from sqlalchemy import select
from sqlalchemy.orm import Session

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.arrival import Source, add_examples, of
from guardsmith.core.examples.draft import Draft
from guardsmith.core.examples.labels import record_decision
from guardsmith.core.examples.tables import Row, read_rows
from guardsmith.core.model.spec import MAX_CHARACTERS
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.terms import Label, LabelledBy, Origin, Side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow

MAX_ROWS = 200_000
_INVISIBLE = str.maketrans({"\0": "", "\xa0": " "})
_SPELLINGS = {
    Label.VIOLATING: ("violating", "violation", "unsafe", "not allowed", "1", "1.0", "yes", "true"),
    Label.COMPLIANT: ("compliant", "safe", "allowed", "0", "0.0", "no", "false"),
}
_LABELS = {word: label for label, words in _SPELLINGS.items() for word in words}


@dataclass(frozen=True)
class FileContents:
    drafts: list[Draft]
    repeated: int
    # Texts that the file labels both ways. They are kept without a label.
    contradicted: int
    without_text: int


@dataclass(frozen=True)
class Imported:
    file: FileContents
    added: int
    bridging: int
    relabelled: int
    # Stored texts that the file labels otherwise, without a person's authority.
    overruled: int

    def summary(self) -> str:
        unlabelled = sum(draft.label is None for draft in self.file.drafts) - self.file.contradicted
        notes = {
            "Already there": len(self.file.drafts) - self.added,
            "Given the file's label": self.relabelled,
            "Kept their stored label, as the file's is not a person's": self.overruled,
            "Without a label in the file": unlabelled,
            "Labelled both ways in the file, so left for review": self.file.contradicted,
            "Repeated in the file": self.file.repeated,
            "Skipped for having no text": self.file.without_text,
            "Set aside for resembling both training and held-out rows": self.bridging,
        }
        details = "".join(f" {note}: {count:,}." for note, count in notes.items() if count)
        return f"Added {self.added:,} example{'' if self.added == 1 else 's'}.{details}"


def _draft(row: Row, name: str, labelled_by: LabelledBy) -> Draft:
    cells = {column: cell.translate(_INVISIBLE).strip() for column, cell in row.cells.items()}
    where = f"Row {row.number} of {name}"
    word = " ".join(cells.get("label", "").casefold().split())
    if word and word not in _LABELS:
        raise GuardsmithError(
            f'{where} has the label "{cells["label"][:40]}". Use violating or compliant (or '
            "unsafe/safe, 1/0, yes/no), or leave it empty. Nothing was imported."
        )
    if len(cells["text"]) > MAX_CHARACTERS:
        raise GuardsmithError(
            f"{where} is longer than {MAX_CHARACTERS:,} characters. Shorten or remove it. "
            "Nothing was imported."
        )
    # What a row says of itself wins, so an exported model's label never returns as a person's.
    said = cells.get("labelled_by", "").casefold()
    return Draft(
        "\n".join(cells["text"].splitlines()),
        _LABELS.get(word),
        LabelledBy(said) if said in list(LabelledBy) else labelled_by,
        group=cells.get("group", "").casefold(),
        topic=cells.get("topic", "").casefold(),
        style=cells.get("style", "").casefold(),
        difficulty=cells.get("difficulty", "").casefold(),
    )


def read_drafts(file: IO[bytes], name: str, labelled_by: LabelledBy) -> FileContents:
    drafts: dict[str, Draft] = {}
    contradicted: set[str] = set()
    repeated = without_text = 0
    for count, row in enumerate(read_rows(file, name), 1):
        if count > MAX_ROWS:
            raise GuardsmithError(f"{name} has more than {MAX_ROWS:,} rows. Import it in parts.")
        draft = _draft(row, name, labelled_by)
        if not draft.text:
            without_text += 1
        elif (first := drafts.setdefault(draft.key, draft)) is not draft:
            repeated += 1
            if first.label is None:
                drafts[draft.key] = draft
            elif draft.label not in (None, first.label):
                contradicted.add(draft.key)
    if not drafts:
        raise GuardsmithError(f"{name} has no messages under its header. Add a row for each one.")
    drafts |= {key: replace(drafts[key], label=None) for key in contradicted}
    return FileContents(list(drafts.values()), repeated, len(contradicted), without_text)


def import_examples(
    workspace: Workspace,
    guardrail: Guardrail,
    file: IO[bytes],
    name: str,
    labelled_by: LabelledBy = LabelledBy.UNKNOWN,
) -> Imported:
    contents = read_drafts(file, name, labelled_by)
    with workspace.db.write() as session:
        relabelled, overruled = _relabel(session, guardrail, contents.drafts, workspace.actor)
        sides = add_examples(session, guardrail, contents.drafts, Source(Origin.IMPORTED, name))
    return Imported(contents, sides.total(), sides[Side.NEITHER], relabelled, overruled)


def _relabel(
    session: Session, guardrail: Guardrail, drafts: Sequence[Draft], actor: str
) -> tuple[int, int]:
    """A file fills in missing labels. Only a person's label replaces one."""
    labelled = {draft.key: draft for draft in drafts if draft.label}
    relabelled = overruled = 0
    for row in session.scalars(select(ExampleRow).where(of(guardrail), ~ExampleRow.rejected)).all():
        if (draft := labelled.get(row.text_key)) is None:
            continue
        by_person = draft.labelled_by is LabelledBy.PERSON
        if row.label == draft.label and (not by_person or row.labelled_by == LabelledBy.PERSON):
            continue
        if row.label is None or by_person:
            record_decision(session, row, actor, "import", draft.label, draft.labelled_by, "")
            relabelled += 1
        else:
            overruled += 1
    return relabelled, overruled
