"""Commands for step 2."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from guardsmith.cli.terminal import (
    AtStage,
    Name,
    open_workspace,
    opened,
    progress_bar,
    show,
)
from guardsmith.core.terms import LabelledBy

app = typer.Typer(help="Import and export a policy's examples.", no_args_is_help=True)


@app.command("import")
def import_file(
    name: Name,
    file: Annotated[Path, typer.Argument(help="CSV, TSV, Excel or JSON Lines.")],
    labelled_by: Annotated[
        LabelledBy, typer.Option(case_sensitive=False, help="Who gave the file's labels.")
    ] = LabelledBy.UNKNOWN,
    stage: AtStage = None,
) -> None:
    """Import a file with a text column and, if it is labelled, a label column."""
    from guardsmith.core.examples.importing import import_examples
    from guardsmith.core.policies.store import find_guardrail

    workspace = open_workspace()
    guardrail = find_guardrail(workspace, name, stage)
    with opened(file) as source:
        show(import_examples(workspace, guardrail, source, file.name, labelled_by).summary())


@app.command("export")
def export_file(name: Name, stage: AtStage = None) -> None:
    """Print the examples as CSV."""
    from guardsmith.core.examples.store import export_examples
    from guardsmith.core.policies.store import find_guardrail

    workspace = open_workspace()
    export_examples(workspace, find_guardrail(workspace, name, stage), sys.stdout)


def generate(
    name: Name,
    count: Annotated[int, typer.Option(help="How many examples to add.")] = 100,
    topic: Annotated[
        list[str] | None, typer.Option(help="Repeat for several; else the model chooses.")
    ] = None,
    stage: AtStage = None,
) -> None:
    """Have the LLM write examples, and the judge check them."""
    from guardsmith.core.generation.generate import generate as generate_examples
    from guardsmith.core.policies.store import find_guardrail

    workspace = open_workspace()
    guardrail = find_guardrail(workspace, name, stage)
    with progress_bar() as progress:
        result = generate_examples(workspace, guardrail, count, progress, topic or ())
    show(result.summary())
