"""AUROC of the peers that take minutes to train or to run."""

from collections.abc import Sequence

from benchmarks.accuracy import compare, peer_method, pools
from benchmarks.data import LABELS, Row, auroc
from benchmarks.peers import full_lora, set_fit, zero_shot
from benchmarks.product import Bench


def run(bench: Bench) -> None:
    def without_labels(task: str, _rows: Sequence[Row]) -> list[float]:
        test = bench.data.rows(task, "test")
        return [auroc(test, zero_shot.scores(task, test))]

    methods = {
        "LoRA on every layer": peer_method(bench, full_lora.scores, bench.seeds),
        "SetFit": peer_method(bench, set_fit.scores, bench.seeds),
        "Zero-shot bart-large-mnli": without_labels,
    }
    compare(f"The slower peers' AUROC from {LABELS} labels", methods, pools(bench))
