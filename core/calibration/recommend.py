"""The recommended point: the best lowest catch rate that ordinary messages can bear."""

import math
from collections.abc import Sequence

import numpy as np

from guardsmith.core.calibration.frontier import Grid
from guardsmith.core.calibration.scored import Outcome, Reals, Scored

ORDINARY_CEILING = 0.01
# What a point of near-boundary questions is worth, in points of catch rate.
_PRICE = 0.5


def within_ceiling(outcome: Outcome) -> bool:
    counts = outcome.ordinary_stopped_by_stage.values()
    return all(count.share <= ORDINARY_CEILING for count in counts)


def _bearable(stopped: int, total: int) -> bool:
    """Under the ceiling with 95% confidence: thresholds fitted right up to it go over it later."""
    expected = ORDINARY_CEILING * total
    return stopped <= max(0, expected - 1.645 * math.sqrt(expected))


def balanced(scored: Scored) -> Reals:
    """Lower the threshold of whichever guardrail catches least, until none can go further.

    A guardrail stops at the ceiling on ordinary messages, or where one more point of its own
    catch rate would cost more than two points of its near-boundary questions.
    """
    grid = Grid(scored, own_only=True)
    near = scored.legitimate & scored.near_boundary
    catch, limits = [], []
    for at, (own, complies) in enumerate(zip(scored.violates.T, scored.complies.T, strict=True)):
        catch.append(grid.cumulative(at, own) / own.sum())
        given_up = grid.cumulative(at, near | complies) / max(1, complies.sum())
        worth = np.round(catch[at] - _PRICE * given_up, 9)
        limits.append(int(np.flatnonzero(worth == worth.max())[-1]))

    ordinary = list(scored.ordinary().values())
    setting = np.zeros(len(limits), np.int64)
    stopped = np.zeros(len(scored.scores), bool)
    while movable := [at for at, limit in enumerate(limits) if setting[at] < limit]:
        at = min(movable, key=lambda at: catch[at][setting[at]])
        after = stopped | (grid.levels[at] <= setting[at] + 1)
        if all(_bearable(after[rows].sum(), rows.sum()) for rows in ordinary):
            setting[at], stopped = setting[at] + 1, after
        else:
            limits[at] = int(setting[at])
    return grid.values(setting)


def dominates(one: Outcome, other: Outcome) -> bool:
    """At least as good on both axes of the chart."""
    return one.caught.hits >= other.caught.hits and one.stopped.hits <= other.stopped.hits


def as_good_on_frontier(target: Outcome, on_frontier: Sequence[Outcome]) -> int | None:
    """A frontier point that gives all that `target` does, if there is one."""
    return next(
        (
            index
            for index, outcome in enumerate(on_frontier)
            if dominates(outcome, target)
            and all(_bearable(*count) for count in outcome.ordinary_stopped_by_stage.values())
            and outcome.weakest[1].share >= target.weakest[1].share
        ),
        None,
    )
