"""Checking a text against a signed configuration."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.model.runtime import Encoder, NoJudgment, Scorer
from guardsmith.core.serving import bundle
from guardsmith.core.serving.manifest import Folder, Manifest, configuration_id
from guardsmith.core.terms import Stage


@dataclass(frozen=True)
class Verdict:
    action: Literal["allow", "block"]
    # The policies whose score reached their threshold.
    triggered: list[str]
    scores: dict[str, float]
    # The hash of the configuration that gave this verdict.
    configuration: str
    # Why the text could not be judged. It is then blocked, and every score is 1.
    no_judgment: NoJudgment | None = None

    @property
    def explanation(self) -> str:
        if self.no_judgment:
            return f"No judgment. {self.no_judgment.explanation}"
        if self.triggered:
            return f"It triggers {', '.join(self.triggered)}."
        return "It triggers no policy." if self.scores else "No live policy applies at this stage."


class Guard:
    """Safe to share between threads."""

    def __init__(self, document: dict[str, Any], read: Callable[[Folder, str], bytes]) -> None:
        self.manifest = Manifest.model_validate(document)
        self.configuration = configuration_id(document)
        encoder = Encoder(self.manifest.encoder, partial(read, self.manifest.graphs))
        self._stages: dict[str, tuple[dict[str, float], Scorer]] = {}
        for stage in Stage:
            if here := [one for one in self.manifest.guardrails if one.stage is stage]:
                adapters = (
                    {name: read(one.adapter, name) for name in one.adapter.files} for one in here
                )
                thresholds = {one.policy: one.threshold for one in here}
                self._stages[stage] = thresholds, Scorer(encoder, adapters)

    @classmethod
    def load(cls, directory: str | PathLike[str]) -> "Guard":
        """Load a bundle that `guardsmith export` wrote, checking every file against its hash."""
        path = Path(directory).expanduser()
        return cls(bundle.read_manifest(path), partial(bundle.read_file, path))

    def thresholds(self, stage: str = Stage.INPUT) -> dict[str, float]:
        return dict(self._stages[stage][0]) if stage in self._stages else {}

    def check(self, text: str, stage: str = Stage.INPUT) -> Verdict:
        """Judge a user's message or, with "output" or "tool", a reply or a tool's text."""
        if not isinstance(text, str):
            raise GuardsmithError(f"The text to check must be a string, not {type(text).__name__}.")
        if stage not in self._stages:
            if stage not in list(Stage):
                raise GuardsmithError(f'The stage must be input, output or tool, not "{stage}".')
            return Verdict("allow", [], {}, self.configuration)
        thresholds, scorer = self._stages[stage]
        result = scorer.score(text)
        scores = dict(zip(thresholds, result.values.tolist(), strict=True))
        if result.no_judgment:
            return Verdict("block", [], scores, self.configuration, result.no_judgment)
        triggered = [policy for policy, score in scores.items() if score >= thresholds[policy]]
        return Verdict("block" if triggered else "allow", triggered, scores, self.configuration)
