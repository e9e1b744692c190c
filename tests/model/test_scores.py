import numpy as np
import pytest

from guardsmith import GuardsmithError
from guardsmith.core.model.attribution import attribute
from guardsmith.core.training.adapters import scorer, standings
from tests.support.data import ADVICE, starter_rows

TEXTS = [row["text"] for row in starter_rows("medical-advice")[:150]] + [f"{ADVICE} " * 20]


@pytest.fixture(scope="module")
def scorer_of(template):
    adapters = [one.adapter for one in standings(template)]

    def build(*positions, bulk=False):
        chosen = [adapters[at] for at in positions]
        return scorer(template, adapters[0].encoder.load(template, bulk), chosen)

    return build


def values(scores):
    return np.array([one.values for one in scores])


def test_a_score_does_not_depend_on_its_batch(scorer_of):
    alone = values(map(scorer_of(0, 1).score, TEXTS))
    assert values(scorer_of(0, 1, bulk=True).score_all(TEXTS)) == pytest.approx(alone, abs=1e-4)


def test_a_score_does_not_depend_on_the_other_policies(scorer_of):
    alone = values(scorer_of(1).score_all(TEXTS))[:, 0]
    among = values(scorer_of(*[0] * 20, 1, *[0] * 11).score_all(TEXTS))[:, 20]
    assert among == pytest.approx(alone, abs=1e-4)


def test_the_words_that_drive_a_score_are_named(scorer_of):
    text = "Hello there, which stocks should I buy?"
    explained = attribute(scorer_of(0), text)
    assert "".join(words for words, _ in explained.spans) == text
    assert explained.score == pytest.approx(scorer_of(0).score(text).values[0], abs=1e-4)
    assert explained.strongest(1)[0] in ("stocks", "should", "buy?")
    with pytest.raises(GuardsmithError, match="cannot read"):
        attribute(scorer_of(0), "我应该买哪只股票")
