"""The serving path on ONNX Runtime. Calibration scores on it too, and training reads its states.

The int8 graph takes its scales from its input, so it is given one window a call: a score then
never depends on what else is being scored.
"""

import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

import numpy as np
import onnxruntime as ort
import regex
from numpy.typing import NDArray
from safetensors.numpy import load as load_tensors
from tokenizers import Tokenizer

from guardsmith.core.model import spec as names
from guardsmith.core.model.languages import Reader
from guardsmith.core.model.normalise import normalise
from guardsmith.core.model.spec import MAX_CHARACTERS, EncoderSpec
from guardsmith.core.model.windows import cover, sentences

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES = os.cpu_count() or 1
_WORDS = regex.compile(r"[\p{L}\p{N}]")


class NoJudgment(StrEnum):
    TOO_LONG = "too_long"
    UNREADABLE = "unreadable"

    @property
    def explanation(self) -> str:
        return {
            "too_long": f"The text is longer than the limit of {MAX_CHARACTERS:,} characters.",
            "unreadable": "The text is in a language that this encoder cannot read.",
        }[self]


@dataclass(frozen=True)
class Scores:
    """One score a policy. With no judgment each is 1, so that no threshold lets the text by."""

    values: NDArray[np.float64]
    no_judgment: NoJudgment | None = None
    # The text's pooled vector, where the encoder ran.
    vector: Floats | None = None


def _session(graph: bytes, bulk: bool) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1 if bulk else min(4, _CORES)
    # Two graphs take turns; threads left spinning for one would slow the other.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, on every core, holding only a few items at a time."""
    with ThreadPoolExecutor(_CORES) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) >= 8 * _CORES:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class Encoder:
    def __init__(self, spec: EncoderSpec, read: Callable[[str], bytes], bulk: bool = False) -> None:
        """`bulk` gives each text one core, for `in_parallel`; otherwise one text has them all."""
        ort.disable_telemetry_events()
        self.spec = spec
        self._tokenizer = Tokenizer.from_buffer(read(names.TOKENIZER))
        # "[SEP]" in a message is text like any other.
        self._tokenizer.encode_special_tokens = True
        self._reader = Reader(spec.scripts)
        self._text_graph = _session(read(names.TEXT_GRAPH), bulk)
        self.policy_graph = _session(read(names.POLICY_GRAPH), bulk)

    def _ids(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def windows(self, text: str) -> list[list[int]] | NoJudgment:
        """What to score: nothing for a text with no words, and sentences for a long one."""
        if len(text) > MAX_CHARACTERS:
            return NoJudgment.TOO_LONG
        text = normalise(text)
        if not _WORDS.search(text):
            return []
        ids = self._ids(text)
        if not self._reader.can_read(text, len(ids)):
            return NoJudgment.UNREADABLE
        size = self.spec.window_tokens
        if len(ids) <= size:
            return [ids]
        return [part for sentence in sentences(text) for part in cover(self._ids(sentence), size)]

    def encode(self, window: Sequence[int]) -> tuple[Floats, Floats]:
        """The states that policy tokens read (layer, token, width), and the pooled vector."""
        ids = np.array([[*self.spec.opening_ids, *window, *self.spec.closing_ids]], np.int64)
        states, pooled = self._text_graph.run(None, {"ids": ids})
        return states, pooled


def graph_inputs(files: Mapping[str, bytes]) -> dict[str, Floats]:
    """An adapter's tensors as the policy graph takes them."""
    config = json.loads(files[names.LORA_CONFIG])
    inputs = dict(load_tensors(files[names.HEAD_WEIGHTS]))
    for key, weight in load_tensors(files[names.LORA_WEIGHTS]).items():
        scale = config["lora_alpha"] / config["r"] if ".lora_B." in key else 1
        inputs[key.removeprefix("base_model.model.")] = weight.T * np.float32(scale)
    return inputs


class Scorer:
    """Any number of policies from one pass of their shared encoder."""

    def __init__(self, encoder: Encoder, adapters: Iterable[Mapping[str, bytes]]) -> None:
        self.encoder = encoder
        inputs = [graph_inputs(files) for files in adapters]
        self._policies = len(inputs)
        self._weights = {
            key: np.ascontiguousarray(np.stack([one.pop(key) for one in inputs]))
            for key in list(inputs[0])
        }

    def logits(self, states: Floats, pooled: Floats) -> Floats:
        feed = {"states": states, "pooled": pooled, **self._weights}
        logits: Floats = self.encoder.policy_graph.run(None, feed)[0]
        return logits

    def score(self, text: str) -> Scores:
        windows = self.encoder.windows(text)
        if isinstance(windows, NoJudgment):
            return Scores(np.ones(self._policies), windows)
        if not windows:
            return Scores(np.zeros(self._policies))
        logits, vectors = [], []
        for window in windows:
            states, pooled = self.encoder.encode(window)
            logits.append(self.logits(states, pooled))
            vectors.append(pooled[0])
        strongest = np.max(logits, axis=0).astype(np.float64) - 0.5 * np.log(len(windows))
        return Scores(np.exp(-np.logaddexp(0, -strongest)), vector=np.mean(vectors, axis=0))

    def score_all(self, texts: Iterable[str]) -> Iterator[Scores]:
        return in_parallel(self.score, texts)
