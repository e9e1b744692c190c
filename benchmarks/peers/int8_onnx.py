"""The encoder on ONNX Runtime in int8: the bare pass, and the cost of a model for each policy."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import onnx
import onnxruntime as ort
import torch
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from tokenizers import Tokenizer

from benchmarks.peers.encoder import Embedder, prompted
from guardsmith.core.model.hub import fetch

Feed = dict[str, Any]


class _LastStates(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> Any:
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


@cache
def graphs(encoder: str, parent: Path) -> dict[str, Path]:
    """As it is usually exported, and after ONNX Runtime's transformer optimiser."""
    embedder, folder = Embedder(encoder), Path(mkdtemp(dir=parent))
    embedder.model.set_attn_implementation("eager")
    sample = embedder.tokens(["a few words to trace with", "and fewer"])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _LastStates(embedder.model).eval(),
            (sample.input_ids, sample.attention_mask),
            folder / "plain.onnx",
            dynamo=False,
            opset_version=17,
            input_names=["ids", "mask"],
            dynamic_axes={name: {0: "messages", 1: "tokens"} for name in ("ids", "mask")},
        )
    config = embedder.model.config
    fused = optimize_model(
        str(folder / "plain.onnx"), "bert", config.num_attention_heads, config.hidden_size
    )
    fused.save_model_to_file(str(folder / "fused.onnx"))
    made = {name: folder / f"{name}.onnx" for name in ("plain", "fused")}
    for path in made.values():
        quantize_dynamic(path, path, extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT})
    return made


def session(graph: Path, threads: int = 0, shares_cores: bool = False) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    if shares_cores:
        options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


class Feeder:
    """Straight through the tokenizers library, which is quicker than through transformers."""

    def __init__(self, encoder: str) -> None:
        self._encoder = encoder
        self._tokenizer = Tokenizer.from_file(str(fetch(encoder).path / "tokenizer.json"))
        self._tokenizer.enable_padding()
        self._tokenizer.enable_truncation(256)

    def __call__(self, texts: Sequence[str]) -> Feed:
        encoded = self._tokenizer.encode_batch_fast(prompted(self._encoder, texts))
        return {
            "ids": np.array([one.ids for one in encoded]),
            "mask": np.array([one.attention_mask for one in encoded]),
        }
