"""The history of sign-offs. The newest is live, whatever has been edited since."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from sqlalchemy import select

from guardsmith.core import files
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.serving.bundle import write_bundle
from guardsmith.core.serving.guard import Guard
from guardsmith.core.serving.manifest import configuration_id
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import SignoffRow


@dataclass(frozen=True)
class Signoff:
    id: int
    point_id: int
    actor: str
    reason: str
    exceptions: list[str]
    at: datetime
    document: dict[str, Any]

    @classmethod
    def from_row(cls, row: SignoffRow) -> "Signoff":
        return cls(
            row.id,
            row.point_id,
            row.actor,
            row.reason,
            row.exceptions,
            row.created_at,
            row.manifest,
        )

    @property
    def configuration(self) -> str:
        return configuration_id(self.document)

    @property
    def short_id(self) -> str:
        return self.configuration[:12]

    def summary(self) -> str:
        return (
            f"configuration {self.short_id} (point {self.point_id}), signed off by {self.actor} "
            f"on {self.at:%Y-%m-%d at %H:%M} UTC."
        )

    def guard(self, workspace: Workspace) -> Guard:
        with workspace.db.read() as session:
            return Guard(
                self.document, lambda folder, name: files.load(session, folder.files[name])
            )

    def export(self, workspace: Workspace, directory: Path) -> None:
        with workspace.db.read() as session:
            write_bundle(directory, self.document, lambda digest: files.load(session, digest))


def signoffs(workspace: Workspace, limit: int | None = None) -> list[Signoff]:
    """Newest first."""
    query = select(SignoffRow).order_by(SignoffRow.id.desc()).limit(limit)
    with workspace.db.read() as session:
        return [Signoff.from_row(row) for row in session.scalars(query)]


def find_live(workspace: Workspace) -> Signoff | None:
    return next(iter(signoffs(workspace, 1)), None)


def require_live(workspace: Workspace) -> Signoff:
    if live := find_live(workspace):
        return live
    raise GuardsmithError("Nothing is live yet. Train, calibrate, and sign off a point first.")
