"""Asking for background work. What can be refused at once is refused here, not in the worker."""

from collections.abc import Sequence

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.generation.plan import check_count
from guardsmith.core.jobs.store import Job, JobKind, submit
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.training.adapters import standings, trained
from guardsmith.core.training.encoders import check_switch, with_current
from guardsmith.core.workspace import Workspace


def _address(guardrail: Guardrail) -> str:
    """Still names the same guardrail if the policy's stages are edited before the job runs."""
    return f"{guardrail.policy.name}:{guardrail.stage}"


def request_starter(workspace: Workspace) -> Job:
    return submit(workspace, JobKind.STARTER, "Setting up the starter policies")


def request_generation(
    workspace: Workspace, guardrail: Guardrail, count: int, topics: Sequence[str] = ()
) -> Job:
    check_count(count)
    title = f"Writing {count:,} examples for {guardrail.name}"
    return submit(
        workspace, JobKind.GENERATE, title, name=_address(guardrail), count=count, topics=[*topics]
    )


def request_training(workspace: Workspace, guardrails: Sequence[Guardrail]) -> Job:
    for one in standings(workspace):
        if one.guardrail in guardrails and one.obstacle:
            raise GuardsmithError(one.obstacle)
    title = (
        f"Training {guardrails[0].name if len(guardrails) == 1 else f'{len(guardrails)} policies'}"
    )
    return submit(workspace, JobKind.TRAIN, title, names=[_address(one) for one in guardrails])


def request_comparison(workspace: Workspace, names: Sequence[str]) -> Job:
    names = with_current(workspace, names)
    return submit(workspace, JobKind.COMPARE, f"Comparing {len(names)} encoders", names=names)


def request_switch(workspace: Workspace, name: str) -> Job:
    name = check_switch(workspace, name)
    return submit(workspace, JobKind.SWITCH, f"Switching to {name}", name=name)


def request_calibration(workspace: Workspace) -> Job:
    trained(standings(workspace))
    return submit(workspace, JobKind.CALIBRATE, "Calibrating the thresholds")
