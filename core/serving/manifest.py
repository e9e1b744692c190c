"""The signed configuration: everything that decides a verdict, under one hash."""

import json
from hashlib import sha256
from typing import Any

from pydantic import BaseModel, ConfigDict

from guardsmith.core.model.spec import EncoderSpec
from guardsmith.core.terms import Stage

FORMAT = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Folder(_Frozen):
    path: str
    # File name -> SHA-256.
    files: dict[str, str]


class SignedGuardrail(_Frozen):
    policy: str
    policy_version: int
    wording: str
    stage: Stage
    threshold: float
    adapter: Folder


class Approval(_Frozen):
    by: str
    at: str
    reason: str
    exceptions: list[str]


class Manifest(_Frozen):
    format: int
    encoder: EncoderSpec
    graphs: Folder
    guardrails: list[SignedGuardrail]
    approval: Approval

    @property
    def folders(self) -> list[Folder]:
        return [self.graphs, *(guardrail.adapter for guardrail in self.guardrails)]


def configuration_id(document: dict[str, Any]) -> str:
    """Taken over the manifest as it was stored, so that later releases compute the same."""
    return sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()
