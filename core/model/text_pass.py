"""The frozen encoder's pass over one window, in the shape that is exported."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn


class TextPass(nn.Module):
    def __init__(self, model: Any, adapted_layers: int) -> None:
        super().__init__()
        self.model = model
        self.adapted_layers = adapted_layers

    def hidden_states(self, ids: Tensor) -> Iterator[Tensor]:
        """The embeddings, then each layer's output."""
        raise NotImplementedError

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        top = torch.cat(list(self.hidden_states(ids))[-self.adapted_layers - 1 :])
        pooled = nn.functional.layer_norm(top.mean(1), (self.model.config.hidden_size,))
        return top[:-1], pooled.reshape(1, -1)


class BertTextPass(TextPass):
    """One window has no padding, so it needs no mask, and query, key and value are one product."""

    def __init__(self, model: Any, adapted_layers: int) -> None:
        super().__init__(model, adapted_layers)
        width = model.config.hidden_size
        self.heads = model.config.num_attention_heads
        self.joined = nn.ModuleList()
        for layer in model.encoder.layer:
            parts = layer.attention.self
            scale = (width // self.heads) ** -0.5
            joined = nn.Linear(width, 3 * width)
            for name in ("weight", "bias"):
                query, key, value = (
                    part.get_parameter(name) for part in (parts.query, parts.key, parts.value)
                )
                joined.get_parameter(name).data = torch.cat([query * scale, key, value])
            self.joined.append(joined)

    def hidden_states(self, ids: Tensor) -> Iterator[Tensor]:
        width = self.model.config.hidden_size
        hidden = self.model.embeddings(input_ids=ids)
        yield hidden
        for layer, joined in zip(self.model.encoder.layer, self.joined, strict=True):
            heads = joined(hidden).reshape(-1, 3 * self.heads, width // self.heads).transpose(0, 1)
            query, key, value = heads.split(self.heads)
            read = (query @ key.transpose(1, 2)).softmax(-1) @ value
            attended = layer.attention.output(read.transpose(0, 1).reshape(1, -1, width), hidden)
            hidden = layer.feed_forward_chunk(attended)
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
