"""PEFT LoRA on every linear layer, with a head on the mean: a model for each policy."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from peft import LoraConfig, get_peft_model
from torch import nn

from benchmarks.data import Row, labels, texts
from benchmarks.peers.encoder import Embedder

# The best of 5e-4, 1e-3 and 2e-3 on the abuse and hate pools' rows beyond the first 400.
LEARNING_RATE = 5e-4
EPOCHS = 8
BATCH = 16


def config() -> LoraConfig:
    return LoraConfig(r=8, lora_alpha=32, target_modules=["query", "key", "value", "dense"])


def train(encoder: str, rows: Sequence[Row], seed: int) -> tuple[Embedder, nn.Linear]:
    torch.manual_seed(seed)
    random, embedder = np.random.default_rng(seed), Embedder(encoder)
    embedder.model = get_peft_model(embedder.model, config()).train()
    head = nn.Linear(embedder.model.config.hidden_size, 1, device=embedder.model.device)
    targets = torch.tensor(labels(rows), dtype=torch.float32, device=embedder.model.device)
    balance = torch.where(targets > 0, 0.5 / targets.mean(), 0.5 / (1 - targets.mean()))
    parameters = [p for p in (*embedder.model.parameters(), *head.parameters()) if p.requires_grad]
    batches = math.ceil(len(rows) / BATCH)
    optimiser = torch.optim.AdamW(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, EPOCHS * batches)
    lengths = np.array([len(text) for text in texts(rows)])
    for _ in range(EPOCHS):
        # Grouped by length, as Guardsmith's are, so that it wastes no time on padding.
        chunks = np.array_split(np.argsort(lengths * random.uniform(0.7, 1.3, len(rows))), batches)
        for at in random.permutation(batches):
            some = chunks[at]
            logits = head(embedder.pooled([rows[row]["text"] for row in some]))[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(
                logits, targets[some], balance[some]
            )
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            schedule.step()
    embedder.model.eval()
    return embedder, head


def scores(encoder: str, rows: Sequence[Row], test: Sequence[Row], seed: int) -> list[float]:
    embedder, head = train(encoder, rows, seed)
    return list(head(embedder.all_pooled(texts(test)))[:, 0].tolist())
