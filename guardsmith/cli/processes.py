"""Commands that keep running: the workbench and the worker."""

import os
import socket
import subprocess
import sys
import threading
import time
from typing import Annotated

import typer

from guardsmith.cli.terminal import open_workspace, say
from guardsmith.core.errors import GuardsmithError

HOST = "127.0.0.1"
_SECONDS_BEFORE_RESTART = 2


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise GuardsmithError(
            f"Port {port} cannot be used ({os.strerror(error.errno or 0)}). Stop what is using "
            f"it, or choose another: guardsmith up --port {port + 1 if port > 1023 else 8501}"
        ) from error


def _keep_a_worker() -> None:
    command = [sys.executable, "-P", "-m", "guardsmith", "worker", "--until-input-closes"]
    while True:
        # In a session of its own, Ctrl+C reaches it only as the pipe closing.
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as process:
            process.wait()
        say("The worker stopped, and is being started again.")
        time.sleep(_SECONDS_BEFORE_RESTART)


def up(port: Annotated[int, typer.Option(min=1, max=65535)] = 8501) -> None:
    """Start the workbench and its worker, for this machine only."""
    _require_free(port)
    workspace = open_workspace()
    from guardsmith.app import serve

    threading.Thread(target=_keep_a_worker, daemon=True).start()
    say(f"Workspace: {workspace.settings.home}\nWorkbench: http://{HOST}:{port}  (Ctrl+C stops it)")
    serve(HOST, port)


def _exit_when_input_closes() -> None:
    # The pipe closes however the parent ends. A job in hand is resumed at the next start.
    while os.read(0, 1):
        pass
    os._exit(0)


def worker(until_input_closes: Annotated[bool, typer.Option(hidden=True)] = False) -> None:
    """Run the workbench's background jobs. `up` starts one for you."""
    if until_input_closes:
        threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    workspace = open_workspace()
    from guardsmith.core.jobs.worker import work

    try:
        work(workspace, on_ready=lambda: say("The worker is ready."))
    except KeyboardInterrupt:
        # A normal exit would wait for the job in hand.
        os._exit(130)
