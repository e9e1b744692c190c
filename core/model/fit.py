"""Training one policy's PEFT LoRA and head on states that the encoder computed once."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
from safetensors.torch import save as save_tensors
from torch import Tensor, nn

from guardsmith.core.model import spec as names
from guardsmith.core.model.heads import Flags, Linear, fit_linear
from guardsmith.core.model.network import LORA_RANK, PolicyPass
from guardsmith.core.model.pretrained import best_device
from guardsmith.core.model.spec import EncoderSpec
from guardsmith.core.progress import Progress

LORA_ALPHA = 32
LEARNING_RATE = 2e-3
BATCH = 16
EPOCHS = 8
# Past this many steps, more rows mean fewer passes over each.
MAX_STEPS = 1500
# The token and the frozen head err differently, so each is fitted alone and their logits added.
BLEND = 0.65


@dataclass(frozen=True)
class Fitted:
    files: dict[str, bytes]
    losses: list[float]


def _pad(states: Sequence[Tensor], device: torch.device) -> tuple[Tensor, Tensor]:
    layers, _, width = states[0].shape
    lengths = torch.tensor([one.shape[1] for one in states])
    padded = torch.zeros(layers, len(states), int(lengths.max()), width)
    for row, one in enumerate(states):
        padded[:, row, : one.shape[1]] = one
    mask = torch.arange(padded.shape[2]) < lengths[:, None]
    return padded.to(device), mask.float().to(device)


def _batches(lengths: Any, random: np.random.Generator) -> list[Any]:
    """Rows of about one length together, so that little work goes on padding."""
    order = np.argsort(lengths * random.uniform(0.7, 1.3, len(lengths)))
    batches = np.array_split(order, math.ceil(len(order) / BATCH))
    return [batches[index] for index in random.permutation(len(batches))]


def fit_adapter(
    model: Any,
    spec: EncoderSpec,
    states: Sequence[Tensor],
    violating: Flags,
    frozen_head: Linear,
    scope: Linear,
    progress: Progress,
    seed: int = 0,
) -> Fitted:
    device = best_device()
    policy = PolicyPass(model)
    paths = list(policy.adapted())
    torch.manual_seed(seed)
    config = LoraConfig(r=LORA_RANK, lora_alpha=LORA_ALPHA, target_modules=paths)
    adapted = get_peft_model(model, config).to(device)
    try:
        loras = {path: model.get_submodule(path) for path in paths}
        token_head, losses = _train(policy, loras, states, violating, progress, seed, device)
        lora = {key: value.cpu() for key, value in get_peft_model_state_dict(adapted).items()}
    finally:
        adapted.unload()
    head = {
        "token_weight": BLEND * token_head.weight,
        "pooled_weight": BLEND * frozen_head.weight,
        "bias": [BLEND * (token_head.bias + frozen_head.bias)],
        "scope_weight": scope.weight,
        "scope_bias": [scope.bias],
    }
    described = config.to_dict() | {
        "target_modules": paths,
        "base_model_name_or_path": spec.name,
        "revision": spec.revision,
    }
    files = {
        names.LORA_CONFIG: json.dumps(described, indent=2, sort_keys=True).encode(),
        names.LORA_WEIGHTS: save_tensors(lora),
        names.HEAD_WEIGHTS: save_tensors(
            {key: torch.tensor(value, dtype=torch.float32) for key, value in head.items()}
        ),
    }
    return Fitted(files, losses)


def _train(
    policy: PolicyPass,
    loras: dict[str, Any],
    states: Sequence[Tensor],
    violating: Flags,
    progress: Progress,
    seed: int,
    device: torch.device,
) -> tuple[Linear, list[float]]:
    def tokens(rows: Any) -> Tensor:
        weights = {}
        for path, lora in loras.items():
            weights[f"{path}.lora_A.weight"] = lora.lora_A.default.weight.T
            weights[f"{path}.lora_B.weight"] = (
                lora.lora_B.default.weight.T * lora.scaling["default"]
            )
        return policy.token(*_pad([states[row] for row in rows], device), weights)

    lengths = np.array([one.shape[1] for one in states])
    by_length = np.argsort(lengths)
    with torch.no_grad():
        chunks = np.array_split(by_length, len(states) // 64 + 1)
        start = torch.cat([tokens(rows) for rows in chunks])[np.argsort(by_length)]
    centre, spread = start.mean(0), start.var(0).sum().sqrt()
    # A head that already fits gives the LoRA a useful gradient from the first step.
    first = fit_linear(((start - centre) / spread).cpu().numpy(), violating, strength=3.0)
    weight = nn.Parameter(torch.tensor(first.weight, device=device))
    bias = nn.Parameter(torch.tensor(first.bias, device=device))
    parameters = [weight, bias]
    parameters += [p for lora in loras.values() for p in lora.parameters() if p.requires_grad]

    targets = torch.tensor(violating, dtype=torch.float32, device=device)
    balance = torch.where(targets > 0, 0.5 / targets.mean(), 0.5 / (1 - targets.mean()))
    steps_an_epoch = math.ceil(len(states) / BATCH)
    epochs = max(2, min(EPOCHS, MAX_STEPS // steps_an_epoch))
    steps = epochs * steps_an_epoch
    optimiser = torch.optim.AdamW(parameters, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, total_steps=steps, pct_start=0.15, cycle_momentum=False
    )
    random = np.random.default_rng(seed)
    losses = []
    for epoch in range(epochs):
        total = 0.0
        for step, rows in enumerate(_batches(lengths, random)):
            progress((epoch * steps_an_epoch + step) / steps, "Learning from the examples")
            logits = (tokens(rows) - centre) / spread @ weight + bias
            loss = nn.functional.binary_cross_entropy_with_logits(
                logits, targets[rows], balance[rows]
            )
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, 1.0)
            optimiser.step()
            schedule.step()
            total += loss.item()
        losses.append(total / steps_an_epoch)
    direction = (weight / spread).detach()
    return Linear(direction.cpu().numpy(), (bias - direction @ centre).item()), losses
