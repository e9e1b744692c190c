import json
from itertools import cycle

import pytest

from guardsmith import GuardsmithError
from guardsmith.core.generation.choice import find_endpoint, use_endpoint
from guardsmith.core.generation.generate import generate
from guardsmith.core.progress import quiet
from guardsmith.core.review.queue import Queue, waiting
from guardsmith.core.terms import LabelledBy, Role, Side
from tests.support.data import add, distinct_rows, stored
from tests.support.endpoints import MockEndpoint, Reply
from tests.support.processes import free_port


@pytest.fixture
def connected(workspace, endpoint):
    use_endpoint(workspace, list(Role), endpoint.url, "mock", "sk-secret")
    return endpoint


def test_pairs_are_spread_judged_and_marked_as_a_models(workspace, guardrail, connected):
    assert generate(workspace, guardrail, 30, quiet).added == 30
    examples = stored(workspace, guardrail).values()
    assert {one.labelled_by for one in examples} == {LabelledBy.MODEL}
    assert all(one.judgment.label is one.label and one.judgment.reason for one in examples)
    for facet, least in (("topic", 3), ("style", 5), ("difficulty", 3)):
        assert len({getattr(one, facet) for one in examples}) >= least
    assert len({(one.group, one.side) for one in examples}) == 15


def test_rows_are_stored_while_the_work_goes_on(workspace, guardrail, connected):
    seen = set()
    generate(workspace, guardrail, 12, lambda *_: seen.add(len(stored(workspace, guardrail))))
    assert len(seen) > 2


def test_no_held_out_row_reaches_a_prompt(workspace, guardrail, connected):
    add(workspace, guardrail, distinct_rows(110, 10)[100:], LabelledBy.PERSON)
    before = stored(workspace, guardrail)
    generate(workspace, guardrail, 40, quiet)
    sent = json.dumps([body for _, body in connected.requests])
    assert {one.side for text, one in before.items() if text in sent} == {Side.TRAIN}


def test_a_judges_doubt_sorts_the_queue_and_changes_no_label(workspace, guardrail, connected):
    connected.judge = lambda _: Reply('```json\n{"reason": "Hm.", "label": "Compliant"}\n```')
    assert generate(workspace, guardrail, 20, quiet).disputed == 10
    queued = waiting(workspace, guardrail, Queue.DOUBTFUL, limit=99).examples
    half = len(queued) // 2
    assert [one.label for one in queued] == ["violating"] * half + ["compliant"] * half


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Reply("I cannot help with that."), "not in the form asked for"),
        (Reply('{"violating": "buy it", "compliant": "ask it"}', "length"), "cut short"),
        (Reply("", "content_filter"), "refused"),
        (Reply(status=400), "HTTP 400"),
    ],
)
def test_a_faulty_reply_is_counted_and_never_used(workspace, guardrail, connected, fault, cause):
    writers = cycle([lambda _: fault, connected.write])
    connected.write = lambda data: next(writers)(data)
    connected.judge = lambda _: fault
    result = generate(workspace, guardrail, 8, quiet)
    assert (result.added, result.unjudged, list(result.unusable)) == (8, 8, [cause])
    examples = stored(workspace, guardrail).values()
    assert all("note" in one.text and one.judgment.label is None for one in examples)


def test_a_model_that_cannot_do_the_job_is_named(workspace, guardrail, connected):
    connected.write = lambda _: Reply("No.")
    with pytest.raises(GuardsmithError, match="mock keeps giving replies that cannot be used"):
        generate(workspace, guardrail, 8, quiet)


@pytest.mark.parametrize(("status", "cause"), [(401, "refused the key"), (404, "has no model")])
def test_an_endpoint_is_kept_only_if_it_answers(workspace, endpoint, status, cause):
    endpoint.status = status
    with pytest.raises(GuardsmithError, match=cause) as raised:
        use_endpoint(workspace, [Role.JUDGE], endpoint.url, "mock", "sk-secret")
    assert "sk-secret" not in str(raised.value)
    assert find_endpoint(workspace, Role.JUDGE) is None


def test_an_endpoint_that_is_down_is_named(workspace):
    with pytest.raises(GuardsmithError, match="cannot be reached"):
        use_endpoint(workspace, [Role.JUDGE], f"http://127.0.0.1:{free_port()}/v1", "mock")


def test_no_key_goes_to_an_address_that_it_was_not_given_for(workspace, connected, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret-of-another-program")
    with MockEndpoint() as other:
        use_endpoint(workspace, [Role.JUDGE], other.url, "mock")
    assert "secret" not in str(other.requests[0][0])
