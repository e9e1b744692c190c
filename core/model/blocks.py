"""The policy token's way through one encoder layer, for each supported architecture.

The token reads the text's frozen states and the text never reads the token, so a policy's LoRA
changes nothing that another policy sees. Tensors lead with N: messages in training, where one
policy's factors broadcast, and policies in serving, where one message's states do.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, cast

from torch import Tensor, nn

# Projection name -> LoRA's (A, B), transposed to multiply from the right, with the scale in B.
Factors = Mapping[str, tuple[Tensor, Tensor]]


class Block(nn.Module):
    """One frozen layer, as the policy token passes it."""

    # Our name for each adapted projection -> its path within the transformers layer.
    ATTENTION: ClassVar[dict[str, str]]
    FEED_FORWARD: ClassVar[dict[str, str]]

    def __init__(self, layer: Any, heads: int, last: bool) -> None:
        super().__init__()
        self.layer = layer
        self.heads = heads
        # The head reads the last attention directly: as accurate, and a quarter less work.
        self.last = last
        self.paths = self.ATTENTION if last else self.ATTENTION | self.FEED_FORWARD
        self.frozen = nn.ModuleDict(
            {name: layer.get_submodule(path) for name, path in self.paths.items()}
        )
        self.head_size = self.weight("query").shape[0] // heads

    def forward(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        token = self._attend(token, text, padding, factors)
        return token if self.last else self._feed_forward(token, factors)

    def _attend(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        raise NotImplementedError

    def _feed_forward(self, token: Tensor, factors: Factors) -> Tensor:
        raise NotImplementedError

    def weight(self, name: str) -> Tensor:
        return self.frozen[name].get_parameter("weight")

    def _project(self, name: str, token: Tensor, factors: Factors) -> Tensor:
        down, up = factors[name]
        projected: Tensor = self.frozen[name](token)
        return projected + token @ down @ up

    def _by_head(self, up: Tensor) -> Tensor:
        """LoRA's B as (N, heads, rank, head size)."""
        rank, width = (int(size) for size in up.shape[-2:])
        return up.reshape(-1, rank, width // self.head_size, self.head_size).transpose(1, 2)

    def _read(
        self, relevance: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        """Attend to the text, then apply the value projection once a head, not once a word."""
        if padding is not None:
            relevance = relevance + padding
        attended = relevance.softmax(-1) @ text
        width = int(text.shape[-1])
        weight = self.weight("value").view(-1, self.head_size, width).transpose(1, 2)
        groups, shared = int(weight.shape[0]), self.heads // int(weight.shape[0])
        attended = attended.reshape(-1, groups, shared, width)
        frozen = attended.transpose(0, 1).reshape(groups, -1, width) @ weight
        frozen = frozen.reshape(groups, -1, shared * self.head_size).transpose(0, 1)
        down, up = factors["value"]
        low = (attended.reshape(-1, self.heads, width) @ down).reshape(
            -1, groups, shared, int(down.shape[-1])
        )
        size = self.heads * self.head_size
        return frozen.reshape(-1, 1, size) + (low @ self._by_head(up)).reshape(-1, 1, size)


class BertBlock(Block):
    ATTENTION: ClassVar[dict[str, str]] = {
        "query": "attention.self.query",
        "key": "attention.self.key",
        "value": "attention.self.value",
        "merge": "attention.output.dense",
    }
    FEED_FORWARD: ClassVar[dict[str, str]] = {
        "expand": "intermediate.dense",
        "contract": "output.dense",
    }

    def _attend(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        query = self._project("query", token, factors) * self.head_size**-0.5
        query = query.reshape(-1, self.heads, self.head_size)
        # q.(Wx) = (qW).x, so the text needs no adapted keys. The key bias cancels in the softmax.
        weight = self.weight("key").view(self.heads, self.head_size, -1)
        down, up = factors["key"]
        low = (query.unsqueeze(2) @ self._by_head(up).transpose(2, 3)).squeeze(2)
        probe = (query.transpose(0, 1) @ weight).transpose(0, 1) + low @ down.transpose(-1, -2)
        read = self._read(probe @ text.transpose(-1, -2), text, padding, factors)
        merged = self._project("merge", read + self.frozen["value"].get_parameter("bias"), factors)
        return cast(Tensor, self.layer.attention.output.LayerNorm(token + merged))

    def _feed_forward(self, token: Tensor, factors: Factors) -> Tensor:
        inner = self.layer.intermediate.intermediate_act_fn(self._project("expand", token, factors))
        outer = self._project("contract", inner, factors)
        return cast(Tensor, self.layer.output.LayerNorm(token + outer))


class GemmaBlock(Block):
    """The token has no position, so nothing is rotated. Keys are normed, so they take no LoRA."""

    ATTENTION: ClassVar[dict[str, str]] = {
        "query": "self_attn.q_proj",
        "value": "self_attn.v_proj",
        "merge": "self_attn.o_proj",
    }
    FEED_FORWARD: ClassVar[dict[str, str]] = {
        "gate": "mlp.gate_proj",
        "expand": "mlp.up_proj",
        "contract": "mlp.down_proj",
    }

    def _attend(
        self, token: Tensor, text: Tensor, padding: Tensor | None, factors: Factors
    ) -> Tensor:
        layer, attention = self.layer, self.layer.self_attn
        text = layer.input_layernorm(text)
        groups = attention.k_proj.out_features // self.head_size
        keys = attention.k_norm(attention.k_proj(text).unflatten(2, (groups, self.head_size)))
        query = self._project("query", layer.input_layernorm(token), factors)
        query = attention.q_norm(query.reshape(-1, groups, self.heads // groups, self.head_size))
        relevance = (query * attention.scaling @ keys.permute(0, 2, 3, 1)).flatten(1, 2)
        merged = self._project("merge", self._read(relevance, text, padding, factors), factors)
        return token + cast(Tensor, layer.post_attention_layernorm(merged))

    def _feed_forward(self, token: Tensor, factors: Factors) -> Tensor:
        layer = self.layer
        normed = layer.pre_feedforward_layernorm(token)
        gate = layer.mlp.act_fn(self._project("gate", normed, factors))
        inner = gate * self._project("expand", normed, factors)
        outer = self._project("contract", inner, factors)
        return token + cast(Tensor, layer.post_feedforward_layernorm(outer))
