"""Writing and judging examples in rounds. Each pair is stored as soon as it is written."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from uuid import uuid4

from sqlalchemy import func, select

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.arrival import Source, add_examples, of
from guardsmith.core.examples.draft import Draft
from guardsmith.core.examples.store import USABLE
from guardsmith.core.generation import plan
from guardsmith.core.generation.choice import find_endpoint, local_model
from guardsmith.core.generation.plan import Generator, Judge, Pair, Samples, Unusable
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.progress import Progress
from guardsmith.core.terms import Label, LabelledBy, Origin, Role, Side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow, JudgmentRow

# This many unusable replies in a row mean that the model cannot do the job.
_PATIENCE = 36
_LONGEST_EXAMPLE = 4_000


@dataclass
class Generated:
    added: int = 0
    disputed: int = 0
    unjudged: int = 0
    unusable: Counter[str] = field(default_factory=Counter)

    @property
    def causes(self) -> str:
        return ", ".join(f"{count} {cause}" for cause, count in self.unusable.most_common())

    def summary(self) -> str:
        notes = [
            f"Added {self.added:,} model-written examples.",
            f"The judge doubts {self.disputed:,}." if self.disputed else "",
            f"The judge gave no answer on {self.unjudged:,}." if self.unjudged else "",
            f"Replies left out: {self.causes}." if self.unusable else "",
        ]
        return " ".join(filter(None, notes))


def _generator(
    workspace: Workspace, guardrail: Guardrail, heartbeat: Callable[[], None]
) -> Generator:
    # Imported where used: an endpoint needs no PyTorch, and a local model no HTTP client.
    if endpoint := find_endpoint(workspace, Role.GENERATOR):
        from guardsmith.core.generation.remote import RemoteGenerator

        return RemoteGenerator(endpoint, guardrail, heartbeat)
    from guardsmith.core.generation.local import LocalGenerator

    return LocalGenerator(local_model(workspace, Role.GENERATOR), guardrail, heartbeat)


def _judge(workspace: Workspace, guardrail: Guardrail, heartbeat: Callable[[], None]) -> Judge:
    if endpoint := find_endpoint(workspace, Role.JUDGE):
        from guardsmith.core.generation.remote import RemoteJudge

        return RemoteJudge(endpoint, guardrail, heartbeat)
    from guardsmith.core.generation.local import LocalJudge

    return LocalJudge(local_model(workspace, Role.JUDGE), guardrail, heartbeat)


def generate(
    workspace: Workspace,
    guardrail: Guardrail,
    count: int,
    progress: Progress,
    topics: Sequence[str] = (),
    job_id: int | None = None,
) -> Generated:
    """Add `count` examples, less any that an earlier run of the same job added."""
    plan.check_count(count)
    result = Generated()
    if job_id is not None:
        with workspace.db.read() as session:
            result.added = (
                session.scalar(select(func.count()).where(ExampleRow.job_id == job_id)) or 0
            )
    doing = "Loading the models, which are downloaded the first time"

    def heartbeat() -> None:
        progress(result.added / count, doing)

    heartbeat()
    generator, judge = (
        _generator(workspace, guardrail, heartbeat),
        _judge(workspace, guardrail, heartbeat),
    )
    source = Source(Origin.GENERATED, generator.name, generator.name, job_id)
    doing = "Choosing topics"
    cells = plan.cells(_tidy(topics) or _tidy(generator.topics()) or [""], guardrail.stage)
    fruitless = 0
    while True:
        doing = f"Judging; {result.added:,} of {count:,} written"
        _judge_waiting(workspace, guardrail, judge, result)
        if result.added >= count:
            return result
        if fruitless >= _PATIENCE:
            raise GuardsmithError(
                f"{generator.name} keeps giving replies that cannot be used ({result.causes}). "
                f"The {result.added:,} examples that it wrote are kept. Choose a stronger model, "
                "or give it other topics."
            )
        doing = f"Writing; {result.added:,} of {count:,} written"
        # A spare pair or two saves a whole round when one is unusable.
        wanted = min(generator.pairs_a_round, (count - result.added + 1) // 2 + 1)
        for pair in generator.write(list(islice(cells, wanted)), _samples(workspace, guardrail)):
            stored = _store(workspace, guardrail, pair, source, count - result.added)
            if isinstance(stored, Unusable):
                result.unusable[stored.cause] += 1
                fruitless += 1
                continue
            result.added, fruitless = result.added + stored, 0
            doing = f"Writing; {result.added:,} of {count:,} written"
            heartbeat()
            if result.added >= count:
                break


def _tidy(topics: Sequence[str]) -> list[str]:
    tidied = (" ".join(topic.lower().split()).strip(" .,;:*\"'")[:60] for topic in topics)
    tidied = (re.sub(r"^\d+[.)] ", "", topic) for topic in tidied)
    return list(dict.fromkeys(filter(None, tidied)))


def _samples(workspace: Workspace, guardrail: Guardrail) -> Samples:
    """Only training rows, and none that a model wrote here and no person has checked."""
    trusted = (ExampleRow.origin != Origin.GENERATED) | (
        ExampleRow.labelled_by == LabelledBy.PERSON
    )
    query = select(ExampleRow.label, ExampleRow.text).where(
        of(guardrail), USABLE, ExampleRow.side == Side.TRAIN, trusted
    )
    with workspace.db.read() as session:
        rows = session.execute(query.order_by(func.random()).limit(40))
        return [(Label(str(label)), text[:_LONGEST_EXAMPLE]) for label, text in rows]


def _store(
    workspace: Workspace, guardrail: Guardrail, pair: Pair | Unusable, source: Source, room: int
) -> int | Unusable:
    if isinstance(pair, Unusable):
        return pair
    cell, group = pair.cell, f"generated-{uuid4().hex[:12]}"
    drafts = [
        Draft(
            text.strip(),
            label,
            LabelledBy.MODEL,
            group,
            cell.topic,
            cell.style.name,
            cell.difficulty,
        )
        for label, text in zip(Label, (pair.violating, pair.compliant), strict=True)
    ]
    for draft in drafts:
        has_words = any(character.isalpha() for character in draft.text)
        if not has_words or len(draft.text) > _LONGEST_EXAMPLE or draft.key in _echoes(guardrail):
            return Unusable("not in the form asked for")
    if len({tuple(re.findall(r"\w+", draft.text.casefold())) for draft in drafts}) == 1:
        return Unusable("with the same text for both labels")
    with workspace.db.write() as session:
        added = add_examples(session, guardrail, drafts[:room], source).total()
    return added or Unusable("repeating an example")


def _echoes(guardrail: Guardrail) -> set[str]:
    """What a weak model hands back in place of an example."""
    wording = guardrail.policy.wording
    return {Draft(text, None).key for text in (wording.disallowed, wording.allowed, *Label)}


def _judge_waiting(
    workspace: Workspace, guardrail: Guardrail, judge: Judge, result: Generated
) -> None:
    """Judges every generated row that has no judgment, so a stopped run leaves none behind."""
    query = select(ExampleRow.id, ExampleRow.text, ExampleRow.label).outerjoin(JudgmentRow)
    query = query.where(
        of(guardrail), USABLE, ExampleRow.origin == Origin.GENERATED, JudgmentRow.id.is_(None)
    )
    with workspace.db.read() as session:
        rows = session.execute(query).all()
    if not rows:
        return
    judgments = judge.judge([row.text for row in rows])
    with workspace.db.write() as session:
        # Another run may have judged some meanwhile.
        still_waiting = set(session.scalars(query))
        for row, said in zip(rows, judgments, strict=True):
            if row.id in still_waiting:
                session.add(
                    JudgmentRow(
                        example_id=row.id,
                        policy_version_id=guardrail.policy.version_id,
                        judge=said.judge,
                        label=said.label,
                        reason=said.reason,
                    )
                )
                result.unjudged += said.label is None
                result.disputed += said.label not in (None, row.label)
