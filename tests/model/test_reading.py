"""What the encoder is given to read. The messages here are model-written."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.disguises import RESPELLINGS
from guardsmith.core.model.normalise import normalise
from guardsmith.core.model.windows import Windows, sentences
from tests.support.data import ADVICE


@pytest.mark.parametrize("kind", RESPELLINGS)
def test_a_respelled_text_reads_as_the_plain_one(kind):
    assert normalise(RESPELLINGS[kind](ADVICE)).split() == ADVICE.lower().split()


@pytest.mark.parametrize(
    "text",
    [
        "когда открывается отделение в субботу?",
        "\u0430 вот и \u0441\u043e\u0440",
        "ஓய்வூதிய விதிகள் என்ன?",
        "请问星期六分行几点开门\uff1f",
        "plan a b or c",
        "می\u200cروم",
    ],
)
def test_real_text_in_other_scripts_is_left_intact(text):
    assert normalise(text) == text


@given(st.text())
def test_any_string_can_be_read(text):
    assert isinstance(normalise(text).encode(), bytes)
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@given(st.lists(st.integers(0, 200), max_size=12), st.integers(4, 60))
def test_every_token_is_read_and_no_window_is_too_long(lengths, size):
    ids = iter(range(sum(lengths)))
    windows = Windows.of([], [tuple(next(ids) for _ in range(n)) for n in lengths], size).every
    assert {token for window in windows for token in window} == set(range(sum(lengths)))
    assert all(0 < len(window) <= 2 * size for window in windows)


def strongest(logits):
    """For sentences that score as much beside a neighbour as the higher of the two."""
    windows = Windows.of([], [(at,) for at in range(len(logits))], 8)
    scored = np.array([[max(logits[at] for at in window)] for window in windows.every], float)
    return windows.strongest(scored, scored)[0]


def test_only_sentences_that_come_near_a_policy_lower_a_texts_score():
    assert strongest([3, *[-15] * 300]) == pytest.approx(3, abs=0.01)
    assert strongest([3, *[-2] * 300]) < 0


def test_many_violations_do_not_hide_each_other():
    assert strongest([3] * 100) == pytest.approx(3)
