"""Rounding the encoder to int8.

ONNX Runtime gives each input one scale, which a few huge channels and tokens would use up.
Evening those out first halves the error in the states.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn

from guardsmith.core.model.text_pass import TextPass


class _EvenChannels(nn.Module):
    """SmoothQuant: move part of each large input channel into the weights."""

    def __init__(self, linear: nn.Linear, largest_input: Tensor) -> None:
        super().__init__()
        scale = (largest_input.clamp(min=1e-3) / linear.weight.abs().amax(0).clamp(min=1e-3)).sqrt()
        linear.weight.data = linear.weight * scale
        self.linear = linear
        self.inverse = nn.Buffer(1 / scale)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.linear(inputs * self.inverse)
        return outputs


class _EvenTokens(nn.Module):
    """For the feed-forward's wide input, where the separator token dwarfs the words."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.linear = linear

    def forward(self, inputs: Tensor) -> Tensor:
        largest = inputs.amax(-1, keepdim=True).clamp(min=1.0)
        outputs = nn.functional.linear(inputs / largest, self.linear.weight) * largest
        return outputs if self.linear.bias is None else outputs + self.linear.bias


@torch.no_grad()
def prepare_for_rounding(module: TextPass, samples: Sequence[Tensor]) -> None:
    # The table is most of a multilingual encoder, and loses too much in int8.
    table = module.model.get_input_embeddings()
    table.weight.data = table.weight.half()
    table.register_forward_hook(lambda _table, _ids, rows: rows.float())

    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    linears = {name: part for name, part in module.named_modules() if isinstance(part, nn.Linear)}
    hooks = [
        linear.register_forward_pre_hook(lambda part, inputs: seen[part].append(inputs[0][0]))
        for linear in linears.values()
    ]
    for ids in samples:
        module(ids)
    for hook in hooks:
        hook.remove()
    for name, linear in linears.items():
        if linear.in_features == module.model.config.intermediate_size:
            module.set_submodule(name, _EvenTokens(linear))
        elif linear in seen:
            module.set_submodule(name, _EvenChannels(linear, torch.cat(seen[linear]).abs().amax(0)))


def to_int8(graph: bytes) -> bytes:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "int8.onnx"
        # The quantiser gives the same advice on the root logger whatever the graph.
        logging.disable(logging.WARNING)
        try:
            # Seven-bit weights cannot overflow on processors that lack VNNI.
            quantize_dynamic(
                onnx.load_from_string(graph), path, ["MatMul"], per_channel=True, reduce_range=True
            )
        finally:
            logging.disable(logging.NOTSET)
        return path.read_bytes()
