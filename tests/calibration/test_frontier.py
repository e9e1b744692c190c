import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from guardsmith.core.calibration import frontier as search
from guardsmith.core.calibration.frontier import Grid, frontier
from guardsmith.core.calibration.recommend import balanced, within_ceiling
from guardsmith.core.calibration.scored import Scored

SEEDS = st.integers(0, 10_000)


def made_up(seed, policies, own, ordinary, steps=None):
    """`own` rows of each label for each policy. Few `steps` between 0 and 1 make many ties."""
    random = np.random.default_rng(seed)
    owner = np.concatenate([np.repeat(np.arange(policies), 2 * own), np.full(ordinary, -1)])
    mine = owner[:, None] == np.arange(policies)
    violates = mine & (np.arange(len(owner)) % 2 == 0)[:, None]
    logits = random.normal(-3, 1.5, mine.shape) + 1.5 * mine + 3 * violates
    scores = 1 / (1 + np.exp(-logits))
    return Scored(
        example_ids=np.arange(len(owner)),
        scores=np.round(scores * steps) / steps if steps else scores,
        violates=violates,
        complies=mine & ~violates,
        legitimate=~violates.any(1),
        kinds=(owner < 0).astype(int),
        stages=np.zeros(len(owner), int),
    )


def counts(scored, thresholds):
    hit = (scored.scores >= thresholds).any(1)
    return int(hit[scored.legitimate].sum()), int(hit[scored.violating].sum())


def found(scored):
    grid = Grid(scored)
    return [counts(scored, grid.values(setting)) for setting in frontier(grid, scored)]


def brute_force(scored):
    options = [[*np.unique(column), np.inf] for column in scored.scores.T]
    reached = {counts(scored, choice) for choice in itertools.product(*options)}
    best = []
    for stopped, caught in sorted(reached, key=lambda pair: (pair[0], -pair[1])):
        if not best or caught > best[-1][1]:
            best.append((stopped, caught))
    return best


@given(SEEDS, st.integers(1, 3), st.sampled_from([2, 4, 10]))
def test_the_frontier_equals_brute_force_with_ties(seed, policies, steps):
    scored = made_up(seed, policies, own=5, ordinary=10, steps=steps)
    assert found(scored) == brute_force(scored)


def test_the_search_for_large_cases_comes_close_to_the_exact_frontier(monkeypatch):
    scored = made_up(1, policies=3, own=40, ordinary=200)
    exact = found(scored)
    monkeypatch.setattr(search, "EXHAUSTIVE_UP_TO", 0)
    searched = found(scored)
    for stopped, caught in exact:
        assert max(hits for stops, hits in searched if stops <= stopped) >= caught - 1


@given(SEEDS, st.integers(1, 4))
def test_the_recommendation_keeps_to_the_ceiling_and_sacrifices_no_policy(seed, policies):
    scored = made_up(seed, policies, own=30, ordinary=1_300)
    outcome = scored.outcome(list("abcd"[:policies]), balanced(scored))
    assert within_ceiling(outcome)
    assert outcome.weakest[1].share > 0.25


def test_a_threshold_lies_between_scores_and_on_none():
    scored = made_up(2, policies=2, own=30, ordinary=100)
    for thresholds, scores in zip(Grid(scored).thresholds, scored.scores.T, strict=True):
        assert not np.isin(thresholds, scores).any()
