"""Where an adapter goes wrong on its validation examples, and what a retraining changed."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from guardsmith.core.examples.store import Example, examples_by_id
from guardsmith.core.terms import Count, Label
from guardsmith.core.training.adapters import Adapter
from guardsmith.core.training.report import UNCALIBRATED_THRESHOLD
from guardsmith.core.workspace import Workspace

# The word that users see -> the example's field.
ASPECTS = {"topic": "topic", "phrasing": "style", "difficulty": "difficulty"}
WORST = 20


@dataclass(frozen=True)
class Result:
    example: Example
    # As it was when the adapter was measured.
    label: Label
    score: float

    @property
    def flagged(self) -> bool:
        return self.score >= UNCALIBRATED_THRESHOLD

    @property
    def right(self) -> bool:
        return self.flagged == (self.label is Label.VIOLATING)

    @property
    def error(self) -> float:
        return abs((self.label is Label.VIOLATING) - self.score)


@dataclass(frozen=True)
class Slice:
    name: str
    caught: Count
    wrongly_stopped: Count

    @property
    def wrong(self) -> int:
        return self.caught.total - self.caught.hits + self.wrongly_stopped.hits


@dataclass(frozen=True)
class Change:
    before: Result
    now: Result

    @property
    def verdict(self) -> str:
        if self.before.flagged == self.now.flagged:
            return "still right" if self.now.right else "still wrong"
        return "fixed" if self.now.right else "newly wrong"


def results(workspace: Workspace, adapter: Adapter) -> list[Result]:
    evidence = adapter.evidence(workspace)
    ids = evidence.validation_ids.tolist()
    examples = examples_by_id(workspace, ids)
    return [
        Result(examples[id_], Label.VIOLATING if violating else Label.COMPLIANT, float(score))
        for id_, violating, score in zip(
            ids, evidence.validation_violating, evidence.validation_scores, strict=True
        )
    ]


def slices(found: Sequence[Result], aspect: str) -> list[Slice]:
    """Most mistakes first. Empty if no example says what its topic, say, is."""
    flags: dict[tuple[str, Label], list[bool]] = defaultdict(list)
    for one in found:
        flags[getattr(one.example, ASPECTS[aspect]), one.label].append(one.flagged)
    names = sorted({name for name, _ in flags})
    each = [
        Slice(name or "(none)", *(Count.of(flags[name, label]) for label in Label))
        for name in names
    ]
    return sorted(each, key=lambda one: -one.wrong) if any(names) else []


def worst_mistakes(found: Sequence[Result]) -> list[Result]:
    """Without those that a reviewer has since relabelled or rejected."""
    standing = (one for one in found if one.example.label is one.label and not one.example.rejected)
    return sorted((one for one in standing if not one.right), key=lambda one: -one.error)[:WORST]


def changes(before: Sequence[Result], now: Sequence[Result]) -> list[Change]:
    """The examples that both scored: changed verdicts first, then by how far the score moved."""
    earlier = {one.example.id: one for one in before}
    both = [Change(earlier[one.example.id], one) for one in now if one.example.id in earlier]
    return sorted(
        both,
        key=lambda one: (
            one.before.flagged == one.now.flagged,
            -abs(one.now.score - one.before.score),
        ),
    )


def summarise(changed: Sequence[Change]) -> str:
    counts = Counter(one.verdict for one in changed)
    return (
        f"Of {len(changed):,} validation examples that both versions scored, this one fixes "
        f"{counts['fixed']:,} and gets {counts['newly wrong']:,} newly wrong."
    )
