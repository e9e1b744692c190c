"""Sending examples back to review, whoever labelled them. The next decision settles the doubt."""

from collections.abc import Mapping

from sqlalchemy import bindparam, update

from guardsmith.core.terms import Side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow

MISTAKE = "The trained guardrail disagrees with this label."


def raise_doubts(workspace: Workspace, reasons: Mapping[int, str]) -> None:
    """By example id. No model has a say in which test rows are looked at."""
    query = update(ExampleRow).where(ExampleRow.id == bindparam("at"), ExampleRow.side != Side.TEST)
    if rows := [{"at": id_, "doubt": reason} for id_, reason in reasons.items()]:
        with workspace.db.write() as session:
            session.connection().execute(query, rows)
