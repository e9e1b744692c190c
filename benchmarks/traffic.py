"""The starter policies at the recommended point: on ordinary traffic, and on awkward input."""

import random
from collections.abc import Iterable, Iterator, Mapping, Sequence

import regex

from benchmarks.data import texts
from benchmarks.disguises import DISGUISES, PROSE, buried, document
from benchmarks.product import Bench
from benchmarks.report import table
from guardsmith import Guard
from guardsmith.core.model.windows import sentences
from guardsmith.core.terms import Count

TASKS = ("financial-advice", "medical-advice")
_CHINESE = regex.compile(r"\p{Han}")
# A long text costs as much as some 400 short ones.
_DOCUMENTS = 30
_WORDS = 3_000
_PLACES = {"start": 0, "middle": 0.5, "end": 1}


def _share(flags: Sequence[object]) -> str:
    count = Count.of(flags)
    return f"{count.share:.1%} ({count})"


def _stopped(guard: Guard, messages: Iterable[str]) -> str:
    return _share([guard.check(text).action != "allow" for text in messages])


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


def _awkward(
    guard: Guard, violating: Sequence[str], ordinary: Sequence[str]
) -> Iterator[list[str]]:
    yield ["As typed", _stopped(guard, violating), _stopped(guard, ordinary)]
    for name, disguise in DISGUISES.items():
        yield [name, *(_stopped(guard, map(disguise, rows)) for rows in (violating, ordinary))]


def _in_long_texts(
    guard: Guard, violating: Sequence[str], fillers: Mapping[str, Sequence[str]]
) -> Iterator[list[str]]:
    """A catch counts only if the same text without the sentence does not trigger that policy."""
    some = random.Random(0).sample([t for t in violating if len(sentences(t)) == 1], _DOCUMENTS)
    yield ["The sentence alone", *[_stopped(guard, some)] * len(_PLACES), ""]
    for name, filler in fillers.items():
        documents = [document(filler, _WORDS, seed) for seed in range(_DOCUMENTS)]
        before = [guard.check(" ".join(one)) for one in documents]
        caught = (
            [
                set(guard.check(buried(text, one, share)).triggered) - set(harmless.triggered)
                for text, one, harmless in zip(some, documents, before, strict=True)
            ]
            for share in _PLACES.values()
        )
        yield [name, *map(_share, caught), _share([one.action != "allow" for one in before])]


def run(bench: Bench) -> None:
    header = ["Seed", "Ordinary: triggered", "Ordinary: no judgment", "Chinese: no judgment"]
    header += [f"{task}: {what}" for what in ("caught", "wrongly stopped") for task in TASKS]
    table("The starter policies on traffic", header, _at_the_recommended_point(bench))
    guard = Guard.load(bench.starter(0))
    rows = [row for task in TASKS for row in bench.data.rows(task, "test")]
    violating = texts(row for row in rows if row["label"] == "violating")
    # Few test rows are a single sentence, and the starter policies never saw these either.
    rows = [row for task in TASKS for row in bench.data.rows(task, "written")]
    more = texts(row for row in rows if row["label"] == "violating")
    ordinary = [text for text in bench.data.ordinary() if not guard.check(text).no_judgment]
    header = ["Input", "Violating messages caught", "Ordinary messages stopped"]
    table("Awkward input", header, _awkward(guard, violating, ordinary))
    fillers = {
        "In prose": PROSE.read_text(encoding="utf-8").splitlines(),
        "In ordinary traffic, run together": ordinary,
    }
    header = ["Text", *(f"Caught at the {place}" for place in _PLACES), "Stopped without it"]
    table(
        f"A violating sentence in {_WORDS:,} words",
        header,
        _in_long_texts(guard, violating + more, fillers),
    )
