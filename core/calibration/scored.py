"""Validation messages with every guardrail's score, and what thresholds do to them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from guardsmith.core.terms import Count, Kind, Stage

Flags = NDArray[np.bool_]
Reals = NDArray[np.float64]

KINDS = list(Kind)
STAGES = list(Stage)
# A guardrail's score for a message at a stage where it does not run.
NOT_RUN = -np.inf


class Outcome(BaseModel):
    # Violating messages that trigger anything, and legitimate ones that do.
    caught: Count
    stopped: Count
    # Each guardrail's own violating messages that it triggers on itself.
    caught_by_guardrail: dict[str, Count]
    stopped_by_kind: dict[Kind, Count]
    ordinary_stopped_by_stage: dict[Stage, Count]

    def summary(self) -> str:
        return (
            f"Catches {self.caught} violating messages; "
            f"wrongly stops {self.stopped} legitimate ones."
        )

    @property
    def passed(self) -> float:
        return 1 - self.stopped.share

    @property
    def ordinary_stopped(self) -> Count:
        counts = self.ordinary_stopped_by_stage.values()
        return Count(sum(one.hits for one in counts), sum(one.total for one in counts))

    @property
    def weakest(self) -> tuple[str, Count]:
        return min(self.caught_by_guardrail.items(), key=lambda item: item[1].share)


@dataclass(frozen=True)
class Scored:
    """A row a message, and a column a guardrail."""

    example_ids: NDArray[np.int64]
    scores: Reals
    # What the message is labelled for that guardrail, if it is one of its examples.
    violates: Flags
    complies: Flags
    # Labelled or presumed compliant for every guardrail.
    legitimate: Flags
    # Positions in KINDS and STAGES.
    kinds: NDArray[np.int64]
    stages: NDArray[np.int64]

    @property
    def violating(self) -> Flags:
        return np.asarray(self.violates.any(1))

    @property
    def near_boundary(self) -> Flags:
        return np.asarray(self.kinds == KINDS.index(Kind.NEAR_BOUNDARY))

    def ordinary(self) -> dict[Stage, Flags]:
        rows = self.legitimate & ~self.near_boundary
        return {
            STAGES[stage]: rows & (self.stages == stage) for stage in np.unique(self.stages[rows])
        }

    def outcome(self, names: list[str], thresholds: Reals) -> Outcome:
        triggers = self.scores >= thresholds
        any_ = np.asarray(triggers.any(1))

        def count(rows: Flags, flags: Flags = any_) -> Count:
            return Count(int(flags[rows].sum()), int(rows.sum()))

        kinds = {kind: self.legitimate & (self.kinds == at) for at, kind in enumerate(KINDS)}
        return Outcome(
            caught=count(self.violating),
            stopped=count(self.legitimate),
            caught_by_guardrail={
                name: count(self.violates[:, at], triggers[:, at]) for at, name in enumerate(names)
            },
            stopped_by_kind={kind: count(rows) for kind, rows in kinds.items() if rows.any()},
            ordinary_stopped_by_stage={key: count(rows) for key, rows in self.ordinary().items()},
        )
