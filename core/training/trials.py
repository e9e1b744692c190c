"""The newest trial of each encoder on this workspace's examples."""

from collections.abc import Sequence
from statistics import fmean

from pydantic import BaseModel
from sqlalchemy import select

from guardsmith.core.terms import Count, Side
from guardsmith.core.training.adapters import Standing
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import TrialRow


class Trial(BaseModel):
    encoder: str
    stamp: str
    # Why the encoder could not be tried. There are then no figures.
    problem: str | None = None
    aurocs: dict[str, float] = {}
    readable: Count = Count(0, 0)
    # For one message, through every policy.
    milliseconds: float = 0
    megabytes: float = 0

    @property
    def auroc(self) -> float:
        return fmean(self.aurocs.values()) if self.aurocs else 0

    def summary(self) -> str:
        return self.problem or (
            f"AUROC {self.auroc:.3f}, reads {self.readable} validation examples, "
            f"{self.milliseconds:.1f} ms a message, {self.megabytes:,.0f} MB"
        )


def trial_stamp(current: Sequence[Standing]) -> str:
    """Trials can be compared only if this is the same for them."""
    return " ".join(
        f"{one.guardrail.name}={one.tally.stamp(Side.TRAIN)}/{one.tally.stamp(Side.VALIDATION)}"
        for one in current
        if not one.obstacle
    )


def keep_trial(workspace: Workspace, trial: Trial) -> None:
    with workspace.db.write() as session:
        session.merge(TrialRow(encoder=trial.encoder, result=trial.model_dump()))


def trials(workspace: Workspace, current: Sequence[Standing]) -> list[Trial]:
    """Those made on the examples as they are now, most accurate first."""
    with workspace.db.read() as session:
        found = map(Trial.model_validate, session.scalars(select(TrialRow.result)).all())
    stamp = trial_stamp(current)
    return sorted((one for one in found if one.stamp == stamp), key=lambda one: -one.auroc)
