"""The one way in which a stored example changes: with a record of who changed it, and from what."""

from sqlalchemy.orm import Session

from guardsmith.db.tables import DecisionRow, ExampleRow


def record_decision(
    session: Session,
    row: ExampleRow,
    actor: str,
    action: str,
    label: str | None,
    labelled_by: str | None,
    labeller: str,
    rejected: bool = False,
    doubt: str | None = None,
) -> DecisionRow:
    after = {
        "label": label,
        "labelled_by": labelled_by,
        "labeller": labeller,
        "rejected": rejected,
        "doubt": doubt,
    }
    before = {field: getattr(row, field) for field in after}
    decision = DecisionRow(
        example_id=row.id, actor=actor, action=action, label=label, before=before
    )
    session.add(decision)
    for field, value in after.items():
        setattr(row, field, value)
    row.revision += 1
    return decision
