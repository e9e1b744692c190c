"""The workspace's encoders, each pinned to a revision and kept as the graphs that serve it."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select

from guardsmith.core import files
from guardsmith.core.model.runtime import Encoder
from guardsmith.core.model.spec import EncoderSpec
from guardsmith.core.progress import Progress
from guardsmith.core.starter.ordinary_messages import ordinary_messages
from guardsmith.core.workspace import Workspace
from guardsmith.db.tables import AdapterRow, EncoderRow

DEFAULT_ENCODER = "intfloat/e5-small-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class StoredEncoder:
    id: int
    spec: EncoderSpec
    files: dict[str, str]

    @classmethod
    def from_row(cls, row: EncoderRow) -> "StoredEncoder":
        return cls(row.id, EncoderSpec.model_validate(row.spec), row.files)

    def for_bulk_work(self, workspace: Workspace) -> Encoder:
        with workspace.db.read() as session:
            return Encoder(self.spec, lambda name: files.load(session, self.files[name]), bulk=True)


def encoder_name(workspace: Workspace) -> str:
    """The encoder that training uses now."""
    if name := workspace.settings.encoder:
        folder = Path(name).expanduser()
        return str(folder.resolve()) if folder.is_dir() else name
    last_used = select(EncoderRow.name).join(AdapterRow).order_by(AdapterRow.id.desc()).limit(1)
    with workspace.db.read() as session:
        return session.scalar(last_used) or DEFAULT_ENCODER


def prepare_encoder(workspace: Workspace, name: str, progress: Progress) -> StoredEncoder:
    """Download and export the encoder, the first time that this workspace uses it."""
    query = select(EncoderRow).filter_by(name=name)
    with workspace.db.read() as session:
        if row := session.scalar(query):
            return StoredEncoder.from_row(row)
    from guardsmith.core.model.export import export_encoder
    from guardsmith.core.model.hub import fetch

    progress(0, f"Fetching the encoder {name}")
    folder = fetch(name)
    progress(0.3, "Preparing the encoder, which is done once")
    spec, exported = export_encoder(
        folder, [one.text.lower() for _, one in ordinary_messages()][::80]
    )
    with workspace.db.write() as session:
        # Another process may have prepared it meanwhile.
        if not (row := session.scalar(query)):
            row = EncoderRow(
                name=name, spec=spec.model_dump(), files=files.store_all(session, exported)
            )
            session.add(row)
            session.flush()
        return StoredEncoder.from_row(row)
