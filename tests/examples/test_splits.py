from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from guardsmith.core.examples.splits import EXAMPLE_SHARES, Arrival, assign_sides
from guardsmith.core.policies.store import save_policy
from guardsmith.core.policies.wording import Wording
from guardsmith.core.terms import Side
from tests.support.data import add, distinct_rows, stored, unlike

USABLE = st.sampled_from(list(EXAMPLE_SHARES))
GROUPS = st.sampled_from(["", "", "a", "b", "c", "d"])


@st.composite
def arrivals(draw):
    near = st.one_of(st.just(frozenset()), st.frozensets(USABLE, max_size=2))
    rows = draw(st.lists(st.builds(Arrival, st.booleans(), GROUPS, near), min_size=1, max_size=25))
    index = st.integers(0, len(rows) - 1)
    pairs = draw(st.lists(st.tuples(index, index), max_size=12))
    return rows, pairs, draw(st.dictionaries(GROUPS.filter(bool), USABLE, max_size=2))


@given(arrivals())
def test_tied_rows_never_end_on_different_usable_sides(case):
    rows, pairs, fixed = case
    sides = assign_sides(rows, pairs, fixed, {}, EXAMPLE_SHARES)
    by_group = defaultdict(set, {group: {side} for group, side in fixed.items()})
    for row, side in zip(rows, sides, strict=True):
        if side is not Side.NEITHER:
            assert row.near <= {side}
            by_group[row.group].add(side)
    assert all(len(found) == 1 for group, found in by_group.items() if group)
    assert all(len({sides[a], sides[b]} - {Side.NEITHER}) <= 1 for a, b in pairs)


@given(st.lists(st.integers(1, 40), min_size=1, max_size=12))
def test_the_shares_hold_however_the_rows_arrive(batches):
    counts = Counter()
    for size in batches:
        rows = [Arrival("x", "", frozenset())] * size
        counts.update(("x", side) for side in assign_sides(rows, [], {}, counts, EXAMPLE_SHARES))
    for side, share in EXAMPLE_SHARES.items():
        assert abs(counts["x", side] - share * sum(batches)) <= 1.5


def test_a_side_is_fixed_on_arrival_for_the_whole_workspace(workspace, guardrail):
    add(workspace, guardrail, distinct_rows(20, 20))
    first = {text: one.side for text, one in stored(workspace, guardrail).items()}
    other = save_policy(workspace, "other", Wording("Other things.")).guardrails[0]
    add(workspace, other, [{"text": f"{text}?! pls", "label": "1"} for text in first])
    add(workspace, guardrail, distinct_rows(60, 0)[40:])
    later, copies = stored(workspace, guardrail), stored(workspace, other)
    assert all(later[text].side == copies[f"{text}?! pls"].side == first[text] for text in first)
    assert set(first.values()) == set(EXAMPLE_SHARES)


def test_a_row_that_bridges_two_sides_is_used_in_neither(workspace, guardrail):
    add(workspace, guardrail, [row | {"group": row["text"]} for row in distinct_rows(20, 20)])
    by_side = {one.side: one for one in stored(workspace, guardrail).values()}
    bridge = f"{by_side[Side.TEST].text} too"
    rows = [
        {"text": bridge, "label": "1", "group": by_side[Side.TRAIN].group},
        {"text": unlike("new"), "label": "1", "group": by_side[Side.TEST].group},
    ]
    assert add(workspace, guardrail, rows).bridging == 1
    after = stored(workspace, guardrail)
    assert (after[bridge].side, after[unlike("new")].side) == (Side.NEITHER, Side.TEST)
