import sys
from pathlib import Path

import pytest

from guardsmith.core.generation.choice import use_endpoint
from guardsmith.core.generation.generate import generate
from guardsmith.core.model.hub import fetch
from guardsmith.core.progress import quiet
from guardsmith.core.terms import Label, Role
from tests.support.data import add, starter_rows, stored
from tests.support.models import GENERATOR, JUDGE
from tests.support.processes import answers, free_port, running, until


def generated(workspace, guardrail):
    return [one for one in stored(workspace, guardrail).values() if one.origin == "generated"]


def test_the_embedded_models_write_and_judge(workspace, guardrail):
    add(workspace, guardrail, starter_rows("financial-advice")[:12])
    generate(workspace, guardrail, 6, quiet)
    examples = generated(workspace, guardrail)
    assert len(examples) == 6
    assert {one.label for one in examples} == set(Label)
    assert {(one.source, one.judgment.judge) for one in examples} == {(GENERATOR, JUDGE)}
    assert all(one.judgment.label and one.judgment.reason for one in examples)


@pytest.fixture(scope="module")
def server():
    port, model = free_port(), str(fetch(GENERATOR).path)
    command = [Path(sys.executable).with_name("transformers"), "serve", model]
    with running(*command, "--host", "127.0.0.1", "--port", port, "--dtype", "float32"):
        until(lambda: answers(f"http://127.0.0.1:{port}/health"))
        yield f"http://127.0.0.1:{port}/v1", model


def test_a_real_server_can_be_the_judge(workspace, guardrail, endpoint, server, monkeypatch):
    """So small a model seldom keeps to the form, and then it must give no label."""
    monkeypatch.setattr("guardsmith.core.generation.client._MAX_TOKENS", 60)
    use_endpoint(workspace, [Role.GENERATOR], endpoint.url, "mock")
    use_endpoint(workspace, [Role.JUDGE], *server)
    generate(workspace, guardrail, 2, quiet)
    judgments = [one.judgment for one in generated(workspace, guardrail)]
    assert [one.judge for one in judgments] == [server[1]] * 2
    for one in judgments:
        assert one.label or one.reason.endswith(("cut short.", "not in the form asked for."))
