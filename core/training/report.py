"""What is kept with an adapter about how it was trained and how it did."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from guardsmith.core.terms import Count

UNCALIBRATED_THRESHOLD = 0.5


class TrainingReport(BaseModel):
    trained_on: int
    # Left out: the encoder cannot read them.
    unreadable: int
    # True when the policy forbids most ordinary messages, as "stay on topic" does.
    open_ended: bool
    training_losses: list[float]
    validation_aurocs: list[float]
    # A quick stand-in's validation AUROC when it learns from fewer of the rows.
    auroc_by_rows: dict[int, float]
    seconds: float
    # On its own validation rows, before calibration.
    caught: Count
    wrongly_stopped: Count
    auroc: float

    def summary(self) -> str:
        return (
            f"catches {self.caught} violating examples that it never saw, and wrongly stops "
            f"{self.wrongly_stopped} compliant ones, before calibration."
        )


@dataclass(frozen=True)
class Evidence:
    train_ids: NDArray[np.int64]
    train_violating: NDArray[np.bool_]
    validation_ids: NDArray[np.int64]
    validation_violating: NDArray[np.bool_]
    validation_scores: NDArray[np.float64]
