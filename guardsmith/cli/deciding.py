"""Commands for steps 5 and 6, and the overview."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from guardsmith.cli.terminal import AsJson, open_workspace, progress_bar, say, show
from guardsmith.core.terms import Label, Stage

PointId = Annotated[int, typer.Argument(metavar="ID", help="A point that `calibrate` listed.")]


def status() -> None:
    """Show where each policy stands, and the next step."""
    from guardsmith.core.overview import overview

    state = overview(open_workspace())
    for one in state.standings:
        counts = ", ".join(f"{one.tally.count(label):,} {label}" for label in Label)
        show(
            f"{one.guardrail.name}: {counts}; {state.training_state(one)}; {state.live_state(one)}"
        )
    if state.live:
        show(f"Live: {state.live.signoff.summary()}")
    if state.live_outdated:
        show(f"What is live is out of date: {state.live_outdated}.")
    show(f"Next: {state.next_step.advice}")


def calibrate(as_json: AsJson = False) -> None:
    """List the trade-offs between catching violations and passing legitimate messages."""
    from guardsmith.core.calibration.calibrate import calibrate as calibrate_all

    with progress_bar() as progress:
        calibration = calibrate_all(open_workspace(), progress)
    if as_json:
        points = [
            {
                "id": one.id,
                "thresholds": one.thresholds,
                "caught": one.outcome.caught.share,
                "passed": one.outcome.passed,
                "recommended": one.recommended,
                "counts": one.outcome.model_dump(mode="json"),
            }
            for one in calibration.points
        ]
        print(json.dumps(points, indent=2))
    else:
        for one in calibration.points:
            show(f"{one.id:>5}  {one.outcome.summary()}{'  <- recommended' * one.recommended}")
    if calibration.left_out:
        say(calibration.left_out)
    say(f"Next: guardsmith signoff {calibration.recommended.id} --reason TEXT")


def point(point_id: PointId) -> None:
    """Show a point's thresholds, and the messages that it misses and wrongly stops."""
    from guardsmith.core.calibration.store import find_point, mistakes

    workspace = open_workspace()
    calibration, chosen = find_point(workspace, point_id)
    show(chosen.outcome.summary())
    for name, threshold in chosen.thresholds.items():
        show(
            f"{name}: threshold {threshold:.3f}, catches {chosen.outcome.caught_by_guardrail[name]}"
        )
    titles = ("Missed", "Wrongly stopped")
    for title, wrong in zip(titles, mistakes(workspace, calibration, chosen), strict=True):
        show(f"\n{title}:" if wrong else f"\n{title}: none")
        for one in wrong:
            show(f"  {one.guardrail} {one.score:.3f}  {' '.join(one.text.split())}")


def signoff(
    point_id: PointId, reason: Annotated[str, typer.Option(help="Why this trade-off.")]
) -> None:
    """Approve a point and make it live. The reason covers the exceptions that it lists."""
    from guardsmith.core.signoff.approve import sign_off

    signed = sign_off(open_workspace(), point_id, reason)
    show(f"Live: {signed.summary()}")
    for exception in signed.exceptions:
        show(f"Exception: {exception}")


def export(directory: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the live configuration as a self-contained bundle, for `Guard.load`."""
    from guardsmith.core.signoff.live import require_live

    workspace = open_workspace()
    live = require_live(workspace)
    live.export(workspace, directory)
    show(f"Wrote configuration {live.short_id} to {directory}.")


def check(
    text: str,
    stage: Annotated[Stage, typer.Option(case_sensitive=False)] = Stage.INPUT,
    as_json: AsJson = False,
) -> None:
    """Check a text against the live configuration."""
    from guardsmith.core.signoff.live import require_live

    workspace = open_workspace()
    guard = require_live(workspace).guard(workspace)
    verdict = guard.check(text, stage)
    if as_json:
        print(json.dumps(asdict(verdict), indent=2))
    else:
        show(f"{verdict.action}: {verdict.explanation}")
        for name, threshold in () if verdict.no_judgment else guard.thresholds(stage).items():
            show(f"  {name}: {verdict.scores[name]:.3f} (triggers from {threshold:.3f})")
