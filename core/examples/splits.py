"""Giving new rows their side of the split, once.

Rows that are near-duplicates or share a group never end on different usable sides.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from guardsmith.core.terms import Side

EXAMPLE_SHARES = {Side.TRAIN: 0.7, Side.VALIDATION: 0.15, Side.TEST: 0.15}
# Ordinary messages are mostly there to be counted: 1% needs about a thousand of them.
ORDINARY_SHARES = {Side.TRAIN: 0.34, Side.VALIDATION: 0.33, Side.TEST: 0.33}


@dataclass(frozen=True)
class Arrival:
    # Each stratum, such as a label, is divided by the shares on its own.
    stratum: Hashable
    group: str
    # The sides of the stored rows that it resembles.
    near: frozenset[Side]


class _Links:
    """Which new rows are tied to which."""

    def __init__(self, rows: Sequence[Arrival], pairs: Iterable[tuple[int, int]]) -> None:
        self.rows = rows
        self.alike: dict[int, list[int]] = defaultdict(list)
        for left, right in pairs:
            self.alike[left].append(right)
            self.alike[right].append(left)
        self._unvisited: dict[str, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            if row.group:
                self._unvisited[row.group].append(index)

    def onward(self, index: int) -> list[int]:
        """A row's ties. A group's members are given once, so large groups stay cheap."""
        return self.alike[index] + self._unvisited.pop(self.rows[index].group, [])

    def clusters(self, free: Iterable[int]) -> Iterator[list[int]]:
        left = dict.fromkeys(free)
        for start in list(left):
            cluster, queue = [], [start]
            while queue:
                if (index := queue.pop()) in left:
                    del left[index]
                    cluster.append(index)
                    queue += self.onward(index)
            if cluster:
                yield cluster


def assign_sides(
    rows: Sequence[Arrival],
    pairs: Iterable[tuple[int, int]],
    group_sides: Mapping[str, Side],
    stored: Mapping[tuple[Hashable, Side], int],
    shares: Mapping[Side, float],
) -> list[Side]:
    """`pairs` are near-duplicates among `rows`; `stored` counts the earlier rows."""
    links = _Links(rows, pairs)
    sides = _follow_stored_rows(links, dict(group_sides))
    counts = Counter(stored) + Counter((rows[index].stratum, side) for index, side in sides.items())
    totals = Counter(row.stratum for row in rows)
    for (stratum, _), count in stored.items():
        totals[stratum] += count

    def room(side: Side, sizes: Counter[Hashable]) -> float:
        filled = (
            size * (counts[stratum, side] + size / 2) / (shares[side] * totals[stratum])
            for stratum, size in sizes.items()
        )
        return -sum(filled)

    clusters = links.clusters(index for index in range(len(rows)) if index not in sides)
    for cluster in sorted(clusters, key=len, reverse=True):
        sizes = Counter(rows[index].stratum for index in cluster)
        _, side = max((room(side, sizes), side) for side in shares)
        sides |= dict.fromkeys(cluster, side)
        counts.update({(stratum, side): size for stratum, size in sizes.items()})
    return [sides[index] for index in range(len(rows))]


def _follow_stored_rows(links: _Links, group_sides: dict[str, Side]) -> dict[int, Side]:
    """Spread fixed sides along the ties. Where two of them meet, the row goes to neither."""
    sides: dict[int, Side] = {}
    queue = deque(i for i, row in enumerate(links.rows) if row.near or row.group in group_sides)
    while queue:
        if (index := queue.popleft()) in sides:
            continue
        row = links.rows[index]
        reached = {*row.near, *(sides[other] for other in links.alike[index] if other in sides)}
        if row.group in group_sides:
            reached.add(group_sides[row.group])
        reached.discard(Side.NEITHER)
        if len(reached) > 1:
            sides[index] = Side.NEITHER
            continue
        sides[index] = reached.pop()
        if row.group:
            group_sides[row.group] = sides[index]
        queue.extend(links.onward(index))
    return sides
