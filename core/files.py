"""Files kept in the database under their SHA-256."""

from collections.abc import Mapping
from hashlib import sha256

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from guardsmith.db.tables import FileRow


def store(session: Session, content: bytes) -> str:
    digest = sha256(content).hexdigest()
    if not session.scalar(select(exists().where(FileRow.digest == digest))):
        session.add(FileRow(digest=digest, content=content))
        session.flush()
    return digest


def store_all(session: Session, files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: store(session, content) for name, content in files.items()}


def load(session: Session, digest: str) -> bytes:
    return session.scalars(select(FileRow.content).where(FileRow.digest == digest)).one()


def load_all(session: Session, digests: Mapping[str, str]) -> dict[str, bytes]:
    return {name: load(session, digest) for name, digest in digests.items()}
