"""Which example a reviewer sees next."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from sqlalchemy import case, func, select

from guardsmith.core.examples.arrival import of
from guardsmith.core.examples.store import Example, fetch, with_judgments
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.terms import LabelledBy, Side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow, JudgmentRow


class Queue(StrEnum):
    # What was sent back to review, then training rows with the judge's doubts first.
    DOUBTFUL = "doubtful"
    # Held-out rows in an order that no model had a say in, so that they stay a fair sample.
    RANDOM = "random"


@dataclass(frozen=True)
class Waiting:
    examples: list[Example]
    count: int


def waiting(
    workspace: Workspace,
    guardrail: Guardrail,
    queue: Queue,
    skipped: Collection[int] = (),
    limit: int = 1,
) -> Waiting:
    """The head of the queue of examples that no person has labelled."""
    sides = [Side.TRAIN] if queue is Queue.DOUBTFUL else [Side.VALIDATION, Side.TEST]
    due = ExampleRow.side.in_(sides) & ExampleRow.labelled_by.is_distinct_from(LabelledBy.PERSON)
    if queue is Queue.DOUBTFUL:
        due |= ExampleRow.doubt.is_not(None)
    open_rows = of(guardrail) & due & ~ExampleRow.rejected
    query = with_judgments().where(open_rows, ExampleRow.id.not_in(skipped))
    if queue is Queue.DOUBTFUL:
        query = query.order_by(
            case(
                (ExampleRow.doubt.is_not(None), -1),
                (JudgmentRow.label != ExampleRow.label, 0),
                (ExampleRow.label.is_(None), 1),
                (JudgmentRow.label.is_(None), 2),
                else_=3,
            )
        )
    with workspace.db.read() as session:
        # The key is a hash of the text, which makes a fixed random order.
        examples = fetch(session, query.order_by(ExampleRow.text_key).limit(limit))
        return Waiting(examples, session.scalar(select(func.count()).where(open_rows)) or 0)
