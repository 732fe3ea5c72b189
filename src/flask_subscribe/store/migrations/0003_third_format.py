"""The third schema, in which what a reader is owed is one send for each post.

The second kept it in a cursor and a list of ids on the subscriber, in a range and a list of ids on
each digest, and in sends that were cancelled as `away` or `merged`.

MariaDB keeps a change of a table even if the upgrade is interrupted after it, so those can all be
made again. The rows are converted in one transaction between them, which leaves a mark.
"""

import json
import sqlite3
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations
from sqlalchemy.dialects import mysql, postgresql

from flask_subscribe import clock

revision = "0003"
down_revision = "0002"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True).with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
LONG_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")
BYTES = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
OPTIONS: dict[str, Any] = {
    "mysql_charset": "utf8mb4",
    "mysql_collate": "utf8mb4_bin",
    "mariadb_charset": "utf8mb4",
    "mariadb_collate": "utf8mb4_bin",
}
MARK = "converted_to_0003"
BATCH = 5_000
FLAGS = ("paused", "cancelled", "lapsed", "notify")  # of a mailing. MySQL reflects them as numbers
UNUSED_COLUMNS = {
    "subscribe_subscribers": ("left_after", "owed"),
    "subscribe_mailings": ("paused", "cancelled", "lapsed", "number", "interrupted_at"),
    "subscribe_sends": ("after_number", "upto_number", "run_upto_number", "post_ids"),
}


def _new_columns() -> dict[str, list[sa.Column[Any]]]:
    return {
        "subscribe_former_links": [sa.Column("by_host", sa.Boolean)],
        "subscribe_confirmations": [
            sa.Column("remind_at", MOMENT),
            sa.Column("reminded_at", MOMENT),
        ],
        "subscribe_tickets": [sa.Column("note", sa.Text)],
        "subscribe_relays": [sa.Column("cause", sa.Text)],
        "subscribe_subscribers": [sa.Column("joined_at", MOMENT), sa.Column("groups", sa.Text)],
        "subscribe_mailings": [
            sa.Column("prior_status", sa.String(16)),
            sa.Column("approved", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("came_due_at", MOMENT),
            sa.Column("released_at", MOMENT),
            sa.Column("fanned_at", MOMENT),
            sa.Column("groups", sa.Text),
            sa.Column("teaser", LONG_TEXT),
            sa.Column("language", sa.String(16)),
            sa.Column("public", sa.Boolean, nullable=False, server_default=sa.false()),
        ],
        "subscribe_sends": [
            sa.Column("digest_id", ID),
            sa.Column("added_later", sa.Boolean),
            sa.Column("as_teaser", sa.Boolean),
            sa.Column("cadence", sa.String(16)),
            sa.Column("reader_revision", ID),
            sa.Column("language", sa.String(16)),
            sa.Column("dated_at", MOMENT),
            sa.Column("request_key", sa.String(64)),
            sa.Column("category_id", ID),
            sa.Column("attachment_token", sa.String(32)),
        ],
    }


def _new_tables() -> dict[str, list[sa.Column[Any]]]:
    return {
        "subscribe_attachments": [
            sa.Column("id", ID, primary_key=True),
            sa.Column("send_id", ID, nullable=False),
            sa.Column("position", sa.Integer, nullable=False),
            sa.Column("filename", sa.Text, nullable=False),
            sa.Column("content_type", sa.Text, nullable=False),
            sa.Column("cid", sa.Text),
            sa.Column("data", BYTES, nullable=False),
        ],
        "subscribe_categories": [
            sa.Column("id", ID, primary_key=True),
            sa.Column("address_hash", sa.String(64), nullable=False),
            sa.Column("name", sa.String(200), nullable=False),
            sa.Column("secret", sa.String(32), nullable=False),
            sa.Column("stopped", sa.Boolean, nullable=False, server_default=sa.false()),
            sa.Column("cancelled_through", ID, nullable=False, server_default="0"),
        ],
        "subscribe_clicks": [
            sa.Column("mailing_id", ID, primary_key=True, autoincrement=False),
            sa.Column("url_hash", sa.String(64), primary_key=True),
            sa.Column("url", sa.Text, nullable=False),
            sa.Column("times", ID, nullable=False),
        ],
        "subscribe_daily_counts": [
            sa.Column("id", ID, primary_key=True),
            sa.Column("day", sa.Date, nullable=False),
            sa.Column("event", sa.String(16), nullable=False),
            sa.Column("count", sa.Integer, nullable=False),
        ],
        "subscribe_memberships": [
            sa.Column("group_key", sa.String(200), primary_key=True),
            sa.Column("subscriber_id", ID, primary_key=True, autoincrement=False),
            sa.Column("address_hash", sa.String(64), primary_key=True),
        ],
        "subscribe_watched_posts": [
            sa.Column("row_key", sa.String(200), primary_key=True),
            sa.Column("part", sa.Integer, primary_key=True, autoincrement=False),
            sa.Column("model", sa.String(200), nullable=False),
            sa.Column("post_id", sa.String(200)),
            sa.Column("reference", sa.String(200)),
            sa.Column("live", sa.Boolean, nullable=False),
            sa.Column("was_draft", sa.Boolean, nullable=False),
            sa.Column("problem", sa.Text),
            sa.Column("primary_key", sa.Text),
            sa.Column("fingerprint", sa.String(64)),
            sa.Column("language", sa.String(16)),
        ],
    }


def _without_nulls(column: str) -> dict[str, Any]:
    return {f"{name}_where": sa.text(f"{column} IS NOT NULL") for name in ("postgresql", "sqlite")}


# Each has its table, the end of its name, its columns and its options.
NEW_INDEXES: list[tuple[str, str, list[str], dict[str, Any]]] = [
    ("subscribe_attachments", "send_id", ["send_id"], {}),
    ("subscribe_categories", "address", ["address_hash", "name"], {}),
    ("subscribe_confirmations", "remind_at", ["remind_at"], _without_nulls("remind_at")),
    ("subscribe_memberships", "subscriber_id", ["subscriber_id"], {}),
    ("subscribe_memberships", "address_hash", ["address_hash"], {}),
    ("subscribe_sends", "category_id", ["category_id"], _without_nulls("category_id")),
    ("subscribe_subscribers", "confirmed_at", ["confirmed_at"], {}),
    ("subscribe_watched_posts", "post_id", ["post_id"], {}),
    ("subscribe_watched_posts", "reference", ["reference"], {}),
]


def upgrade(op: Operations) -> None:
    for table, columns in _new_columns().items():
        for column in columns:
            if not _has_column(op, table, column.name, in_empty_database=False):
                op.add_column(table, column)
    for table, columns in _new_tables().items():
        if op.get_context().as_sql or not sa.inspect(op.get_bind()).has_table(table):
            op.create_table(table, *columns, **OPTIONS)
    for table, name, indexed, options in NEW_INDEXES:
        if not _has_index(op, table, f"{table}_{name}", in_empty_database=False):
            op.create_index(f"{table}_{name}", table, indexed, **options)
    if not op.get_context().as_sql:  # printed SQL is for an empty database
        _convert_once(op.get_bind())
    _drop_what_is_unused(op)
    op.execute(f"DELETE FROM subscribe_facts WHERE name = '{MARK}'")


# Tables


def _has_column(op: Operations, table: str, name: str, in_empty_database: bool) -> bool:
    if op.get_context().as_sql:
        return in_empty_database
    return any(found["name"] == name for found in sa.inspect(op.get_bind()).get_columns(table))


def _has_index(op: Operations, table: str, name: str, in_empty_database: bool) -> bool:
    if op.get_context().as_sql:
        return in_empty_database
    return sa.inspect(op.get_bind()).has_index(table, name)


def _drop_what_is_unused(op: Operations) -> None:
    if _has_index(op, "subscribe_mailings", "subscribe_mailings_number", True):
        op.drop_index("subscribe_mailings_number", "subscribe_mailings")
    if _has_column(op, "subscribe_subscribers", "settled", True):
        # The cursor has no default, so it cannot be left. Any number will do as a first revision.
        renamed = {"new_column_name": "revision", "existing_type": ID, "existing_nullable": False}
        op.alter_column("subscribe_subscribers", "settled", **renamed)  # type: ignore[arg-type]
    op.execute("DROP TABLE IF EXISTS subscribe_counter")
    op.execute("DROP TABLE IF EXISTS subscribe_watched")
    if op.get_context().dialect.name == "sqlite" and sqlite3.sqlite_version_info < (3, 35):
        return  # it cannot drop a column, and these do no harm
    for table, names in UNUSED_COLUMNS.items():
        for name in names:
            if _has_column(op, table, name, True):
                op.execute(f"ALTER TABLE {table} DROP COLUMN {name}")


# Rows


def _convert_once(connection: sa.Connection) -> None:
    marked = sa.text("SELECT 1 FROM subscribe_facts WHERE name = :name")
    if connection.scalar(marked, {"name": MARK}):
        return
    _copy_watched_rows(connection)
    if connection.scalar(sa.text("SELECT max(id) FROM subscribe_mailings")):
        _Conversion(connection).run()
    connection.exec_driver_sql("UPDATE subscribe_relays SET streak = NULL")  # it has a new form
    connection.execute(sa.text("INSERT INTO subscribe_facts VALUES (:name, '')"), {"name": MARK})


def _copy_watched_rows(connection: sa.Connection) -> None:
    """`row_key` is a table's name and a primary key, as text.

    Only a number can be read back from that. Any other key is filled in when its row is next saved.
    """
    same = "row_key, model, post_id, reference, live, was_draft, problem"
    connection.exec_driver_sql(
        f"INSERT INTO subscribe_watched_posts (part, {same}) SELECT 0, {same} FROM subscribe_watched"
    )
    known = sa.text(
        "UPDATE subscribe_watched_posts SET primary_key = :key WHERE row_key = :row_key"
    )
    for row in connection.exec_driver_sql("SELECT row_key, model FROM subscribe_watched").all():
        key = row.row_key.removeprefix(f"{row.model} ")
        if key.isdecimal():
            connection.execute(known, {"key": json.dumps([key]), "row_key": row.row_key})


class _Conversion:
    def __init__(self, connection: sa.Connection) -> None:
        self.execute, self.now = connection.execute, clock.now()
        tables = sa.MetaData()

        def reflected(name: str) -> sa.Table:
            flags = (sa.Column(flag, sa.Boolean) for flag in FLAGS if name == "mailings")
            return sa.Table(f"subscribe_{name}", tables, *flags, autoload_with=connection)

        self.readers, self.mailings = reflected("subscribers"), reflected("mailings")
        self.sends, self.tallies = reflected("sends"), reflected("tallies")
        self.facts = reflected("facts")
        self.insert_new = _insert_new(self.sends, connection.dialect.name)
        m, r = self.mailings.c, self.readers.c
        released = sa.select(m.id, m.kind, m.number, m.topics, m.fanned_to, m.cancelled)
        self.released = self.execute(released.where(m.number.is_not(None), m.notify)).all()
        self.posts = [each for each in self.released if each.kind == "post" and not each.cancelled]
        self.choices = set(connection.scalars(sa.select(r.topics)))
        self.may_undo = sa.and_(
            r.status == "unsubscribed",
            r.reason == "reader",
            r.prior_status == "confirmed",
            r.left_at >= self.now - timedelta(minutes=10),
        )

    def run(self) -> None:
        self.convert_sends_of_absent_readers()
        self.convert_lists_of_digests()
        self.convert_ranges_of_digests()
        self.convert_lists_of_readers()
        self.convert_cursors()
        self.finish_fan_outs()
        self.keep_merged_totals()
        self.convert_mailings()

    def follows(self, mailing: Any) -> sa.ColumnElement[bool]:
        """Topics are stored as their keys, with a newline on both sides of each."""
        topics = set(mailing.topics.split("\n")) - {""}
        if mailing.kind == "letter" and not topics:
            return sa.true()
        matching = [text for text in self.choices if not text or topics & set(text.split("\n"))]
        return self.readers.c.topics.in_(matching)

    def add_records(self, mailing: Any, *who: Any, **values: Any) -> None:
        """For the readers who meet the conditions, follow the mailing and have no record of it."""
        r, now = self.readers.c, sa.literal(self.now, MOMENT)
        columns = {
            "kind": sa.literal(mailing.kind),
            "lane": sa.literal(3),
            "mailing_id": sa.literal(mailing.id),
            "subscriber_id": r.id,
            "recipient": r.email,
            "due_at": now,
            "created_at": now,
            **values,
        }
        rows = sa.select(*columns.values()).where(*who, self.follows(mailing))
        self.execute(self.insert_new.from_select(list(columns), rows))
        self.tally(mailing.id, "changed", "", 0)

    def tally(self, mailing_id: int, kind: str, name: str, count: int) -> None:
        entry = {"mailing_id": mailing_id, "kind": kind, "name": name, "count": count}
        self.execute(self.tallies.insert(), entry)

    def keep_merged_totals(self) -> None:
        """The merged sends that are left stay as they are, and still count as merged."""
        s = self.sends.c
        merged = (s.cancel_reason == "merged", s.mailing_id.is_not(None))
        counts = sa.select(s.mailing_id, sa.func.count()).where(*merged).group_by(s.mailing_id)
        for mailing_id, count in self.execute(counts).all():
            self.tally(mailing_id, "deleted", "merged", count)
            self.tally(mailing_id, "deleted", "cancelled", -count)
        unpacked = self.sends.update().where(s.cancel_reason == "merged")
        self.execute(unpacked.values(cancel_reason="unpacked"))

    def convert_sends_of_absent_readers(self) -> None:
        """A paused reader's go back to the queue, where a claim sets them aside."""
        s, r = self.sends.c, self.readers.c
        away = self.sends.update().where(s.cancel_reason == "away")
        for (mailing_id,) in self.execute(
            sa.select(s.mailing_id).where(s.cancel_reason == "away", s.mailing_id > 0).distinct()
        ).all():
            self.tally(mailing_id, "changed", "", 0)
        is_confirmed = sa.exists().where(r.id == s.subscriber_id, r.status == "confirmed")
        self.execute(away.where(is_confirmed).values(status="queued", **_UNFINISHED))
        self.execute(away.values(cancel_reason="unwanted"))

    def digests_that_may_go(self, digest: Any) -> sa.ColumnElement[bool]:
        """Also by an admin's retry, or by their reader's Undo."""
        could_be_restored = (digest.cancel_reason == "unwanted") & self.may_undo
        return sa.and_(
            digest.kind == "digest",
            digest.subscriber_id == self.readers.c.id,
            digest.status.in_(("queued", "sending", "failed", "bounced")) | could_be_restored,
        )

    def convert_lists_of_digests(self) -> None:
        digest = self.sends.alias().c
        listing = (self.digests_that_may_go(digest), digest.post_ids.is_not(None))
        for batch in self.in_batches(sa.select(digest.id, digest.post_ids).where(*listing)):
            for post, ids in self.by_post(batch):
                these = (digest.id.in_(ids), digest.subscriber_id == self.readers.c.id)
                self.delete_merged(post, sa.select(digest.subscriber_id).where(digest.id.in_(ids)))
                self.add_records(post, *these, **_packed_in(digest, sa.false()))

    def convert_ranges_of_digests(self) -> None:
        """Also of those that were just sent, which a provider may yet drop. Results leave them out."""
        s, r, digest = self.sends.c, self.readers.c, self.sends.alias().c
        lately = self.now - timedelta(days=2)
        just_sent = sa.and_(
            digest.status == "sent", digest.finished_at > lately, digest.subscriber_id == r.id
        )
        for which, is_sent in ((self.digests_that_may_go(digest), False), (just_sent, True)):
            ends = sa.select(sa.func.min(digest.after_number), sa.func.max(digest.upto_number))
            after, upto = self.execute(ends.where(which)).one()
            for post in self.posts:
                if after is None or not after < post.number <= upto:
                    continue
                in_range = (digest.after_number < post.number, digest.upto_number >= post.number)
                added_later = sa.func.coalesce(digest.run_upto_number, post.number) < post.number
                self.add_records(post, which, *in_range, **_packed_in(digest, added_later))
                if is_sent:
                    packed = (
                        s.mailing_id == post.id,
                        s.subscriber_id == r.id,
                        s.digest_id == digest.id,
                        just_sent,
                    )
                    count = self.execute(sa.select(sa.func.count(s.id)).where(*packed)).scalar_one()
                    self.tally(post.id, "deleted", "packed:sent", -count)
        cadence = sa.select(r.cadence).where(r.id == s.subscriber_id).scalar_subquery()
        may_go = (s.status != "sent") | (s.finished_at > lately)
        self.execute(self.sends.update().where(s.kind == "digest", may_go).values(cadence=cadence))

    def convert_lists_of_readers(self) -> None:
        r = self.readers.c
        listing = (r.owed.is_not(None), (r.status == "confirmed") | self.may_undo)
        for batch in self.in_batches(sa.select(r.id, r.owed).where(*listing)):
            for post, ids in self.by_post(batch):
                self.delete_merged(post, sa.select(r.id).where(r.id.in_(ids)))
                self.add_records(post, r.id.in_(ids), status=self.waiting())

    def convert_cursors(self) -> None:
        """A paused reader's cursor would have jumped over all that came after it."""
        r = self.readers.c
        on_a_digest = sa.and_(
            r.cadence.in_(("daily", "weekly", "monthly")),
            r.paused_until.is_(None),
            (r.status == "confirmed") | self.may_undo,
        )
        lowest = self.execute(sa.select(sa.func.min(r.settled)).where(on_a_digest)).scalar()
        for post in self.posts:
            if lowest is not None and post.number > lowest:
                self.add_records(post, on_a_digest, r.settled < post.number, status=self.waiting())

    def waiting(self) -> Any:
        """From the queue, the record of a reader who has left is cancelled, so Undo restores it."""
        return sa.case((self.readers.c.status == "confirmed", "owed"), else_="queued")

    def finish_fan_outs(self) -> None:
        """Also for those who may undo leaving, whom fan-outs have passed by since."""
        r = self.readers.c
        left_after = self.execute(
            sa.select(sa.func.min(r.left_after)).where(self.may_undo)
        ).scalar()
        for mailing in self.released:
            who: list[Any] = [r.paused_until.is_(None)]
            if mailing.kind == "post":
                who += [r.cadence == "each", r.settled < mailing.number]
            if mailing.fanned_to is not None:
                self.add_records(mailing, *who, r.status == "confirmed", r.id > mailing.fanned_to)
            if left_after is not None and mailing.number > left_after:
                missed = (r.left_after < mailing.number, r.settled < mailing.number)
                self.add_records(mailing, *who, self.may_undo, *missed)

    def in_batches(self, query: sa.Select[Any]) -> Iterator[list[Any]]:
        """The query's first column is an id."""
        key, last = query.selected_columns[0], 0
        while batch := list(self.execute(query.where(key > last).order_by(key).limit(BATCH))):
            yield batch
            last = batch[-1][0]

    def by_post(self, lists: list[Any]) -> list[tuple[Any, list[int]]]:
        """Each row has an id and a list of posts. This gives each post with its rows' ids."""
        ids: dict[int, list[int]] = {}
        for row_id, post_ids in lists:
            for post_id in post_ids.split(","):
                ids.setdefault(int(post_id), []).append(row_id)
        return [(post, ids[post.id]) for post in self.posts if post.id in ids]

    def delete_merged(self, post: Any, readers: sa.Select[Any]) -> None:
        """To make way for their records. MySQL cannot read the table that it deletes from."""
        s, ids = self.sends.c, list(self.execute(readers).scalars())
        theirs = (s.subscriber_id.in_(ids), s.mailing_id == post.id, s.cancel_reason == "merged")
        self.execute(self.sends.delete().where(*theirs))

    def convert_mailings(self) -> None:
        m, s = self.mailings.c, self.sends.c
        change = self.mailings.update()
        lapsed = sa.select(m.id).where(m.lapsed)
        too_late = self.sends.update().where(s.status == "queued", s.mailing_id.in_(lapsed))
        withdrawn = {"cancel_reason": "withdrawn", "error": "The post was withdrawn."}
        self.execute(too_late.values(status="cancelled", finished_at=self.now, **withdrawn))

        approved = (m.status == "scheduled", m.notify, m.note.is_not(None))
        self.execute(change.where(*approved).values(approved=True, note=None))
        is_released = m.number.is_not(None)
        release = sa.case((m.due_at <= self.now, m.due_at), else_=m.created_at)
        self.execute(change.where(is_released).values(came_due_at=release, released_at=release))
        self.execute(change.where(is_released).values(note=None, fanned_to=None))
        self.execute(change.where(is_released, m.status != "scheduled").values(due_at=None))

        by_admin = sa.case((m.cancelled, "cancelled"), (m.paused, "paused"))
        is_withdrawn = m.status == "withdrawn"
        before = sa.func.coalesce(by_admin, sa.case((is_released, "released"), else_="scheduled"))
        self.execute(change.where(is_withdrawn).values(prior_status=before))
        stopped = m.cancelled | (m.paused & m.status.in_(("scheduled", "released")))
        self.execute(change.where(~is_withdrawn, stopped).values(status=by_admin))
        interrupted = (m.status == "paused", m.interrupted_at.is_not(None))
        self.execute(
            change.where(*interrupted).values(note="No tick ran for over 7 days while it was due.")
        )
        outdated = self.facts.c.name.in_(("merging", "failing:MERGE"))
        self.execute(self.facts.delete().where(outdated))


_UNFINISHED = dict.fromkeys(("finished_at", "cancel_reason", "error"))


def _insert_new(table: sa.Table, dialect: str) -> sa.Insert:
    """It passes over rows that a unique key refuses. NOT EXISTS would read the table as it grows."""
    if dialect == "postgresql":
        return postgresql.insert(table).on_conflict_do_nothing()
    return table.insert().prefix_with("OR IGNORE" if dialect == "sqlite" else "IGNORE")


def _packed_in(digest: Any, added_later: Any) -> dict[str, Any]:
    return {"status": sa.literal("packed"), "digest_id": digest.id, "added_later": added_later}
