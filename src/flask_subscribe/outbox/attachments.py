"""An email's files. They are kept apart from its row, and read only when it is about to go."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from ..store import batches, session
from ..store.tables import attachments, sends
from ..values import Attachment

a = attachments.c

# Bytes in a row. A driver may send them as twice as much text, and MariaDB takes 16 MB at a time.
PIECE = 1_000_000


class _Piece(NamedTuple):
    position: int
    filename: str
    content_type: str
    cid: str | None
    data: bytes


_PIECES = session.select(_Piece, attachments).filter_by(send_id=sa.bindparam("send"))


def store(send_id: int, files: Sequence[Attachment]) -> None:
    for position, file in enumerate(files):
        for start in range(0, len(file.data) or 1, PIECE):
            data = file.data[start : start + PIECE]
            piece = _Piece(position, file.filename, str(file.content_type), file.cid, data)
            session.insert(attachments, send_id=send_id, **piece._asdict())


def of(send_id: int) -> tuple[Attachment, ...]:
    pieces = session.rows(_Piece, _PIECES.order_by(a.id), {"send": send_id})
    return tuple(_joined(list(its)) for _, its in groupby(pieces, lambda piece: piece.position))


def _joined(pieces: list[_Piece]) -> Attachment:
    first, data = pieces[0], b"".join(piece.data for piece in pieces)
    return Attachment(first.filename, data, content_type=first.content_type, cid=first.cid)


def delete_erased() -> int:
    """One batch, of those whose email has lost its content or its row."""
    is_kept = sa.exists().where(sends.c.id == a.send_id, ~sends.c.erased)
    return batches.apply(attachments.delete(), ~is_kept)


def delete(send_id: int) -> None:
    ids = session.scalars(sa.select(a.id).filter_by(send_id=send_id))
    session.execute(attachments.delete().where(a.id.in_(ids)))
