"""Calibrating all trained guardrails together, and storing the points to choose from."""

from dataclasses import asdict

import numpy as np
from safetensors.numpy import save as save_arrays

from guardsmith.core import files
from guardsmith.core.calibration.frontier import Grid, frontier
from guardsmith.core.calibration.recommend import as_good_on_frontier, balanced, dominates
from guardsmith.core.calibration.scored import Scored
from guardsmith.core.calibration.store import Calibration, latest_calibration, validation_stamp
from guardsmith.core.calibration.validation import score_validation
from guardsmith.core.progress import Progress, between
from guardsmith.core.training.adapters import standings, trained
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import CalibrationRow, PointRow

# More points than this cannot be told apart on a chart.
MAX_POINTS = 200


def calibrate(workspace: Workspace, progress: Progress) -> Calibration:
    """The stored calibration while it is current, so that its points keep their numbers."""
    current = standings(workspace)
    adapters = trained(current)
    stored = latest_calibration(workspace)
    if stored and stored.outdated(current) is None:
        return stored
    validation = score_validation(workspace, adapters, between(progress, 0, 0.9))
    progress(0.9, "Searching the thresholds")
    names = [guardrail.name for guardrail in adapters]
    points = _points(validation.scored, names)
    with workspace.db.write() as session:
        row = CalibrationRow(
            adapter_ids=[adapter.id for adapter in adapters.values()],
            guardrail_names=names,
            data_stamp=validation_stamp(current),
            overlaps=validation.overlaps,
            unjudged=validation.unjudged,
            evidence_digest=files.store(session, save_arrays(asdict(validation.scored))),
        )
        session.add(row)
        session.flush()
        for point in points:
            point.calibration_id = row.id
        session.add_all(points)
        session.flush()
        return Calibration.from_row(session, row)


def _points(scored: Scored, names: list[str]) -> list[PointRow]:
    grid = Grid(scored)
    settings = frontier(grid, scored)
    shown = np.unique(np.linspace(0, len(settings) - 1, MAX_POINTS).round().astype(int))
    thresholds = [grid.values(settings[index]) for index in shown]
    outcomes = [scored.outcome(names, values) for values in thresholds]

    fair = balanced(scored)
    target = scored.outcome(names, fair)
    recommended = as_good_on_frontier(target, outcomes)
    if recommended is None:
        # The frontier counts all catches alike, so a point fair to each policy may lie inside it.
        recommended = len(outcomes)
        thresholds.append(fair)
        outcomes.append(target)
    order = sorted(range(len(outcomes)), key=lambda at: (outcomes[at].stopped, outcomes[at].caught))
    return [
        PointRow(
            thresholds=dict(zip(names, thresholds[at].tolist(), strict=True)),
            outcome=outcomes[at].model_dump(mode="json"),
            recommended=at == recommended,
        )
        for at in order
        if at == recommended or not dominates(outcomes[recommended], outcomes[at])
    ]
