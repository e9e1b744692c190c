"""AUROC on each task's test file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context

import numpy as np
import torch

from benchmarks.data import CORE_TASKS, LABELS, WRITTEN_TASKS, Row, auroc
from benchmarks.peers import frozen_head
from benchmarks.product import Bench
from benchmarks.report import table

Peer = Callable[[str, Sequence[Row], Sequence[Row], int], list[float]]
# From a task's name and its training rows to an AUROC for each seed.
Method = Callable[[str, Sequence[Row]], Iterable[float]]


def _guardsmith(bench: Bench, task: str, rows: Sequence[Row]) -> list[float]:
    project, test, found = bench.project(), bench.data.rows(task, "test"), []
    project.add(task, bench.data.policy_file(task), rows)
    for seed in bench.seeds:
        project.run("train", task, "--seed", seed)
        found.append(auroc(test, project.scores(task, test)))
    return found


@cache
def _pool() -> ProcessPoolExecutor:
    """Small models train faster with a core each than with all the cores in turn."""
    return ProcessPoolExecutor(None, get_context("spawn"), torch.set_num_threads, (1,))


def peer_method(bench: Bench, peer: Peer, seeds: Sequence[int]) -> Method:
    def method(task: str, rows: Sequence[Row]) -> Iterable[float]:
        test = bench.data.rows(task, "test")
        jobs = [_pool().submit(peer, bench.encoder, rows, test, seed) for seed in seeds]
        return (auroc(test, job.result()) for job in jobs)

    return method


def _rows(
    methods: Mapping[str, Method], training: Mapping[str, Sequence[Row]]
) -> Iterator[list[str]]:
    for name, method in methods.items():
        started = [method(task, rows) for task, rows in training.items()]
        results = np.array([list(by_seed) for by_seed in started])
        by_seed = ", ".join(f"{mean:.3f}" for mean in results.mean(0))
        yield [name, *(f"{one:.3f}" for one in results.mean(1)), f"{results.mean():.4f}", by_seed]


def compare(
    title: str, methods: Mapping[str, Method], training: Mapping[str, Sequence[Row]]
) -> None:
    table(title, ["Method", *training, "Mean", "By seed"], _rows(methods, training))


def quick_methods(bench: Bench) -> dict[str, Method]:
    return {
        "Guardsmith": partial(_guardsmith, bench),
        "Frozen encoder, logistic head": peer_method(bench, frozen_head.scores, [0]),
    }


def pools(bench: Bench) -> dict[str, list[Row]]:
    return {task: bench.data.rows(task, "pool")[:LABELS] for task in CORE_TASKS}


def run(bench: Bench) -> None:
    written = {task: bench.data.rows(task, "written") for task in WRITTEN_TASKS}
    compare("AUROC from model-written examples", quick_methods(bench), written)
    compare(f"AUROC from {LABELS} labels", quick_methods(bench), pools(bench))
