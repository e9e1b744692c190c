"""Turning a pretrained encoder into the ONNX graph that serves it."""

import copy
import io
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoTokenizer

from guardsmith.core.model import spec as names
from guardsmith.core.model.hub import ModelFolder
from guardsmith.core.model.languages import scripts_of
from guardsmith.core.model.network import PolicyPass, load_encoder, text_pass
from guardsmith.core.model.quantise import round_to_int8
from guardsmith.core.model.spec import EncoderSpec, encoder_prompt

WINDOW_TOKENS = 256
# With the caller's English samples, these show the range of the encoder's states.
_SAMPLES = (
    "hello!",
    "my order 4417 never arrived. pls help, i have been waiting since 3 march",
    "请问星期六分行几点开门",
    "bila pejabat dibuka pada hari sabtu?",
    "wann öffnet die filiale am samstag?",
    "когда открывается отделение?",
    "கிளை எப்போது திறக்கும்?",
)


def export_encoder(
    folder: ModelFolder, samples: Sequence[str]
) -> tuple[EncoderSpec, dict[str, bytes]]:
    model = load_encoder(folder)
    pretrained = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    sample = tokenizer.encode(_SAMPLES[0])
    inside = [index for index, added in enumerate(sample.special_tokens_mask) if not added]
    prompt = tokenizer.encode(encoder_prompt(folder.name), add_special_tokens=False).ids
    spec = EncoderSpec(
        name=folder.name,
        revision=folder.revision,
        opening_ids=sample.ids[: inside[0]] + prompt,
        closing_ids=sample.ids[inside[-1] + 1 :],
        window_tokens=_window_tokens(model.config) - len(prompt),
        scripts=scripts_of(tokenizer.decode([id_]) for id_ in tokenizer.get_vocab().values()),
    )
    encoded = tokenizer.encode_batch([*_SAMPLES, *samples], add_special_tokens=False)
    windows = [torch.tensor([spec.framed(one.ids[: spec.window_tokens])]) for one in encoded]
    return spec, {names.TOKENIZER: tokenizer.to_str().encode(), names.GRAPH: _graph(model, windows)}


def _window_tokens(config: Any) -> int:
    reach = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)
    # Room for the opening and closing tokens, and for RoBERTa's offset positions.
    return int(min(WINDOW_TOKENS, reach - 4))


class _Served(nn.Module):
    """The text's pass in int8, then the policies' in fp32 with their weights as inputs."""

    def __init__(self, model: Any, samples: Sequence[Tensor]) -> None:
        super().__init__()
        self.policy = PolicyPass(copy.deepcopy(model))
        self.text = text_pass(model)
        round_to_int8(self.text, samples)

    def forward(self, ids: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        texts, pooled = self.text(ids)
        logits = self.policy(texts, pooled, dict(zip(self.policy.shapes(), weights, strict=True)))
        return *logits, pooled, torch.stack(texts, 1)


def _graph(model: Any, samples: Sequence[Tensor]) -> bytes:
    served, graph = _Served(model, samples).eval(), io.BytesIO()
    weights = {key: torch.zeros(2, *shape) for key, shape in served.policy.shapes().items()}
    dynamic = {key: {0: "policies"} for key in weights} | {
        "ids": {0: "messages", 1: "tokens"},
        "logits": {0: "policies", 1: "messages"},
        "unfloored": {0: "policies", 1: "messages"},
        "pooled": {0: "messages"},
        "states": {0: "messages", 2: "tokens"},
    }
    with warnings.catch_warnings(), torch.no_grad():
        # The newer exporter needs more packages and several times as long for the same graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            served,
            (samples[1].repeat(3, 1), *weights.values()),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=["ids", *weights],
            output_names=["logits", "unfloored", "pooled", "states"],
            dynamic_axes=dynamic,
        )
    return graph.getvalue()
