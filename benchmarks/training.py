"""Time to train one policy on 400 rows, encoding included, and to train it again."""

import statistics
import time
from collections.abc import Callable
from functools import partial

from benchmarks.data import LABELS, Row, write
from benchmarks.peers import full_lora
from benchmarks.product import Bench, Project
from benchmarks.report import table
from guardsmith.core.policies.store import find_guardrail
from guardsmith.core.progress import quiet
from guardsmith.core.settings import Settings
from guardsmith.core.training.train import train
from guardsmith.core.workspace import Workspace

# One for each seed, so that no run finds its rows already encoded.
TASKS = ("abuse", "hate", "off-topic")
_NEW_LABELS = 10


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _as_the_worker_does(project: Project, name: str) -> None:
    workspace = Workspace.open(Settings(home=project.home, encoder=project.encoder))
    train(workspace, [find_guardrail(workspace, name)], quiet)


def _times(bench: Bench, task: str, rows: list[Row]) -> dict[str, float]:
    found = {
        "LoRA on every layer": _seconds(lambda: full_lora.train(bench.encoder, rows[:LABELS], 0))
    }
    for how in ("in the worker", "from the command line"):
        project = bench.project()
        training: Callable[[str], object] = partial(project.run, "train")
        if how == "in the worker":
            training = partial(_as_the_worker_does, project)
        project.add("first", bench.data.policy_file(task), rows[-LABELS:])
        found[f"Guardsmith {how}, a workspace's first policy"] = _seconds(
            partial(training, "first")
        )
        project.add(task, bench.data.policy_file(task), rows[:LABELS])
        found[f"Guardsmith {how}"] = _seconds(partial(training, task))
        more = write(project.home / "more.csv", rows[LABELS:][:_NEW_LABELS])
        project.run("examples", "import", task, more)
        found[f"Guardsmith {how}, after {_NEW_LABELS} new labels"] = _seconds(
            partial(training, task)
        )
    return found


def run(bench: Bench) -> None:
    runs = [
        _times(bench, task, bench.data.rows(task, "pool")) for task in TASKS[: len(bench.seeds)]
    ]
    means = {name: statistics.fmean(one[name] for one in runs) for name in runs[0]}
    slowest = means["LoRA on every layer"]
    rows = ([name, f"{taken:.1f}", f"{slowest / taken:.1f}"] for name, taken in means.items())
    table(f"Time to train on {LABELS} rows", ["Method", "Seconds", "Times faster"], rows)
