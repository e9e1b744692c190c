"""The PyTorch model: which encoders are supported, and a policy's path from states to a logit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.model.blocks import BertBlock, Block, GemmaBlock
from guardsmith.core.model.hub import ModelFolder
from guardsmith.core.model.pretrained import loading
from guardsmith.core.model.text_pass import BertTextPass, GemmaTextPass, TextPass

ADAPTED_LAYERS = 3
LORA_RANK = 8
# A message outside the policy's subject scores at most this logit. Capping it, where a product
# of probabilities would sink it, leaves it ranked above messages that are plainly compliant.
OUT_OF_SCOPE_CAP = -1.0


@dataclass(frozen=True)
class Family:
    layers: str
    block: type[Block]
    text_pass: type[TextPass]


_BERT = Family("encoder.layer", BertBlock, BertTextPass)
FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "gemma3_text": Family("layers", GemmaBlock, GemmaTextPass),
}


def load_encoder(folder: ModelFolder) -> Any:
    with loading(folder.name):
        config = transformers.AutoConfig.from_pretrained(folder.path, trust_remote_code=False)
    if config.model_type not in FAMILIES or not getattr(
        config, "use_bidirectional_attention", True
    ):
        raise GuardsmithError(
            f"{folder.name} is a {config.model_type} model, which cannot be the encoder. Choose "
            "one of the BERT, RoBERTa, XLM-R or EmbeddingGemma families."
        )
    with loading(folder.name):
        model = transformers.AutoModel.from_pretrained(
            folder.path, dtype=torch.float32, attn_implementation="eager", use_safetensors=True
        )
    return model.eval().requires_grad_(False)


def text_pass(model: Any) -> TextPass:
    layers = min(ADAPTED_LAYERS, model.config.num_hidden_layers)
    return FAMILIES[model.config.model_type].text_pass(model, layers).eval()


class PolicyPass(nn.Module):
    """Takes a policy's weights as arguments, so one exported graph serves every policy."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        family = FAMILIES[model.config.model_type]
        layers = list(enumerate(model.get_submodule(family.layers)))[-ADAPTED_LAYERS:]
        self.width: int = model.config.hidden_size
        self.pooled_width = self.width * (len(layers) + 1)
        self.stack = [
            (
                f"{family.layers}.{number}",
                family.block(layer, model.config.num_attention_heads, number == layers[-1][0]),
            )
            for number, layer in layers
        ]
        self.blocks = nn.ModuleList(block for _, block in self.stack)

    def adapted(self) -> dict[str, Tensor]:
        """The frozen weight of each module that takes a LoRA, by its path in the encoder."""
        return {
            f"{prefix}.{path}": block.weight(name)
            for prefix, block in self.stack
            for name, path in block.paths.items()
        }

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every weight that one policy brings."""
        shapes: dict[str, tuple[int, ...]] = {
            "token_weight": (self.width,),
            "pooled_weight": (self.pooled_width,),
            "bias": (1,),
            "scope_weight": (self.pooled_width,),
            "scope_bias": (1,),
        }
        for path, weight in self.adapted().items():
            shapes[f"{path}.lora_A.weight"] = (weight.shape[1], LORA_RANK)
            shapes[f"{path}.lora_B.weight"] = (LORA_RANK, weight.shape[0])
        return shapes

    def token(self, states: Tensor, mask: Tensor | None, weights: Mapping[str, Tensor]) -> Tensor:
        """The policy token's final state. `states` is (layer, message, token, width)."""
        texts = states.unbind(0)
        if mask is None:
            token, padding = texts[0].mean(1, keepdim=True), None
        else:
            mask = mask.unsqueeze(1)
            token, padding = mask / mask.sum(2, keepdim=True) @ texts[0], mask.log()
        for (prefix, block), text in zip(self.stack, texts, strict=True):
            factors = {
                name: (
                    weights[f"{prefix}.{path}.lora_A.weight"],
                    weights[f"{prefix}.{path}.lora_B.weight"],
                )
                for name, path in block.paths.items()
            }
            token = block(token, text, padding, factors)
        return token.squeeze(1)

    def forward(self, states: Tensor, pooled: Tensor, weights: Mapping[str, Tensor]) -> Tensor:
        """Each policy's logit for one window."""
        token = self.token(states.unsqueeze(1), None, weights)

        def dot(features: Tensor, name: str) -> Tensor:
            return (features * weights[name]).sum(-1, keepdim=True)

        violation = dot(token, "token_weight") + dot(pooled, "pooled_weight") + weights["bias"]
        out_of_scope = torch.sigmoid(-dot(pooled, "scope_weight") - weights["scope_bias"])
        return (violation - out_of_scope * (violation - OUT_OF_SCOPE_CAP).relu()).squeeze(-1)
