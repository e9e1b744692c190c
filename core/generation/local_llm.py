"""A small language model on this machine, filling in the blanks of many scripts at once."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import transformers
from torch.utils.mkldnn import MkldnnLinear

from guardsmith.core.model.pretrained import load_pretrained

_TEMPERATURE = 0.9
_TOP_K = 40
_MAX_TOKENS_A_LINE = 60


@dataclass
class _Run:
    """One script: each lead-in is fed to the model, which then finishes the line."""

    index: int
    lead_ins: deque[list[int]]
    forced: deque[int] = field(default_factory=deque)
    sampled: list[int] = field(default_factory=list)
    lines: list[str | None] = field(default_factory=list)


class LocalLlm:
    def __init__(self, name: str, heartbeat: Callable[[], None]) -> None:
        self._heartbeat = heartbeat
        self._tokenizer, self._model = load_pretrained(name, transformers.AutoModelForCausalLM)
        if self._model.device.type == "cpu" and torch.backends.mkldnn.is_available():
            # About twice as fast as the default kernels at a dozen rows.
            for path in [n for n, m in self._model.named_modules() if type(m) is torch.nn.Linear]:
                linear = self._model.get_submodule(path)
                self._model.set_submodule(path, MkldnnLinear(linear, torch.float32))

    def _ids(self, text: str) -> list[int]:
        # A policy that spells out a control token is still only text.
        encoded = self._tokenizer(text, add_special_tokens=False, split_special_tokens=True)
        return list(encoded.input_ids)

    @torch.no_grad()
    def _step(self, ids: list[list[int]], cache: Any) -> list[int]:
        self._heartbeat()
        inputs = torch.tensor(ids, device=self._model.device)
        logits = self._model(inputs, cache=cache, logits_to_keep=1).logits[:, -1].float()
        top = logits.topk(_TOP_K)
        chosen = torch.multinomial((top.values / _TEMPERATURE).softmax(-1), 1)
        return list(top.indices.gather(1, chosen)[:, 0].tolist())

    def complete(
        self, prefix: str, scripts: Sequence[Sequence[str]]
    ) -> Iterator[tuple[int, list[str | None]]]:
        """Each script's index and lines as it finishes. A line that never ended is None.

        The prefix is read once. Every script then takes one token a step, so none needs padding.
        """
        cache = transformers.DynamicCache(config=self._model.config)
        self._step([self._ids(prefix)], cache)
        cache.batch_repeat_interleave(len(scripts))
        runs = [_Run(at, deque(map(self._ids, script))) for at, script in enumerate(scripts)]
        for run in runs:
            run.forced += run.lead_ins.popleft()
        while runs:
            fed = [[run.forced.popleft() if run.forced else run.sampled[-1]] for run in runs]
            going = []
            for row, (run, token) in enumerate(zip(runs, self._step(fed, cache), strict=True)):
                if run.forced or self._take(run, token):
                    going.append(row)
                else:
                    yield run.index, run.lines
            if len(going) < len(runs):
                runs = [runs[row] for row in going]
                cache.batch_select_indices(torch.tensor(going, dtype=torch.long))

    def _take(self, run: _Run, token: int) -> bool:
        """Add a sampled token. False once the script has no more lines."""
        run.sampled.append(token)
        text = self._tokenizer.decode(run.sampled, skip_special_tokens=True)
        ended = "\n" in text or token == self._tokenizer.eos_token_id
        if not ended and len(run.sampled) < _MAX_TOKENS_A_LINE:
            return True
        run.lines.append(text.partition("\n")[0] if ended else None)
        if not ended or not run.lead_ins:
            return False
        run.sampled = []
        run.forced += run.lead_ins.popleft()
        return True
