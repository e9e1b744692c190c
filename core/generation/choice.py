"""Which model writes and which judges: the embedded one, or an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from dataclasses import asdict
from urllib.parse import urlsplit

from guardsmith.core.errors import GuardsmithError
from guardsmith.core.generation.plan import Endpoint
from guardsmith.core.terms import Role
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import PreferenceRow


def find_endpoint(workspace: Workspace, role: Role) -> Endpoint | None:
    with workspace.db.read() as session:
        row = session.get(PreferenceRow, role)
        return Endpoint(**row.value) if row else None


def local_model(workspace: Workspace, role: Role) -> str:
    settings = workspace.settings
    return settings.local_generator if role is Role.GENERATOR else settings.local_judge


def describe(workspace: Workspace, role: Role) -> str:
    if endpoint := find_endpoint(workspace, role):
        return f"{endpoint.model} at {endpoint.url}"
    return f"{local_model(workspace, role)}, on this machine"


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        extras = parts.username or parts.password or parts.query or parts.port == 0
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and not extras


def use_endpoint(
    workspace: Workspace, roles: Sequence[Role], url: str, model: str, key: str = ""
) -> None:
    """Saved only once it has answered. With no key, one stored for the same address is used."""
    from guardsmith.core.generation.client import check_connection

    url, model, key = url.strip().rstrip("/"), model.strip(), key.strip()
    if not _is_plain_address(url):
        raise GuardsmithError(
            "Give the endpoint's base address, such as http://localhost:11434/v1, with no key, "
            "password or query in it."
        )
    if not model:
        raise GuardsmithError("Give the name by which the endpoint knows the model.")
    if not (key.isascii() and key.isprintable()):
        raise GuardsmithError("The key has a character that no key has. Copy it again.")
    stored = filter(None, (find_endpoint(workspace, role) for role in (*roles, *Role)))
    endpoint = Endpoint(url, model, key or next((one.key for one in stored if one.url == url), ""))
    check_connection(endpoint)
    with workspace.db.write() as session:
        for role in roles:
            session.merge(PreferenceRow(name=role, value=asdict(endpoint)))


def use_local_model(workspace: Workspace, roles: Sequence[Role]) -> None:
    with workspace.db.write() as session:
        for role in roles:
            if row := session.get(PreferenceRow, role):
                session.delete(row)
