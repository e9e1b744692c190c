"""Commands for step 4."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from guardsmith.cli.terminal import open_workspace, opened, progress_bar, say, show
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.terms import Stage


def train(
    names: Annotated[
        list[str] | None, typer.Argument(help="Default: every policy that is new or out of date.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="For another random start.")] = 0,
) -> None:
    """Train an adapter for each stage of each policy."""
    from guardsmith.core.training.adapters import standings, to_train

    workspace = open_workspace()
    chosen = to_train(workspace, names or [])
    if ready := [one.guardrail for one in chosen if not one.obstacle]:
        from guardsmith.core.training.train import train as train_guardrails

        with progress_bar() as progress:
            train_guardrails(workspace, ready, progress, seed=seed)
    for one in standings(workspace):
        if one.guardrail in ready and one.adapter:
            show(f"{one.guardrail.name}: {one.adapter.report.summary()}")
    if obstacles := [one.obstacle for one in chosen if one.obstacle]:
        raise GuardsmithError("\n".join(obstacles))
    say("Next: guardsmith calibrate" if chosen else "Every policy is up to date.")


def score(
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel or JSON Lines with a text column.")],
    stage: Annotated[
        Stage | None, typer.Option(case_sensitive=False, help="Only the policies at this stage.")
    ] = None,
) -> None:
    """Print CSV with each policy's score for each row, from its newest adapter."""
    from guardsmith.core.training.scoring import score_file

    with opened(file) as source, progress_bar() as progress:
        unjudged = score_file(open_workspace(), source, file.name, sys.stdout, progress, stage)
    for cause, count in unjudged.items():
        say(f"No judgment on {count:,} rows, which score 1 and are blocked. {cause.explanation}")
