"""The pretrained encoder as every peer gets it, with the prompt that it expects."""

from collections.abc import Sequence
from typing import Any

import torch
import transformers
from torch import Tensor

from guardsmith.core.model.pretrained import load_pretrained
from guardsmith.core.model.spec import encoder_prompt


def prompted(name: str, texts: Sequence[str]) -> list[str]:
    return [encoder_prompt(name) + text for text in texts]


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self.tokenizer, self.model = load_pretrained(name, transformers.AutoModel)

    def tokens(self, texts: Sequence[str]) -> Any:
        return self.tokenizer(
            prompted(self.name, texts),
            padding=True,
            truncation=True,
            max_length=256,
            return_tensors="pt",
        ).to(self.model.device)

    def pooled(self, texts: Sequence[str], **options: Any) -> Tensor:
        inputs = self.tokens(texts)
        mask = inputs.attention_mask.unsqueeze(2)
        hidden: Tensor = self.model(**inputs, **options).last_hidden_state
        return torch.div((hidden * mask).sum(1), mask.sum(1))

    @torch.no_grad()
    def all_pooled(self, texts: Sequence[str]) -> Tensor:
        order = torch.tensor([len(text) for text in texts]).argsort()
        parts = [self.pooled([texts[at] for at in some]) for some in order.split(32)]
        return torch.cat(parts)[order.argsort()]
