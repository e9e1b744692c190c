"""Commands that choose the generator and the judge."""

from typing import Annotated

import typer

from guardsmith.cli.terminal import open_workspace, show
from guardsmith.core.terms import Role

app = typer.Typer(help="Choose the models that write and judge examples.", no_args_is_help=True)

ForRole = Annotated[Role | None, typer.Option(case_sensitive=False, help="Default: both.")]


@app.command("show")
def show_choice() -> None:
    """Show the generator and the judge."""
    from guardsmith.core.generation.choice import describe

    workspace = open_workspace()
    for role in Role:
        show(f"{role}: {describe(workspace, role)}")


@app.command()
def endpoint(
    url: Annotated[str, typer.Argument(help="Such as http://localhost:11434/v1.")],
    model: str,
    role: ForRole = None,
    key: Annotated[
        bool, typer.Option("--key", help="Ask for a key, which stays out of the shell's history.")
    ] = False,
) -> None:
    """Use an OpenAI-compatible endpoint, once it has answered a test call."""
    from guardsmith.core.generation.choice import use_endpoint

    secret = typer.prompt("Key", hide_input=True, err=True) if key else ""
    use_endpoint(open_workspace(), [role] if role else list(Role), url, model, secret)
    show_choice()


@app.command()
def local(role: ForRole = None) -> None:
    """Use the embedded models, and forget the endpoint and its key."""
    from guardsmith.core.generation.choice import use_local_model

    use_local_model(open_workspace(), [role] if role else list(Role))
    show_choice()
