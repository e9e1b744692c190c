"""SetFit, from its own package: contrastive tuning of the whole encoder, then a logistic head."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory

from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from benchmarks.data import Row, labels, texts
from benchmarks.peers.encoder import prompted

# Its default of every pair is thousands of steps, at about a second each on two cores. With this
# many, the rate beats its default on the abuse and hate pools' rows beyond the first 400.
STEPS = 150
LEARNING_RATE = 6e-5


def scores(encoder: str, train: Sequence[Row], test: Sequence[Row], seed: int) -> list[float]:
    with TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        model = SetFitModel.from_pretrained(encoder, head_params={"class_weight": "balanced"})
        arguments = TrainingArguments(
            output_dir=folder,
            max_steps=STEPS,
            num_iterations=20,
            body_learning_rate=LEARNING_RATE,
            seed=seed,
            save_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = {"text": prompted(encoder, texts(train)), "label": labels(train)}
        Trainer(model, arguments, Dataset.from_dict(rows)).train()
        return list(model.predict_proba(prompted(encoder, texts(test)))[:, 1].tolist())
