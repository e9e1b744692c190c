import pytest

from guardsmith import GuardsmithError
from guardsmith.core.review import decisions
from guardsmith.core.review.queue import Queue, waiting
from guardsmith.core.terms import LabelledBy, Side
from tests.support.data import add, distinct_rows, stored


@pytest.fixture
def example(workspace, guardrail):
    add(workspace, guardrail, distinct_rows(10, 10))
    return waiting(workspace, guardrail, Queue.RANDOM).examples[0]


def test_a_label_is_a_persons_only_once_a_person_gave_it(workspace, guardrail, example):
    assert example.label_source == "model-labelled"
    decisions.set_label(workspace.acting_as("reviewer-1"), example, example.label.opposite)
    after = stored(workspace, guardrail)[example.text]
    assert (after.label, after.label_source) == (example.label.opposite, "labelled by reviewer-1")
    (decision,) = decisions.recent_decisions(workspace, guardrail)
    assert (decision.actor, decision.action) == ("reviewer-1", "flip")
    assert after not in waiting(workspace, guardrail, Queue.RANDOM, limit=99).examples


def test_a_second_reviewer_cannot_overwrite_the_first(workspace, guardrail, example):
    decisions.set_label(workspace.acting_as("reviewer-1"), example, example.label)
    with pytest.raises(GuardsmithError, match="reviewer-1 has just decided"):
        decisions.reject(workspace.acting_as("reviewer-2"), example)
    assert example.text in stored(workspace, guardrail)


def test_an_edit_stays_on_its_side_and_can_be_undone(workspace, guardrail, example):
    decisions.edit(workspace, guardrail, example, "Quite other words", example.label)
    after = stored(workspace, guardrail)
    assert example.text not in after
    assert after["Quite other words"].side is example.side
    decisions.undo(workspace, example)
    after = stored(workspace, guardrail)
    assert "Quite other words" not in after
    assert after[example.text].labelled_by is LabelledBy.MODEL


def test_a_refused_edit_keeps_the_example(workspace, guardrail, example):
    twin = next(text for text in stored(workspace, guardrail) if text != example.text)
    for text in (twin, "  "):
        with pytest.raises(GuardsmithError, match="reject"):
            decisions.edit(workspace, guardrail, example, text, example.label)
    assert stored(workspace, guardrail)[example.text] == example


def test_a_rejected_example_does_not_come_back_with_an_import(workspace, guardrail, example):
    decisions.reject(workspace, example)
    add(workspace, guardrail, distinct_rows(10, 10))
    assert example.text not in stored(workspace, guardrail)


def test_the_model_ordered_queue_holds_only_training_rows(workspace, guardrail, example):
    queued = waiting(workspace, guardrail, Queue.DOUBTFUL, limit=99).examples
    assert {one.side for one in queued} == {Side.TRAIN}
