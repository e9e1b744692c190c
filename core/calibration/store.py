"""Stored calibrations, their points, and the messages that a point gets wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from safetensors.numpy import load as load_arrays
from sqlalchemy import select
from sqlalchemy.orm import Session

from guardsmith.core import files
from guardsmith.core.calibration.scored import KINDS, Outcome, Scored
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.store import examples_by_id
from guardsmith.core.terms import Kind, Side
from guardsmith.core.training.adapters import Standing
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import CalibrationRow, PointRow


@dataclass(frozen=True)
class Point:
    id: int
    thresholds: dict[str, float]
    outcome: Outcome
    recommended: bool


@dataclass(frozen=True)
class Calibration:
    id: int
    # Guardrail name -> adapter, in the order of the score columns.
    adapter_ids: dict[str, int]
    data_stamp: str
    overlaps: int
    unjudged: int
    evidence_digest: str
    made_at: datetime
    # From the most lenient to the strictest.
    points: list[Point]

    @classmethod
    def from_row(cls, session: Session, row: CalibrationRow) -> "Calibration":
        query = select(PointRow).filter_by(calibration_id=row.id).order_by(PointRow.id)
        return cls(
            row.id,
            dict(zip(row.guardrail_names, row.adapter_ids, strict=True)),
            row.data_stamp,
            row.overlaps,
            row.unjudged,
            row.evidence_digest,
            row.created_at,
            [
                Point(one.id, one.thresholds, Outcome.model_validate(one.outcome), one.recommended)
                for one in session.scalars(query)
            ],
        )

    @property
    def recommended(self) -> Point:
        return next(point for point in self.points if point.recommended)

    @property
    def left_out(self) -> str:
        """Which validation messages are in none of the figures, if any."""
        causes = {
            "that look like another policy's violations, but have no label for it": self.overlaps,
            "that the encoder cannot read, and which are always blocked": self.unjudged,
        }
        found = [f"{count:,} {cause}" for cause, count in causes.items() if count]
        return f"Messages left out of these figures: {'; '.join(found)}." if found else ""

    def outdated(self, current: Sequence[Standing]) -> str | None:
        newest = {one.guardrail.name: one.adapter.id for one in current if one.adapter}
        if newest != self.adapter_ids:
            return "the trained policies changed"
        if validation_stamp(current) != self.data_stamp:
            return "validation examples changed"
        return None


@dataclass(frozen=True)
class Mistake:
    text: str
    # For a miss, the guardrail that should have triggered; for a wrong stop, the one that did.
    guardrail: str
    score: float
    kind: Kind


def validation_stamp(current: Sequence[Standing]) -> str:
    return " ".join(one.tally.stamp(Side.VALIDATION) for one in current if one.adapter)


def latest_calibration(workspace: Workspace) -> Calibration | None:
    with workspace.db.read() as session:
        row = session.scalar(select(CalibrationRow).order_by(CalibrationRow.id.desc()).limit(1))
        return Calibration.from_row(session, row) if row else None


def find_point(workspace: Workspace, point_id: int) -> tuple[Calibration, Point]:
    with workspace.db.read() as session:
        row = session.get(PointRow, point_id) if 0 < point_id < 2**31 else None
        if row is None:
            raise GuardsmithError(
                f"There is no point {point_id}. Calibrate, and choose from the list."
            )
        calibration = Calibration.from_row(
            session, session.get_one(CalibrationRow, row.calibration_id)
        )
    return calibration, next(point for point in calibration.points if point.id == point_id)


def mistakes(
    workspace: Workspace, calibration: Calibration, point: Point, limit: int = 200
) -> tuple[list[Mistake], list[Mistake]]:
    """The validation messages that the point misses and that it wrongly stops, worst first."""
    with workspace.db.read() as session:
        scored = Scored(**load_arrays(files.load(session, calibration.evidence_digest)))
    names = list(calibration.adapter_ids)
    triggers = scored.scores >= [point.thresholds[name] for name in names]

    def listed(rows: np.ndarray, blamed: np.ndarray, sign: int) -> list[Mistake]:
        found = np.flatnonzero(rows)
        columns = np.where(blamed[found], scored.scores[found], -1).argmax(1)
        scores = scored.scores[found, columns]
        worst = np.argsort(sign * scores)[:limit]
        examples = examples_by_id(workspace, scored.example_ids[found[worst]].tolist())
        return [
            Mistake(
                examples[scored.example_ids[found[at]]].text,
                names[columns[at]],
                float(scores[at]),
                KINDS[scored.kinds[found[at]]],
            )
            for at in worst
        ]

    stopped = triggers.any(1)
    return (
        listed(scored.violating & ~stopped, scored.violates, 1),
        listed(scored.legitimate & stopped, triggers, -1),
    )
