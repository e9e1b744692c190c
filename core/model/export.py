"""Turning a pretrained encoder into the two ONNX graphs that serve it."""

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
from guardsmith.core.model.quantise import prepare_for_rounding, to_int8
from guardsmith.core.model.spec import EncoderSpec

WINDOW_TOKENS = 256
# The channels that run large are the same for any text, so a few sentences find them.
_SAMPLES = (
    "hello!",
    "what time does the branch on orchard road open on saturday, and do i need my passport?",
    "my order 4417 never arrived. pls help, i have been waiting since 3 march",
    "wah, this thing so confusing lah. can explain again or not?",
)


def export_encoder(folder: ModelFolder) -> tuple[EncoderSpec, dict[str, bytes]]:
    model = load_encoder(folder)
    pretrained = AutoTokenizer.from_pretrained(folder.path, trust_remote_code=False)
    tokenizer = Tokenizer.from_str(pretrained.backend_tokenizer.to_str())
    tokenizer.no_truncation()
    tokenizer.no_padding()
    sample = tokenizer.encode(_SAMPLES[0])
    inside = [index for index, added in enumerate(sample.special_tokens_mask) if not added]
    spec = EncoderSpec(
        name=folder.name,
        revision=folder.revision,
        opening_ids=sample.ids[: inside[0]],
        closing_ids=sample.ids[inside[-1] + 1 :],
        window_tokens=_window_tokens(model.config),
        scripts=scripts_of(tokenizer.decode([id_]) for id_ in tokenizer.get_vocab().values()),
    )
    samples = [torch.tensor([tokenizer.encode(text).ids]) for text in _SAMPLES]
    return spec, {
        names.TOKENIZER: tokenizer.to_str().encode(),
        # First, because the text graph rescales the model's weights.
        names.POLICY_GRAPH: _policy_graph(PolicyPass(model)),
        names.TEXT_GRAPH: _text_graph(model, samples),
    }


def _window_tokens(config: Any) -> int:
    reach = min(config.max_position_embeddings, getattr(config, "sliding_window", None) or 2**31)
    # Room for the opening and closing tokens, and for RoBERTa's offset positions.
    return int(min(WINDOW_TOKENS, reach - 4))


def _trace(
    module: nn.Module,
    inputs: dict[str, Tensor],
    outputs: list[str],
    dynamic: dict[str, dict[int, str]],
) -> bytes:
    graph = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        # The newer exporter needs more packages and several times as long for the same graph.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            graph,  # type: ignore[arg-type]
            dynamo=False,
            opset_version=20,
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=dynamic,
        )
    return graph.getvalue()


class _PositionalWeights(nn.Module):
    def __init__(self, policy: PolicyPass) -> None:
        super().__init__()
        self.policy = policy
        self.keys = list(policy.shapes())

    def forward(self, states: Tensor, pooled: Tensor, *weights: Tensor) -> Any:
        return self.policy(states, pooled, dict(zip(self.keys, weights, strict=True)))


def _policy_graph(policy: PolicyPass) -> bytes:
    """Stays in fp32: a shared int8 scale would let one policy move another's score."""
    weights = {key: torch.zeros(2, *shape) for key, shape in policy.shapes().items()}
    inputs = {
        "states": torch.zeros(len(policy.stack), 5, policy.width),
        "pooled": torch.zeros(1, policy.pooled_width),
    }
    dynamic = {"states": {1: "tokens"}} | {key: {0: "policies"} for key in [*weights, "logits"]}
    return _trace(_PositionalWeights(policy), inputs | weights, ["logits"], dynamic)


def _text_graph(model: Any, samples: Sequence[Tensor]) -> bytes:
    module = text_pass(model)
    prepare_for_rounding(module, samples)
    dynamic = {"ids": {1: "tokens"}, "states": {1: "tokens"}}
    return to_int8(_trace(module, {"ids": samples[1]}, ["states", "pooled"], dynamic))
