"""What the encoder is given to read. The messages here are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.disguises import RESPELLINGS
from guardsmith.core.model.normalise import normalise
from guardsmith.core.model.windows import overlapping_parts, sentences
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
def test_every_token_is_in_a_part_and_no_part_is_too_long(lengths, size):
    ids = iter(range(sum(lengths)))
    parts = overlapping_parts([[next(ids) for _ in range(length)] for length in lengths], size)
    assert {token for part in parts for token in part} == set(range(sum(lengths)))
    assert all(0 < len(part) <= size for part in parts)
