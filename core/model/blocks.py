"""The policy token's way through one encoder layer, for each supported architecture.

The token reads the text's frozen states and the text never reads the token, so a policy's LoRA
changes nothing that another policy sees. It skips the feed-forward, which is two thirds of a
layer's work and adds no accuracy. A token is (policy, message, width) and a text is
(message, token, width).
"""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from torch import Tensor, nn

# Projection name -> each policy's LoRA A and B as PEFT has them, with the scale in B.
Factors = Mapping[str, tuple[Tensor, Tensor]]


class Block(nn.Module):
    """One frozen layer's attention, as the policy token passes it."""

    # Our name for each adapted projection -> its path within the transformers layer.
    PATHS: ClassVar[dict[str, str]]

    def __init__(self, layer: Any, heads: int) -> None:
        super().__init__()
        self.layer = layer
        self.heads = heads
        self.frozen = nn.ModuleDict(
            {name: layer.get_submodule(path) for name, path in self.PATHS.items()}
        )
        self.head_size = self.weight("query").shape[0] // heads
        # As (head, width, head size). Heads that share their values get a copy each.
        values = self.weight("value").unflatten(0, (-1, self.head_size)).transpose(1, 2)
        self.shared = heads // len(values)
        self.values = nn.Buffer(values.repeat_interleave(self.shared, 0).contiguous())

    def weight(self, name: str) -> Tensor:
        return self.frozen[name].get_parameter("weight")

    def features(self, token: Tensor) -> Tensor:
        """The token as the heads read it: on about the same scale at every layer."""
        return token

    def _project(self, name: str, token: Tensor, factors: Factors) -> Tensor:
        down, up = (factor.transpose(1, 2) for factor in factors[name])
        return cast(Tensor, self.frozen[name](token)) + token @ down @ up

    def _by_head(self, up: Tensor) -> Tensor:
        """LoRA's B as (policy, head, head size, rank)."""
        width, rank = (int(size) for size in up.shape[-2:])
        return up.reshape(-1, width // self.head_size, self.head_size, rank)

    def _read(
        self, relevance: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        """Attend to the text, then apply the value projection once a head, not once a word.

        `relevance` is (message, head, policy, token).
        """
        messages, tokens, width = text.shape[0], text.shape[1], int(text.shape[2])
        attention = (relevance if padding is None else relevance + padding).softmax(-1)
        attended = attention.reshape(messages, -1, tokens) @ text
        attended = attended.reshape(messages, self.heads, -1, width).transpose(0, 1)
        frozen = attended.reshape(self.heads, -1, width) @ self.values
        frozen = frozen.reshape(self.heads, messages, -1, self.head_size).permute(2, 1, 0, 3)
        down, up = factors["value"]
        up = self._by_head(up)
        if self.shared > 1:
            up = up.repeat_interleave(self.shared, 1)
        low = attention.transpose(1, 2) @ _lowered(text, down).transpose(2, 3)
        low = low.permute(1, 2, 0, 3) @ up.transpose(2, 3)
        return (frozen + low.transpose(1, 2)).reshape(-1, messages, self.heads * self.head_size)


def _lowered(text: Tensor, down: Tensor) -> Tensor:
    """The text through every policy's A in one product, as (message, policy, rank, token)."""
    rank, width = (int(size) for size in down.shape[-2:])
    lowered = text @ down.reshape(-1, width).T
    return lowered.transpose(1, 2).reshape(text.shape[0], -1, rank, text.shape[1])


class BertBlock(Block):
    PATHS: ClassVar[dict[str, str]] = {
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "merge": "attention.output.dense",
    }

    def forward(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        messages, tokens, width = text.shape[0], text.shape[1], int(text.shape[2])
        query = self._project("query", token, factors)
        query = query.reshape(-1, messages, self.heads, self.head_size)
        # q.(Wx) = (qW).x, so the text needs no adapted keys. The key bias cancels in the softmax.
        keys = self.weight("key").view(self.heads, self.head_size, width)
        probe = query.permute(2, 1, 0, 3).reshape(self.heads, -1, self.head_size) @ keys
        probe = probe.reshape(self.heads, messages, -1, width).transpose(0, 1)
        frozen = probe.reshape(messages, -1, width) @ text.transpose(1, 2)
        frozen = frozen.reshape(messages, self.heads, -1, tokens)
        down, up = factors["key"]
        low = (query.transpose(1, 2) @ self._by_head(up)).permute(2, 0, 1, 3)
        relevance = frozen + (low @ _lowered(text, down)).transpose(1, 2)
        read = self._read(relevance * self.head_size**-0.5, text, padding, factors)
        merged = self._project("merge", read + self.frozen["value"].get_parameter("bias"), factors)
        return cast(Tensor, self.layer.attention.output.LayerNorm(token + merged))


class GemmaBlock(Block):
    """The token has no position, so nothing is rotated. Keys are normed, so they take no LoRA."""

    PATHS: ClassVar[dict[str, str]] = {
        "query": "self_attn.q_proj",
        "value": "self_attn.v_proj",
        "merge": "self_attn.o_proj",
    }

    def features(self, token: Tensor) -> Tensor:
        return nn.functional.layer_norm(token, (self.layer.hidden_size,))

    def forward(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        layer, attention = self.layer, self.layer.self_attn
        messages, tokens, text = text.shape[0], text.shape[1], layer.input_layernorm(text)
        groups = attention.k_proj.out_features // self.head_size
        keys = attention.k_norm(
            attention.k_proj(text).reshape(messages, -1, groups, self.head_size)
        )
        query = self._project("query", layer.input_layernorm(token), factors)
        query = attention.q_norm(query.reshape(-1, messages, groups, self.shared, self.head_size))
        relevance = query * attention.scaling @ keys.permute(0, 2, 3, 1)
        relevance = relevance.reshape(-1, messages, self.heads, tokens).permute(1, 2, 0, 3)
        merged = self._project("merge", self._read(relevance, text, padding, factors), factors)
        return token + cast(Tensor, layer.post_attention_layernorm(merged))
