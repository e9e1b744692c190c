"""Scoring the validation side with every guardrail, on the runtime that serves."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

import numpy as np

from guardsmith.core.calibration.scored import KINDS, NOT_RUN, STAGES, Scored
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.model.heads import Boundary
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.progress import Progress, between, quiet
from guardsmith.core.terms import Side, Stage
from guardsmith.core.training.adapters import Adapter, scorer
from guardsmith.core.training.vectors import Encodings, Message, messages, on_side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import ExampleRow


@dataclass(frozen=True)
class Validation:
    scored: Scored
    # Left out: presumed compliant, but like a policy's violating examples.
    overlaps: int
    # Left out: the encoder gave no judgment, so no threshold changes what happens to them.
    unjudged: int


def score_validation(
    workspace: Workspace, adapters: Mapping[Guardrail, Adapter], progress: Progress
) -> Validation:
    encodings = Encodings(workspace, next(iter(adapters.values())).encoder)
    stages = [stage for stage in Stage if any(key.stage is stage for key in adapters)]
    parts = [
        _score_stage(
            workspace,
            encodings,
            adapters,
            stage,
            between(progress, at / len(stages), (at + 1) / len(stages)),
        )
        for at, stage in enumerate(stages)
    ]
    scored = Scored(
        *(
            np.concatenate([getattr(one.scored, field.name) for one in parts])
            for field in fields(Scored)
        )
    )
    for guardrail, own in zip(adapters, scored.violates.T, strict=True):
        if not own.any():
            raise GuardsmithError(
                f"{guardrail.name} has no violating examples left to measure on. Add some more."
            )
    return Validation(
        scored, sum(one.overlaps for one in parts), sum(one.unjudged for one in parts)
    )


def _score_stage(
    workspace: Workspace,
    encodings: Encodings,
    adapters: Mapping[Guardrail, Adapter],
    stage: Stage,
    progress: Progress,
) -> Validation:
    here = {at: one for at, one in enumerate(adapters.values()) if one.guardrail.stage is stage}
    column = {one.guardrail.policy.id: at for at, one in here.items()}
    shipped = ExampleRow.policy_id.is_(None)
    with workspace.db.read() as session:
        relevant = shipped | ExampleRow.policy_id.in_(column)
        rows = messages(session, on_side(stage, Side.VALIDATION), relevant)
        ordinary = messages(session, on_side(stage, Side.TRAIN), shipped)
    # A text that several policies have is one message with several labels.
    copies: dict[str, list[Message]] = defaultdict(list)
    for row in rows:
        copies[row.key].append(row)

    judged, results = [], []
    texts = (same[0].text for same in copies.values())
    scores = scorer(workspace, encodings.encoder, list(here.values())).score_all(texts)
    for done, (same, result) in enumerate(zip(copies.values(), scores, strict=True), 1):
        progress(0.9 * done / len(copies), "Scoring validation messages")
        if not result.no_judgment:
            judged.append(same)
            results.append(result)

    shape = (len(judged), len(adapters))
    scored = Scored(
        example_ids=np.array([same[0].id for same in judged]),
        scores=np.full(shape, NOT_RUN),
        violates=np.zeros(shape, bool),
        complies=np.zeros(shape, bool),
        legitimate=np.zeros(len(judged), bool),
        kinds=np.array([max(KINDS.index(row.kind) for row in same) for same in judged]),
        stages=np.full(len(judged), STAGES.index(stage)),
    )
    scored.scores[:, list(here)] = [result.values for result in results]
    for index, same in enumerate(judged):
        for row in same:
            if row.policy_id is not None:
                labels = scored.violates if row.violating else scored.complies
                labels[index, column[row.policy_id]] = True

    with_words = np.array([len(result.pooled) > 0 for result in results])
    vectors = np.array([np.mean(result.pooled, axis=0) for result in results if result.pooled])
    trivial = np.array([any(row.trivial for row in same) for same in judged])
    _, ordinary_vectors = encodings.vectors([row.text for row in ordinary], quiet)
    suspected = np.zeros(len(judged), bool)
    for done, (at, adapter) in enumerate(here.items()):
        progress(0.9 + 0.1 * done / len(here), "Looking for overlaps between policies")
        own, violating = _training_rows(workspace, adapter)
        boundary = Boundary(encodings.vectors(own, quiet)[1], np.array(violating), ordinary_vectors)
        presumed = ~scored.complies[with_words, at]
        suspected[with_words] |= boundary.suspects(vectors, trivial[with_words]) & presumed
    return Validation(
        replace(scored, legitimate=~scored.violating & ~suspected),
        overlaps=int((suspected & ~scored.violating).sum()),
        unjudged=len(copies) - len(judged),
    )


def _training_rows(workspace: Workspace, adapter: Adapter) -> tuple[list[str], list[bool]]:
    """The rows that the adapter learned from, with the labels that they had then."""
    evidence = adapter.evidence(workspace)
    labels = dict(zip(evidence.train_ids.tolist(), evidence.train_violating.tolist(), strict=True))
    with workspace.db.read() as session:
        rows = messages(session, ExampleRow.id.in_(labels))
    return [row.text for row in rows], [labels[row.id] for row in rows]
