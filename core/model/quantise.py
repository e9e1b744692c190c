"""The encoder's matrix products in int8, as ONNX Runtime's own operators.

Its usual dynamic quantisation takes one scale from the whole batch, so a message's score would
depend on its neighbours. Here every scale is fixed at export or taken from a single token.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from guardsmith.core.model.text_pass import SelfAttention, TextPass

# Seven-bit weights cannot overflow on processors that lack VNNI.
_WEIGHT_STEPS = 63
# Channels closer in size than this round well enough as they are, which saves a product.
_UNEVEN_FROM = 4
# GELU never goes lower, so a token divided by its peak fits between this and 1.
_LOWEST_GELU = -0.18


class _Product(torch.autograd.Function):
    """For export only: tracing needs the result's shape, and ONNX Runtime does the work."""

    @staticmethod
    def forward(_context: Any, inputs: Tensor, weight: Tensor, *rest: Any) -> Tensor:
        heads = rest[-1]
        return inputs.new_zeros(*inputs.shape[:-1], weight.shape[1] // (3 if heads else 1))

    @staticmethod
    def symbolic(graph: Any, inputs: Any, weight: Any, *rest: Any) -> Any:
        weight_step, weight_zero, bias, step, zero, heads = rest
        rounded = graph.op("QuantizeLinear", inputs, step, zero)
        if heads:
            no_mask = graph.op("prim::Constant")
            no_mask.setType(torch.OptionalType.ofTensor())
            operands = [rounded, weight, bias, step, weight_step, no_mask, zero, weight_zero]
            result = graph.op("com.microsoft::QAttention", *operands, num_heads_i=heads)
        else:
            operands = [rounded, weight, step, weight_step, zero, weight_zero]
            operands += [] if bias is None else [bias]
            result = graph.op("com.microsoft::MatMulIntegerToFloat", *operands)
        return result.setType(inputs.type().with_sizes([None, None, None]))


class _Int8(nn.Module):
    """A linear layer, or with `heads` a whole self-attention, for inputs from `low` to `high`."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, low: float, high: float, heads: int = 0
    ) -> None:
        super().__init__()
        weight_step = weight.abs().amax(1).clamp(min=1e-8) / _WEIGHT_STEPS
        self.weight = nn.Buffer((weight.T / weight_step).round().to(torch.int8).contiguous())
        self.weight_step = nn.Buffer(weight_step)
        self.weight_zero = nn.Buffer(torch.zeros(len(weight), dtype=torch.int8))
        self.bias = None if bias is None else nn.Buffer(bias.clone())
        self.step = nn.Buffer(torch.tensor((high - low) / 255))
        self.zero = nn.Buffer((-low / self.step).round().to(torch.uint8))
        self.heads = heads

    def forward(self, inputs: Tensor) -> Any:
        rest = (self.weight_step, self.weight_zero, self.bias, self.step, self.zero, self.heads)
        return _Product.apply(inputs, self.weight, *rest)  # type: ignore[no-untyped-call]


class _FixedScale(nn.Module):
    """SmoothQuant: the few large input channels move into the weights, to spare the range."""

    def __init__(self, linear: nn.Linear, seen: Tensor, heads: int = 0) -> None:
        super().__init__()
        largest, heaviest = (one.abs().amax(0).clamp(min=1e-3) for one in (seen, linear.weight))
        self.uneven = bool(largest.max() > _UNEVEN_FROM * largest.median())
        self.even = nn.Buffer((heaviest / largest).sqrt() if self.uneven else torch.ones(1))
        low, high = (float(end) for end in (seen * self.even).aminmax())
        self.product = _Int8(linear.weight / self.even, linear.bias, min(low, 0), high, heads)

    def forward(self, inputs: Tensor) -> Any:
        return self.product(inputs * self.even if self.uneven else inputs)


class _TokenScale(nn.Module):
    """For inputs that no norm bounds, where one token can dwarf the others."""

    def __init__(self, linear: nn.Linear, seen: Tensor) -> None:
        super().__init__()
        self.signed = bool(seen.min() < _LOWEST_GELU)
        self.product = _Int8(linear.weight, None, -1 if self.signed else _LOWEST_GELU, 1)
        self.bias = linear.bias

    def forward(self, inputs: Tensor) -> Any:
        peak = (inputs.abs() if self.signed else inputs).amax(-1, keepdim=True)
        peak = peak.clamp(min=1e-6 if self.signed else 1.0)
        outputs = self.product(inputs / peak) * peak
        return outputs if self.bias is None else outputs + self.bias


@torch.no_grad()
def round_to_int8(module: TextPass, samples: Sequence[Tensor]) -> None:
    """Afterwards the module can be exported, but no longer computes anything in PyTorch."""
    # The table is most of a multilingual encoder, and loses too much in int8.
    table = module.model.get_input_embeddings()
    table.weight.data = table.weight.half()
    table.register_forward_hook(lambda _table, _ids, rows: rows.float())

    seen: dict[nn.Module, list[Tensor]] = defaultdict(list)
    parts = dict(module.named_modules())
    hooks = [
        part.register_forward_pre_hook(lambda part, inputs: seen[part].append(inputs[0][0]))
        for part in parts.values()
        if isinstance(part, nn.Linear)
    ]
    for ids in samples:
        module(ids)
    for hook in hooks:
        hook.remove()
    for name, part in parts.items():
        if isinstance(part, SelfAttention) and part.joined in seen:
            inputs = torch.cat(seen.pop(part.joined))
            module.set_submodule(name, _FixedScale(part.joined, inputs, part.heads))
        elif isinstance(part, nn.Linear) and part in seen:
            kind = _FixedScale if module.is_bounded(part) else _TokenScale
            module.set_submodule(name, kind(part, torch.cat(seen.pop(part))))
