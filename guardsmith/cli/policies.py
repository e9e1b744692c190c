"""Commands for step 1."""

from pathlib import Path
from typing import Annotated

import typer

from guardsmith.cli.terminal import Name, open_workspace, opened, say, show
from guardsmith.core.terms import Stage

app = typer.Typer(help="Write and read policies.", no_args_is_help=True)


@app.command()
def add(
    name: Name,
    file: Annotated[Path, typer.Argument(help='What is not allowed, then "Allowed:" and what is.')],
    stage: Annotated[
        list[Stage] | None,
        typer.Option(case_sensitive=False, help="Where it applies; repeat for several. [input]"),
    ] = None,
) -> None:
    """Add a policy, or a new version of one."""
    from guardsmith.core.policies import wording
    from guardsmith.core.policies.store import save_policy
    from guardsmith.core.text_files import decode

    with opened(file) as source:
        words = wording.parse(decode(source.read(10 * wording.MAX_CHARACTERS), file.name))
    policy = save_policy(open_workspace(), name, words, stage or None)
    show(f"{policy.name} is at version {policy.version}, for {' and '.join(policy.stages)}.")


@app.command("list")
def list_all() -> None:
    """List the policies."""
    from guardsmith.core.policies.store import list_policies

    for policy in list_policies(open_workspace()):
        show(f"{policy.name}\tversion {policy.version}\t{', '.join(policy.stages)}")


@app.command("show")
def show_one(
    name: Name, versions: Annotated[bool, typer.Option("--versions", help="Every version.")] = False
) -> None:
    """Print a policy as a file that `policy add` reads."""
    from guardsmith.core.policies.store import find_policy, history

    workspace = open_workspace()
    policy = find_policy(workspace, name)
    for one in history(workspace, policy) if versions else [policy]:
        show(
            f"# Version {one.version}, by {one.author} on {one.written_at:%Y-%m-%d}\n{one.wording}"
        )


def starter() -> None:
    """Add the starter policies with their model-written examples."""
    from guardsmith.core.starter.starter_policies import NAMES, add_starter_policies

    added = [guardrail.name for guardrail in add_starter_policies(open_workspace())]
    for name in NAMES:
        show(f"{name}: {'in place' if name in added else 'left alone, as you have your own'}")
    say("Next: guardsmith train")
