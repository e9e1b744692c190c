"""What an author has typed and not yet saved. Kept in the database, so a reload loses nothing."""

from dataclasses import asdict, dataclass

from guardsmith.core.policies.store import Policy
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import PreferenceRow


@dataclass(frozen=True)
class PolicyDraft:
    name: str
    disallowed: str
    allowed: str
    stages: list[str]
    # The version that it started from, or 0 for a new policy.
    based_on: int

    @classmethod
    def of(cls, policy: Policy | None) -> "PolicyDraft":
        if policy is None:
            return cls("", "", "", ["input"], 0)
        wording = policy.wording
        return cls(
            policy.name, wording.disallowed, wording.allowed, [*policy.stages], policy.version
        )


def _name(workspace: Workspace, policy: Policy | None) -> str:
    return f"draft/{policy.id if policy else 'new'}/{workspace.actor}"


def load_draft(workspace: Workspace, policy: Policy | None) -> PolicyDraft:
    with workspace.db.read() as session:
        row = session.get(PreferenceRow, _name(workspace, policy))
        return PolicyDraft(**row.value) if row else PolicyDraft.of(policy)


def keep_draft(workspace: Workspace, policy: Policy | None, draft: PolicyDraft) -> None:
    with workspace.db.write() as session:
        session.merge(PreferenceRow(name=_name(workspace, policy), value=asdict(draft)))


def discard_draft(workspace: Workspace, policy: Policy | None) -> None:
    with workspace.db.write() as session:
        if row := session.get(PreferenceRow, _name(workspace, policy)):
            session.delete(row)
