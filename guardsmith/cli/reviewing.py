"""The command for step 3."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from guardsmith.cli.terminal import AtStage, Name, open_workspace, say, show
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.terms import ADMINISTRATOR, Label

if TYPE_CHECKING:
    from guardsmith.core.examples.store import Example

_KEYS = "[y] confirm  [f] flip  [e] edit  [x] reject  [s] skip  [z] undo  [q] quit"
_KEYS_UNLABELLED = "[v] violating  [a] compliant  [x] reject  [s] skip  [z] undo  [q] quit"


def _key() -> str:
    return (
        typer.getchar() if sys.stdin.isatty() else (sys.stdin.readline().strip() or "q")
    ).lower()


def _present(example: "Example", left: int) -> None:
    show(f"\n{left:,} left. {example.written_by}:\n\n  {example.text}\n")
    show(f"{example.label or 'no label'} ({example.label_source})")
    if example.doubt:
        show(example.doubt)
    if said := example.judgment:
        show(f"Judge {said.judge}: {said.label or 'no judgment'}. {said.reason}")
    show(_KEYS if example.label else _KEYS_UNLABELLED)


def review(
    name: Name,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Check held-out examples, in random order.")
    ] = False,
    reviewer: Annotated[str, typer.Option(help="The name to record.")] = ADMINISTRATOR,
    stage: AtStage = None,
) -> None:
    """Confirm, flip, edit or reject examples, a key each."""
    from guardsmith.core.policies.store import find_guardrail
    from guardsmith.core.review import decisions
    from guardsmith.core.review.queue import Queue, waiting

    workspace = open_workspace().acting_as(reviewer)
    guardrail = find_guardrail(workspace, name, stage)
    queue = Queue.RANDOM if held_out else Queue.DOUBTFUL
    show(str(guardrail.policy.wording))
    skipped: set[int] = set()
    decided: list[Example] = []
    while (head := waiting(workspace, guardrail, queue, skipped)).examples:
        example = head.examples[0]
        _present(example, head.count)
        labels = {"v": Label.VIOLATING, "a": Label.COMPLIANT}
        if example.label:
            labels |= {"y": example.label, "f": example.label.opposite}
        key = _key()
        try:
            if key in labels:
                decisions.set_label(workspace, example, labels[key])
            elif key == "x":
                decisions.reject(workspace, example)
            elif key == "e" and example.label:
                decisions.edit(
                    workspace, guardrail, example, typer.prompt("New text"), example.label
                )
            elif key == "q":
                return
            else:
                if key == "s":
                    skipped.add(example.id)
                elif key == "z" and decided:
                    decisions.undo(workspace, decided.pop())
                continue
            decided.append(example)
        except GuardsmithError as error:
            say(str(error))
    show("\nNothing is waiting in this queue.")
