"""Commands that choose the encoder that all policies share."""

from typing import Annotated

import typer

from guardsmith.cli.terminal import open_workspace, progress_bar, say, show

app = typer.Typer(help="Compare encoders, and switch to one.", no_args_is_help=True)


@app.command("list")
def list_all() -> None:
    """Show the encoder in use, some others, and how each did on the current examples."""
    from guardsmith.core.training.adapters import standings
    from guardsmith.core.training.encoders import CANDIDATES, encoder_name
    from guardsmith.core.training.trials import trials

    workspace = open_workspace()
    in_use = encoder_name(workspace)
    tried = {one.encoder: one.summary() for one in trials(workspace, standings(workspace))}
    for name in dict.fromkeys([*tried, in_use, *CANDIDATES]):
        about = tried.get(name) or CANDIDATES.get(name, "not compared")
        show(f"{name}{' (in use)' * (name == in_use)}: {about}")


@app.command()
def compare(
    names: Annotated[
        list[str] | None, typer.Argument(help="Hugging Face names or folders. Default: as listed.")
    ] = None,
) -> None:
    """Train every policy on each encoder and on the one in use, and change nothing."""
    from guardsmith.core.training.comparison import compare_encoders
    from guardsmith.core.training.encoders import CANDIDATES, with_current

    workspace = open_workspace()
    with progress_bar() as progress:
        compare_encoders(workspace, with_current(workspace, names or CANDIDATES), progress)
    list_all()


@app.command()
def use(name: Annotated[str, typer.Argument(help="A Hugging Face name, or a folder.")]) -> None:
    """Train every policy again on that encoder. What is live stays until the next sign-off."""
    from guardsmith.core.training.train import switch_encoder

    with progress_bar() as progress:
        switch_encoder(open_workspace(), name, progress)
    show(f"The encoder is now {name}.")
    say("Next: guardsmith calibrate")
