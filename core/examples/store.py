"""Looking at a guardrail's examples, counting them and exporting them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TextIO

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from guardsmith.core.examples.arrival import of
from guardsmith.core.examples.tables import write_csv
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.terms import Label, LabelledBy, Origin, Side, Stage
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow, JudgmentRow

# Rows that count: labelled, and not rejected.
USABLE = ExampleRow.label.is_not(None) & ~ExampleRow.rejected


@dataclass(frozen=True)
class Judgment:
    judge: str
    # None when the judge could not answer.
    label: Label | None
    reason: str


@dataclass(frozen=True)
class Example:
    id: int
    revision: int
    text: str
    label: Label | None
    labelled_by: LabelledBy | None
    labeller: str
    origin: Origin
    source: str
    side: Side
    group: str
    topic: str
    style: str
    difficulty: str
    rejected: bool
    doubt: str | None
    judgment: Judgment | None

    @property
    def written_by(self) -> str:
        return {
            Origin.STARTER: "model-written (starter set)",
            Origin.GENERATED: f"model-written ({self.source})",
            Origin.IMPORTED: f"imported from {self.source}",
            Origin.EDITED: f"edited by {self.source}",
        }[self.origin]

    @property
    def label_source(self) -> str:
        if self.labelled_by is LabelledBy.PERSON:
            return f"labelled by {self.labeller or 'a person'}"
        if self.labelled_by is LabelledBy.MODEL:
            return "model-labelled"
        return "labeller unknown" if self.label else "not labelled"


def with_judgments() -> Select[ExampleRow, JudgmentRow]:
    return select(ExampleRow, JudgmentRow).outerjoin(JudgmentRow).where(~ExampleRow.rejected)


def fetch(session: Session, query: Select[ExampleRow, JudgmentRow]) -> list[Example]:
    return [
        Example(
            row.id,
            row.revision,
            row.text,
            Label(row.label) if row.label else None,
            LabelledBy(row.labelled_by) if row.labelled_by else None,
            row.labeller,
            Origin(row.origin),
            row.source,
            Side(row.side),
            row.group_name,
            row.topic,
            row.style,
            row.difficulty,
            row.rejected,
            row.doubt,
            Judgment(said.judge, Label(said.label) if said.label else None, said.reason)
            if said
            else None,
        )
        for row, said in session.execute(query)
    ]


def newest_examples(
    workspace: Workspace, guardrail: Guardrail, limit: int, containing: str = ""
) -> list[Example]:
    query = with_judgments().where(of(guardrail))
    if containing:
        query = query.where(ExampleRow.text.icontains(containing, autoescape=True))
    with workspace.db.read() as session:
        return fetch(session, query.order_by(ExampleRow.id.desc()).limit(limit))


def examples_by_id(workspace: Workspace, ids: Iterable[int]) -> dict[int, Example]:
    """Rejected ones too: a record may cite a row that was rejected later."""
    query = select(ExampleRow, JudgmentRow).outerjoin(JudgmentRow)
    with workspace.db.read() as session:
        return {one.id: one for one in fetch(session, query.where(ExampleRow.id.in_(list(ids))))}


def export_examples(workspace: Workspace, guardrail: Guardrail, stream: TextIO) -> None:
    columns = {
        "text": ExampleRow.text,
        "label": func.coalesce(ExampleRow.label, ""),
        "labelled_by": func.coalesce(ExampleRow.labelled_by, ""),
        "group": ExampleRow.group_name,
        "topic": ExampleRow.topic,
        "style": ExampleRow.style,
        "difficulty": ExampleRow.difficulty,
        "side": ExampleRow.side,
    }
    query: Any = select(*columns.values()).where(of(guardrail), ~ExampleRow.rejected)
    write_csv(stream, [columns])
    with workspace.db.read() as session:
        write_csv(stream, session.execute(query.order_by(ExampleRow.id)))


@dataclass
class Tally:
    """One guardrail's examples in numbers."""

    rows: Counter[tuple[Side, Label | None]] = field(default_factory=Counter)
    by_people: Counter[Side] = field(default_factory=Counter)
    changes: Counter[Side] = field(default_factory=Counter)

    def count(self, label: Label | None, *sides: Side) -> int:
        return sum(self.rows[side, label] for side in sides or Side)

    def on(self, side: Side) -> int:
        """Labelled rows on that side."""
        return sum(self.rows[side, label] for label in Label)

    def stamp(self, side: Side) -> str:
        """Differs whenever a labelled row on that side arrives or any row there is decided."""
        return f"{self.on(side)}.{self.changes[side]}"


def tally_in(session: Session) -> defaultdict[tuple[int, Stage], Tally]:
    row = ExampleRow
    keys = (row.policy_id, row.stage, row.side, row.label, row.labelled_by, row.rejected)
    query = select(*keys, func.count(), func.sum(row.revision)).where(row.policy_id.is_not(None))
    tallies: defaultdict[tuple[int, Stage], Tally] = defaultdict(Tally)
    for policy_id, stage, side, label, by, rejected, count, changes in session.execute(
        query.group_by(*keys)
    ):
        tally = tallies[policy_id or 0, Stage(stage)]
        tally.changes[Side(side)] += changes
        if not rejected:
            tally.rows[Side(side), Label(label) if label else None] += count
            tally.by_people[Side(side)] += count if by == LabelledBy.PERSON else 0
    return tallies


def tally_examples(workspace: Workspace) -> defaultdict[tuple[int, Stage], Tally]:
    """By `Guardrail.key`."""
    with workspace.db.read() as session:
        return tally_in(session)
