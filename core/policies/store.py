"""Policies and their versions. A guardrail is one policy at one stage."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.policies.wording import Wording
from guardsmith.core.terms import Stage
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import PolicyRow, PolicyVersionRow

_NAME = re.compile(r"[^\W_][\w .-]{0,59}")


@dataclass(frozen=True)
class Policy:
    """A policy as one of its versions has it."""

    id: int
    name: str
    version_id: int
    version: int
    wording: Wording
    stages: tuple[Stage, ...]
    author: str
    written_at: datetime

    @classmethod
    def from_row(cls, row: PolicyVersionRow) -> "Policy":
        return cls(
            row.policy_id,
            row.policy.name,
            row.id,
            row.number,
            Wording(row.disallowed, row.allowed),
            tuple(map(Stage, row.stages)),
            row.author,
            row.created_at,
        )

    @property
    def guardrails(self) -> list["Guardrail"]:
        return [Guardrail(self, stage) for stage in self.stages]


@dataclass(frozen=True)
class Guardrail:
    policy: Policy
    stage: Stage

    @property
    def name(self) -> str:
        first = self.stage is self.policy.stages[0]
        return self.policy.name if first else f"{self.policy.name}:{self.stage}"

    @property
    def key(self) -> tuple[int, Stage]:
        return self.policy.id, self.stage


def _current(session: Session) -> list[Policy]:
    newest = select(func.max(PolicyVersionRow.id)).group_by(PolicyVersionRow.policy_id)
    query = select(PolicyVersionRow).where(PolicyVersionRow.id.in_(newest))
    rows = session.scalars(query.order_by(PolicyVersionRow.policy_id))
    return [Policy.from_row(row) for row in rows]


def _named(policies: Iterable[Policy], name: str) -> Policy | None:
    wanted = name.strip().casefold()
    return next((policy for policy in policies if policy.name.casefold() == wanted), None)


def list_policies(workspace: Workspace) -> list[Policy]:
    with workspace.db.read() as session:
        return _current(session)


def list_guardrails(workspace: Workspace) -> list[Guardrail]:
    return [guardrail for policy in list_policies(workspace) for guardrail in policy.guardrails]


def find_policy(workspace: Workspace, name: str) -> Policy:
    policies = list_policies(workspace)
    if policy := _named(policies, name):
        return policy
    known = ", ".join(policy.name for policy in policies)
    advice = f"The policies are: {known}." if known else "Add one first."
    raise GuardsmithError(f'There is no policy named "{name}". {advice}')


def find_guardrail(workspace: Workspace, name: str, stage: Stage | None = None) -> Guardrail:
    """By "policy" for its first stage, or by "policy:stage"."""
    name, _, suffix = name.partition(":")
    policy = find_policy(workspace, name)
    wanted = stage or suffix.lower() or policy.stages[0]
    if wanted not in policy.stages:
        raise GuardsmithError(
            f"{policy.name} does not apply to {wanted}, only to {' and '.join(policy.stages)}. "
            "Choose one of those, or add the stage to the policy."
        )
    return Guardrail(policy, Stage(wanted))


def history(workspace: Workspace, policy: Policy) -> list[Policy]:
    """Every version, newest first."""
    query = select(PolicyVersionRow).filter_by(policy_id=policy.id)
    with workspace.db.read() as session:
        rows = session.scalars(query.order_by(PolicyVersionRow.number.desc()))
        return [Policy.from_row(row) for row in rows]


def save_policy(
    workspace: Workspace,
    name: str,
    wording: Wording,
    stages: Iterable[Stage] | None = None,
    *,
    based_on: int | None = None,
) -> Policy:
    """Add a policy, or a version if anything changed.

    `based_on` is the version that the author was looking at, or 0 for a policy meant to be new.
    """
    name, wording = name.strip(), wording.checked()
    if not _NAME.fullmatch(name) or name.casefold() == "text":
        raise GuardsmithError(
            "Name the policy with up to 60 letters, digits, spaces, dots or hyphens, such as "
            '"financial-advice". The name "text" is kept for a column of results.'
        )
    with workspace.db.write() as session:
        old = _named(_current(session), name)
        if old and based_on == 0:
            raise GuardsmithError(
                f'There is already a policy named "{old.name}". Choose another name.'
            )
        if old and based_on not in (None, old.version):
            raise GuardsmithError(
                f"{old.author} saved version {old.version} while you were editing. "
                "Copy your text, reload the page and edit that version."
            )
        chosen = set(stages if stages is not None else old.stages if old else [Stage.INPUT])
        ordered = tuple(stage for stage in Stage if stage in chosen)
        if not ordered:
            raise GuardsmithError("Choose at least one place where the policy applies.")
        if old and (old.wording, old.stages) == (wording, ordered):
            return old
        row = PolicyVersionRow(
            policy=session.get_one(PolicyRow, old.id)
            if old
            else PolicyRow(name=name, owner=workspace.actor),
            number=old.version + 1 if old else 1,
            disallowed=wording.disallowed,
            allowed=wording.allowed,
            stages=list(ordered),
            author=workspace.actor,
        )
        session.add(row)
        session.flush()
        return Policy.from_row(row)
