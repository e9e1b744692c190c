"""Time for one message, tokenising included. Methods take turns, so all meet the same noise."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from peft import get_peft_model

from benchmarks.peers import full_lora, int8_onnx, zero_shot
from benchmarks.peers.encoder import Embedder
from benchmarks.product import Bench
from benchmarks.report import table
from guardsmith import Guard

Check = Callable[[str], object]
_ROUNDS, _A_ROUND = 12, 25
_POLICIES = 8


def _in_turns(
    methods: Mapping[str, tuple[Check, int]], texts: Sequence[str]
) -> dict[str, list[float]]:
    """Each method's milliseconds for every message that it got. Slow ones get fewer a round."""
    taken: dict[str, list[float]] = {name: [] for name in methods}
    for start in range(0, _ROUNDS * _A_ROUND, _A_ROUND):
        for name, (check, count) in methods.items():
            # The last method's threads spin for a while after it ends.
            time.sleep(0.2)
            check(f"a message to warm up on, number {start}")
            for text in texts[start : start + count]:
                started = time.perf_counter()
                check(text)
                taken[name].append(1000 * (time.perf_counter() - started))
    return taken


def _onnx(bench: Bench, kind: str, models: int) -> Check:
    graph, feed = (
        int8_onnx.graphs(bench.encoder, bench.folder)[kind],
        int8_onnx.Feeder(bench.encoder),
    )
    sessions = [int8_onnx.session(graph, shares_cores=models > 1) for _ in range(models)]

    def check(text: str) -> object:
        inputs = feed([text])
        return [session.run(None, inputs) for session in sessions]

    return check


def _mixed_batch(encoder: str) -> Check:
    """Untrained adapters cost the same time as trained ones."""
    embedder, names = Embedder(encoder), [f"policy{at}" for at in range(_POLICIES)]
    model: Any = get_peft_model(embedder.model, full_lora.config(), names[0])
    for name in names[1:]:
        model.add_adapter(name, full_lora.config())
    embedder.model = model.eval()
    return torch.inference_mode()(
        lambda text: embedder.pooled([text] * _POLICIES, adapter_names=names)
    )


def run(bench: Bench) -> None:
    guards = {count: Guard.load(path) for count, path in bench.by_policies.items()}
    topics = [f"subject number {at}" for at in range(_POLICIES)]
    checks: dict[str, tuple[Check, int]] = {
        "Bare int8 pass": (_onnx(bench, "plain", 1), _A_ROUND),
        "Bare int8 pass, fused": (_onnx(bench, "fused", 1), _A_ROUND),
        **{f"Guardsmith, {n} policies": (guard.check, _A_ROUND) for n, guard in guards.items()},
        "An int8 model a policy, 8": (_onnx(bench, "plain", _POLICIES), _A_ROUND),
        "An int8 model a policy, 8, fused": (_onnx(bench, "fused", _POLICIES), _A_ROUND),
        "PEFT mixed-adapter batch, 8": (_mixed_batch(bench.encoder), 5),
        "Zero-shot bart-large-mnli, 8": (
            lambda text: zero_shot.classifier()(text, topics, multi_label=True, batch_size=8),
            1,
        ),
    }
    texts = [text for text in bench.data.mixed() if text.isascii()]
    taken = _in_turns(checks, texts)
    middle = {name: statistics.median(times) for name, times in taken.items()}
    bases = ("Bare int8 pass", "Bare int8 pass, fused", "Guardsmith, 8 policies")
    rows = (
        [
            name,
            f"{middle[name]:.1f}",
            f"{statistics.quantiles(times, n=20, method='inclusive')[-1]:.1f}",
            *(f"{middle[name] / middle[base]:.2f}" for base in bases),
        ]
        for name, times in taken.items()
    )
    header = ["Method", "Median ms", "95th percentile", "x bare", "x fused", "x Guardsmith, 8"]
    table("Time for one message", header, rows)
