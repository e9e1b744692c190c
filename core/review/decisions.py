"""A reviewer's decisions. Each names the revision that they saw, so none overwrites another."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.arrival import Source, add_examples, of
from guardsmith.core.examples.draft import Draft
from guardsmith.core.examples.labels import record_decision
from guardsmith.core.examples.store import Example
from guardsmith.core.model.spec import MAX_CHARACTERS
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.terms import Label, LabelledBy, Origin
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import DecisionRow, ExampleRow


@dataclass(frozen=True)
class Decision:
    at: datetime
    actor: str
    action: str
    label: str | None
    text: str


def _unchanged(session: Session, example_id: int, revision: int) -> ExampleRow:
    row = session.get_one(ExampleRow, example_id)
    if row.revision != revision:
        query = select(DecisionRow.actor).filter_by(example_id=row.id)
        actor = session.scalar(query.order_by(DecisionRow.id.desc()))
        raise GuardsmithError(f"{actor} has just decided that example, and their decision stands.")
    return row


def _reject(session: Session, row: ExampleRow, actor: str, action: str) -> None:
    record_decision(session, row, actor, action, row.label, row.labelled_by, row.labeller, True)


def set_label(workspace: Workspace, example: Example, label: Label) -> None:
    action = "label" if example.label is None else "confirm" if label is example.label else "flip"
    actor = workspace.actor
    with workspace.db.write() as session:
        row = _unchanged(session, example.id, example.revision)
        record_decision(session, row, actor, action, label, LabelledBy.PERSON, actor)


def reject(workspace: Workspace, example: Example) -> None:
    with workspace.db.write() as session:
        _reject(
            session, _unchanged(session, example.id, example.revision), workspace.actor, "reject"
        )


def edit(
    workspace: Workspace, guardrail: Guardrail, example: Example, text: str, label: Label
) -> None:
    """The new text is a new example on the same side; the old one is kept, rejected."""
    text = text.strip()
    if text == example.text:
        set_label(workspace, example, label)
        return
    if not text or len(text) > MAX_CHARACTERS:
        raise GuardsmithError(
            f"An example needs from 1 to {MAX_CHARACTERS:,} characters. To remove it, reject it."
        )
    draft = Draft(
        text,
        label,
        LabelledBy.PERSON,
        example.group,
        example.topic,
        example.style,
        example.difficulty,
        replaces=(example.id, example.side),
    )
    actor = workspace.actor
    with workspace.db.write() as session:
        _reject(session, _unchanged(session, example.id, example.revision), actor, "edit")
        twin = exists().where(of(guardrail), ExampleRow.text_key == draft.key, ~ExampleRow.rejected)
        if session.scalar(select(twin)):
            raise GuardsmithError(
                "Another example already says that. Reword it, or reject this one."
            )
        add_examples(session, guardrail, [draft], Source(Origin.EDITED, actor, actor))


def undo(workspace: Workspace, example: Example) -> None:
    """Take back the one decision made since `example` was read."""
    with workspace.db.write() as session:
        row = _unchanged(session, example.id, example.revision + 1)
        query = select(DecisionRow).filter_by(example_id=row.id).order_by(DecisionRow.id.desc())
        last = session.scalars(query.limit(1)).one()
        record_decision(session, row, workspace.actor, "undo", **last.before)
        for edited in session.scalars(
            select(ExampleRow).filter_by(replaces_id=row.id, rejected=False)
        ):
            _reject(session, edited, workspace.actor, "undo")


def recent_decisions(workspace: Workspace, guardrail: Guardrail, limit: int = 50) -> list[Decision]:
    query = select(DecisionRow, ExampleRow.text).join(ExampleRow).where(of(guardrail))
    with workspace.db.read() as session:
        return [
            Decision(row.created_at, row.actor, row.action, row.label, text)
            for row, text in session.execute(query.order_by(DecisionRow.id.desc()).limit(limit))
        ]
