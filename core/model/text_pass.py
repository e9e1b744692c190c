"""The frozen encoder's pass, in the shape that is exported.

A batch holds windows of one length, so there is no padding and no mask.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

ADAPTED_LAYERS = 3
_POOLED_LAYERS = 5


def pooled_layers(depth: int) -> list[int]:
    """Spread over the upper two thirds: the middle keeps wording that the top has let go."""
    return sorted(set(torch.linspace(depth / 3, depth - 1, _POOLED_LAYERS).round().int().tolist()))


class TextPass(nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def hidden_states(self, ids: Tensor) -> Iterator[Tensor]:
        """The embeddings, then each layer's output."""
        raise NotImplementedError

    def is_bounded(self, linear: nn.Linear) -> bool:
        """Whether a few samples show the whole range of that layer's input."""
        return False

    def forward(self, ids: Tensor) -> tuple[list[Tensor], Tensor]:
        """What goes into each adapted layer, and the means of several layers side by side."""
        # The last layer is never run: its output adds nothing that the heads can use.
        depth = self.model.config.num_hidden_layers
        hidden = list(islice(self.hidden_states(ids), depth))
        means = torch.stack([hidden[at].mean(1) for at in pooled_layers(depth)], 1)
        pooled = nn.functional.layer_norm(means, (self.model.config.hidden_size,))
        return hidden[-ADAPTED_LAYERS:], pooled.flatten(1)


class SelfAttention(nn.Module):
    """BERT's, with query, key and value as one product, as ONNX Runtime's operator has it."""

    def __init__(self, attention: Any, heads: int) -> None:
        super().__init__()
        parts = (attention.query, attention.key, attention.value)
        self.heads = heads
        self.joined = nn.Linear(attention.query.in_features, 3 * attention.query.out_features)
        self.joined.weight.data = torch.cat([part.weight for part in parts])
        self.joined.bias.data = torch.cat([part.bias for part in parts])

    def forward(self, hidden: Tensor) -> Tensor:
        query, key, value = (
            self.joined(hidden).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        read = nn.functional.scaled_dot_product_attention(query, key, value)
        return read.transpose(1, 2).flatten(2)


class BertTextPass(TextPass):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        heads = model.config.num_attention_heads
        self.attentions = nn.ModuleList(
            SelfAttention(layer.attention.self, heads) for layer in model.encoder.layer
        )

    def is_bounded(self, linear: nn.Linear) -> bool:
        return bool(linear.in_features == self.model.config.hidden_size)

    def hidden_states(self, ids: Tensor) -> Iterator[Tensor]:
        hidden = self.model.embeddings(input_ids=ids)
        yield hidden
        for layer, attention in zip(self.model.encoder.layer, self.attentions, strict=True):
            hidden = layer.feed_forward_chunk(layer.attention.output(attention(hidden), hidden))
            yield hidden


class GemmaTextPass(TextPass):
    """A window fits inside the sliding attention's reach, so no layer needs a mask."""

    def hidden_states(self, ids: Tensor) -> Iterator[Tensor]:
        model = self.model
        hidden = model.embed_tokens(ids)
        yield hidden
        positions = torch.arange(ids.shape[1]).unsqueeze(0)
        kinds = model.config.layer_types
        rotations = {kind: model.rotary_emb(hidden, positions, kind) for kind in sorted(set(kinds))}
        for layer, kind in zip(model.layers, kinds, strict=True):
            hidden = layer(hidden, position_embeddings=rotations[kind])
            yield hidden
