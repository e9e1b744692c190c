"""The Pareto frontier of violating messages caught against legitimate ones stopped.

Any guardrail's trigger intervenes, so what one threshold costs depends on all the others.
"""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from guardsmith.core.calibration.scored import Reals, Scored

# One index for each guardrail into its candidate thresholds; higher triggers more.
Setting = NDArray[np.int64]

# Up to this many combinations of all guardrails but one, every combination is tried.
EXHAUSTIVE_UP_TO = 5_000
# Rows times lines that the local search may scan. Counting work, not time, keeps it repeatable.
SEARCH_BUDGET = 60_000_000


def _between(low: Reals, high: Reals) -> Reals:
    """Halfway in log-odds, so that a threshold does not hug the score of one message."""
    odds = [np.clip(side, 1e-15, 1 - 1e-15) for side in (low, high)]
    root = np.sqrt(odds[0] / (1 - odds[0]) * odds[1] / (1 - odds[1]))
    return np.asarray(np.clip(root / (1 + root), np.nextafter(low, np.inf), high))


def candidates(violating: Reals, harmless: Reals) -> Reals:
    """The thresholds worth trying, highest first: one under each run of violating scores.

    The first stops nothing harmless, even if that means catching nothing.
    """
    violating, harmless = np.unique(violating), np.unique(harmless)
    below = np.searchsorted(harmless, violating)
    runs, first = np.unique(below, return_index=True)
    lowest = violating[first]
    floors = np.concatenate([violating[:1] / 2 - 1e-12, harmless])[runs]
    thresholds = _between(floors, lowest)
    if runs[-1] < len(harmless):
        top = harmless[-1:]
        thresholds = np.append(thresholds, np.maximum((top + 1) / 2, np.nextafter(top, np.inf)))
    return thresholds[::-1]


class Grid:
    """For each message and guardrail, the first candidate threshold at which it triggers."""

    def __init__(self, scored: Scored, own_only: bool = False) -> None:
        """With `own_only`, no threshold is lowered to catch another policy's violation."""
        self.thresholds = []
        for scores, own, complies in zip(
            scored.scores.T, scored.violates.T, scored.complies.T, strict=True
        ):
            runs = np.isfinite(scores)
            wanted = own if own_only else scored.violating & runs
            spared = (scored.legitimate | complies) & runs
            self.thresholds.append(candidates(scores[wanted], scores[spared]))
        self.sizes = [len(thresholds) for thresholds in self.thresholds]
        self.levels = np.array(
            [
                np.searchsorted(-thresholds, -scores)
                for thresholds, scores in zip(self.thresholds, scored.scores.T, strict=True)
            ],
            np.int32,
        )

    def values(self, setting: Setting) -> Reals:
        return np.array([one[at] for one, at in zip(self.thresholds, setting, strict=True)])

    def cumulative(self, guardrail: int, rows: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of the rows that guardrail triggers on, at each of its candidates."""
        size = self.sizes[guardrail]
        return np.bincount(self.levels[guardrail][rows], minlength=size + 1)[:size].cumsum()


class _Search:
    """Keeps, for each number of legitimate messages stopped, the setting that catches most."""

    def __init__(self, grid: Grid, scored: Scored) -> None:
        self.grid = grid
        self.violating, self.legitimate = scored.violating, scored.legitimate
        self.caught = np.full(int(self.legitimate.sum()) + 1, -1)
        self.settings = np.zeros((len(self.caught), len(grid.sizes)), np.int64)
        self.work = 0

    def triggers(self, setting: Setting) -> NDArray[np.int16]:
        return np.asarray((self.grid.levels <= setting[:, None]).sum(0, dtype=np.int16))

    def line(
        self, setting: Setting, triggers: NDArray[np.int16], guardrail: int
    ) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Try every threshold of one guardrail with the others held. Returns caught and stopped."""
        free = triggers == (self.grid.levels[guardrail] <= setting[guardrail])
        caught, stopped = (
            np.count_nonzero(rows & ~free) + self.grid.cumulative(guardrail, rows & free)
            for rows in (self.violating, self.legitimate)
        )
        best_for_its_cost = np.append(stopped[1:] > stopped[:-1], True)
        for_keeps = np.flatnonzero(best_for_its_cost & (caught > self.caught[stopped]))
        self.caught[stopped[for_keeps]] = caught[for_keeps]
        self.settings[stopped[for_keeps]] = setting
        # Of thresholds that do the same here, the highest is the safest on new messages.
        self.settings[stopped[for_keeps], guardrail] = np.searchsorted(caught, caught[for_keeps])
        self.work += len(free) + 5_000
        return caught, stopped

    def front(self) -> NDArray[np.int64]:
        before = np.maximum.accumulate(np.append(-1, self.caught[:-1]))
        return np.flatnonzero(self.caught > before)

    def try_all(self, along: int) -> None:
        ranges = [range(1 if at == along else size) for at, size in enumerate(self.grid.sizes)]
        for combination in itertools.product(*ranges):
            setting = np.array(combination)
            self.line(setting, self.triggers(setting), along)

    def sweep(self, setting: Setting, prices: Reals) -> None:
        """Climb to the best setting for each price of a wrong stop, starting from the last."""
        triggers = self.triggers(setting)
        for price in prices:
            moved = True
            while moved:
                moved = False
                for guardrail, levels in enumerate(self.grid.levels):
                    caught, stopped = self.line(setting, triggers, guardrail)
                    worth = caught - price * stopped
                    if worth[best := int(worth.argmax())] > worth[setting[guardrail]] + 1e-9:
                        triggers += (levels <= best).astype(np.int16) - (
                            levels <= setting[guardrail]
                        )
                        setting[guardrail], moved = best, True

    def explore(self) -> None:
        """Try the neighbours of the frontier's settings, then of those just behind it."""
        seen: set[bytes] = set()
        limit = self.work + SEARCH_BUDGET
        while True:
            reached = np.flatnonzero(self.caught >= 0)
            behind = np.maximum.accumulate(self.caught)[reached] - self.caught[reached]
            fresh = [
                (gap, setting)
                for gap, setting in zip(behind, self.settings[reached], strict=True)
                if setting.tobytes() not in seen
            ]
            if not fresh:
                return
            nearest = min(gap for gap, _ in fresh)
            for setting in (setting for gap, setting in fresh if gap == nearest):
                if self.work > limit:
                    return
                seen.add(setting.tobytes())
                triggers = self.triggers(setting)
                for guardrail in range(len(setting)):
                    self.line(setting, triggers, guardrail)
            self.work += 500 * len(reached)


def frontier(grid: Grid, scored: Scored) -> list[Setting]:
    """From the most lenient setting to the strictest. Exact for small cases."""
    search = _Search(grid, scored)
    if math.prod(grid.sizes) // max(grid.sizes) <= EXHAUSTIVE_UP_TO:
        search.try_all(along=int(np.argmax(grid.sizes)))
    else:
        prices = np.geomspace(1e3, 1e-4, 60)
        search.sweep(np.zeros(len(grid.sizes), np.int64), prices)
        search.sweep(np.array(grid.sizes) - 1, prices[::-1])
        search.explore()
    return list(search.settings[search.front()])
