"""The PyTorch model: which encoders are supported, and a policy's path from states to a logit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.model.blocks import BertBlock, Block, GemmaBlock
from guardsmith.core.model.hub import ModelFolder
from guardsmith.core.model.pretrained import loading
from guardsmith.core.model.text_pass import (
    ADAPTED_LAYERS,
    BertTextPass,
    GemmaTextPass,
    TextPass,
    pooled_layers,
)

LORA_RANK = 8
# Being off the policy's subject lowers a logit to about this and no further, so such messages
# keep their order and stay above the plainly compliant ones. A product would sink them.
OUT_OF_SCOPE_LOGIT = -1.5
_OUT_OF_SCOPE_SLOPE = 0.02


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
    return FAMILIES[model.config.model_type].text_pass(model).eval()


class PolicyPass(nn.Module):
    """Takes a policy's weights as arguments, so one exported graph serves every policy."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        family = FAMILIES[model.config.model_type]
        layers = list(enumerate(model.get_submodule(family.layers)))[-ADAPTED_LAYERS:]
        self.width: int = model.config.hidden_size
        self.pooled_width = self.width * len(pooled_layers(model.config.num_hidden_layers))
        self.stack = [
            (f"{family.layers}.{number}", family.block(layer, model.config.num_attention_heads))
            for number, layer in layers
        ]
        self.blocks = nn.ModuleList(block for _, block in self.stack)

    def adapted(self) -> dict[str, Tensor]:
        """The frozen weight of each module that takes a LoRA, by its path in the encoder."""
        return {
            f"{prefix}.{path}": block.weight(name)
            for prefix, block in self.stack
            for name, path in block.PATHS.items()
        }

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Every weight that one policy brings. Its two heads are violation and scope."""
        shapes: dict[str, tuple[int, ...]] = {
            "token_weight": (self.width * len(self.stack), 2),
            "pooled_weight": (self.pooled_width, 2),
            "bias": (1, 2),
        }
        for path, weight in self.adapted().items():
            shapes[f"{path}.lora_A.weight"] = (LORA_RANK, weight.shape[1])
            shapes[f"{path}.lora_B.weight"] = (weight.shape[0], LORA_RANK)
        return shapes

    def token(
        self, texts: Sequence[Tensor], mask: Tensor | None, weights: Mapping[str, Tensor]
    ) -> Tensor:
        """Each policy's token for each message, after each layer, side by side."""
        if mask is None:
            token, padding = texts[0].mean(1).unsqueeze(0), None
        else:
            mask = mask.unsqueeze(1)
            token = (mask / mask.sum(2, keepdim=True) @ texts[0]).transpose(0, 1)
            padding = mask.log().unsqueeze(1)
        features = []
        for (prefix, block), text in zip(self.stack, texts, strict=True):
            factors = {
                name: (
                    weights[f"{prefix}.{path}.lora_A.weight"],
                    weights[f"{prefix}.{path}.lora_B.weight"],
                )
                for name, path in block.PATHS.items()
            }
            token = block(token, text, padding, factors)
            features.append(block.features(token))
        return torch.cat(features, 2)

    def forward(
        self, texts: Sequence[Tensor], pooled: Tensor, weights: Mapping[str, Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Logits as (policy, message), with the floor and without it.

        A text must be over the line and on the subject.
        """
        both = self.token(texts, None, weights) @ weights["token_weight"]
        violation, scope = (both + pooled @ weights["pooled_weight"] + weights["bias"]).unbind(2)
        floor = OUT_OF_SCOPE_LOGIT + _OUT_OF_SCOPE_SLOPE * violation
        return torch.minimum(violation, torch.maximum(scope, floor)), torch.minimum(
            violation, scope
        )
