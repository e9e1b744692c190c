"""Training guardrails, from their stored examples to a stored adapter."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save as save_arrays
from sklearn.metrics import roc_auc_score

from guardsmith.core import files
from guardsmith.core.errors import GuardsmithError
from guardsmith.core.examples.arrival import of
from guardsmith.core.examples.store import tally_in
from guardsmith.core.model.fit import fit_adapter
from guardsmith.core.model.heads import Boundary
from guardsmith.core.model.hub import fetch
from guardsmith.core.model.network import load_encoder
from guardsmith.core.model.runtime import Scorer
from guardsmith.core.policies.store import Guardrail
from guardsmith.core.progress import Progress, between
from guardsmith.core.terms import Count, Side
from guardsmith.core.training.adapters import Evidence, TrainingReport
from guardsmith.core.training.encoders import MULTILINGUAL_ENCODER, encoder_name, prepare_encoder
from guardsmith.core.training.vectors import Encodings, Message, messages, on_side
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import AdapterRow, ExampleRow

# Larger sets are sampled, which bounds time and memory.
MAX_TRAINING_ROWS = 10_000
MAX_REPORT_ROWS = 2_000
OTHER_POLICIES_ROWS = 1_500


def train(
    workspace: Workspace,
    guardrails: Sequence[Guardrail],
    progress: Progress,
    *,
    seed: int = 0,
    job_id: int | None = None,
) -> None:
    """Each adapter is stored as it is finished, so stopping loses only the one in hand."""
    stored = prepare_encoder(workspace, encoder_name(workspace), between(progress, 0, 0.1))
    model = load_encoder(fetch(stored.spec.name, stored.spec.revision))
    encodings = Encodings(workspace, stored)
    # The first also reads what all of them are compared with, which takes about twice as long.
    edges = np.linspace(0.1, 1, len(guardrails) + 3)[[0, *range(3, len(guardrails) + 3)]]
    for guardrail, start, end in zip(guardrails, edges, edges[1:], strict=False):
        part = between(progress, float(start), float(end), f"{guardrail.name}: ")
        _train_one(workspace, guardrail, encodings, model, part, seed, job_id)


def _require_readable(guardrail: Guardrail, rows: Sequence[Message], total: int, by: str) -> None:
    if len(rows) < total / 2 or len({row.violating for row in rows}) < 2:
        raise GuardsmithError(
            f"The encoder {by} can read only {len(rows):,} of {total:,} examples of "
            f"{guardrail.name}. For languages other than English, set GUARDSMITH_ENCODER to "
            f"{MULTILINGUAL_ENCODER} and train again."
        )


def _train_one(
    workspace: Workspace,
    guardrail: Guardrail,
    encodings: Encodings,
    model: Any,
    progress: Progress,
    seed: int,
    job_id: int | None,
) -> None:
    started, spec = time.monotonic(), encodings.stored.spec
    training = on_side(guardrail.stage, Side.TRAIN)
    with workspace.db.read() as session:
        stamp = tally_in(session)[guardrail.key].stamp(Side.TRAIN)
        every = messages(session, training, of(guardrail), limit=MAX_TRAINING_ROWS)
        others = ExampleRow.policy_id != guardrail.policy.id
        presumed = messages(session, training, ExampleRow.policy_id.is_(None))
        presumed += messages(session, training, others, limit=OTHER_POLICIES_ROWS)
        held_out = on_side(guardrail.stage, Side.VALIDATION)
        validation = messages(session, held_out, of(guardrail), limit=MAX_REPORT_ROWS)

    read = encodings.encode(every, between(progress, 0, 0.15))
    encoded = dict(zip(every, read, strict=True))
    own, vectors = encodings.vectors(every, between(progress, 0.15, 0.15))
    _require_readable(guardrail, own, len(every), spec.name)
    violating = np.array([row.violating for row in own])

    labelled = {row.key for row in every}
    presumed, presumed_vectors = encodings.vectors(
        [row for row in presumed if row.key not in labelled], between(progress, 0.15, 0.65)
    )
    ordinary = np.array([row.policy_id is None for row in presumed], bool)
    boundary = Boundary(vectors, violating, presumed_vectors[ordinary])
    scope = boundary.scope(presumed_vectors, np.array([row.trivial for row in presumed], bool))

    # A long text is judged by its most suspect window, so that is the one to learn from.
    states = [
        torch.from_numpy(one.states[int(boundary.head(np.array(one.pooled)).argmax())])
        for one in map(encoded.__getitem__, own)
    ]
    states = [one.view(torch.bfloat16) for one in states]
    fitted = fit_adapter(
        model, spec, states, violating, boundary.head, scope, between(progress, 0.65, 0.95), seed
    )

    results = []
    for result in Scorer(encodings.encoder, [fitted.files]).score_all(r.text for r in validation):
        results.append(result)
        progress(0.95 + 0.05 * len(results) / len(validation), "Measuring")
    judged = [
        (row, one) for row, one in zip(validation, results, strict=True) if not one.no_judgment
    ]
    _require_readable(guardrail, [row for row, _ in judged], len(validation), spec.name)
    truth = np.array([row.violating for row, _ in judged])
    scores = np.array([one.values[0] for _, one in judged])
    report = TrainingReport(
        trained_on=len(own),
        unreadable=len(every) - len(own),
        open_ended=boundary.open_ended,
        losses=fitted.losses,
        seconds=time.monotonic() - started,
        caught=Count.of(scores[truth] >= 0.5),
        wrongly_stopped=Count.of(scores[~truth] >= 0.5),
        auroc=roc_auc_score(truth, scores),
    )
    evidence = Evidence(
        np.array([row.id for row in own]),
        violating,
        np.array([row.id for row, _ in judged]),
        truth,
        scores,
    )
    with workspace.db.write() as session:
        session.add(
            AdapterRow(
                policy_id=guardrail.policy.id,
                stage=guardrail.stage,
                policy_version_id=guardrail.policy.version_id,
                encoder_id=encodings.stored.id,
                job_id=job_id,
                data_stamp=stamp,
                files=files.store_all(session, fitted.files),
                report=report.model_dump(),
                evidence_digest=files.store(session, save_arrays(asdict(evidence))),
            )
        )
