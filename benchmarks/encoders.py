"""The candidate encoders, compared as the Train page does: on validation rows, not test files."""

from dataclasses import replace

from benchmarks import accuracy
from benchmarks.data import LABELS
from benchmarks.product import Bench
from benchmarks.report import table
from guardsmith.core.training.encoders import MULTILINGUAL_ENCODER

CHINESE = "offensive-chinese"


def run(bench: Bench) -> None:
    project = bench.project()
    for task, rows in accuracy.pools(bench).items():
        project.add(task, bench.data.policy_file(task), rows)
    compared = (line.split(": ", 1) for line in project.run("encoder", "compare").splitlines())
    table("Encoders on the five core tasks' validation rows", ["Encoder", "Result"], compared)
    multilingual, rows = (
        replace(bench, encoder=MULTILINGUAL_ENCODER),
        bench.data.rows(CHINESE, "pool"),
    )
    accuracy.compare(
        f"AUROC on Chinese from {LABELS} labels, on {MULTILINGUAL_ENCODER}",
        accuracy.quick_methods(multilingual),
        {CHINESE: rows[:LABELS]},
    )
