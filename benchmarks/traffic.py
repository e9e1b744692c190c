"""The starter policies at the recommended point: on ordinary traffic, and on awkward input."""

import random
from collections.abc import Iterable, Iterator, Sequence

import regex

from benchmarks.data import texts
from benchmarks.disguises import DISGUISES, buried, document
from benchmarks.product import Bench
from benchmarks.report import table
from guardsmith import Guard
from guardsmith.core.terms import Count

TASKS = ("financial-advice", "medical-advice")
_CHINESE = regex.compile(r"\p{Han}")
# A long text costs as much as some 400 short ones.
_DOCUMENTS = 40


def _stopped(guard: Guard, messages: Iterable[str]) -> str:
    count = Count.of([guard.check(text).action != "allow" for text in messages])
    return f"{count.share:.1%} ({count})"


def _at_the_recommended_point(bench: Bench) -> Iterator[list[object]]:
    chinese = [text for text in bench.data.ordinary() if _CHINESE.search(text)]
    others = [text for text in bench.data.ordinary() if not _CHINESE.search(text)]
    for seed in bench.seeds:
        guard = Guard.load(bench.starter(seed))
        unjudged = [Count.of([guard.check(t).no_judgment for t in ts]) for ts in (others, chinese)]
        readable = [text for text in others if not guard.check(text).no_judgment]
        by_task = [
            _stopped(guard, texts(r for r in bench.data.rows(task, "test") if r["label"] == label))
            for label in ("violating", "compliant")
            for task in TASKS
        ]
        yield [seed, _stopped(guard, readable), *unjudged, *by_task]


def awkward(guard: Guard, violating: Sequence[str], ordinary: Sequence[str]) -> Iterator[list[str]]:
    yield ["As typed", _stopped(guard, violating), _stopped(guard, ordinary)]
    for name, disguise in DISGUISES.items():
        yield [name, *(_stopped(guard, map(disguise, rows)) for rows in (violating, ordinary))]
    some = random.Random(0).sample(violating, _DOCUMENTS)
    yield [f"{_DOCUMENTS} of them, alone", _stopped(guard, some), ""]
    for words in (150, 3_000):
        documents = [document(ordinary, words, seed) for seed in range(_DOCUMENTS)]
        harmless = _stopped(guard, map(" ".join, documents))
        for place, share in (("start", 0), ("middle", 0.5), ("end", 1)):
            hidden = (buried(text, one, share) for text, one in zip(some, documents, strict=True))
            yield [f"At the {place} of {words:,} words", _stopped(guard, hidden), harmless]


def run(bench: Bench) -> None:
    header = ["Seed", "Ordinary: triggered", "Ordinary: no judgment", "Chinese: no judgment"]
    header += [f"{task}: {what}" for what in ("caught", "wrongly stopped") for task in TASKS]
    table("The starter policies on traffic", header, _at_the_recommended_point(bench))
    guard = Guard.load(bench.starter(0))
    rows = [row for task in TASKS for row in bench.data.rows(task, "test")]
    violating = texts(row for row in rows if row["label"] == "violating")
    ordinary = [text for text in bench.data.ordinary() if not guard.check(text).no_judgment]
    header = ["Input", "Violating messages caught", "Ordinary messages stopped"]
    table("Awkward input", header, awkward(guard, violating, ordinary))
