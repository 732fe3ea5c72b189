"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic.operations import Operations
from sqlalchemy.dialects import mysql

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
LONG_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql", "mariadb")
BYTES = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql", "mariadb")
MOMENT = sa.DateTime(timezone=True).with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
OPTIONS: dict[str, Any] = {
    "mysql_charset": "utf8mb4",
    "mysql_collate": "utf8mb4_bin",
    "mariadb_charset": "utf8mb4",
    "mariadb_collate": "utf8mb4_bin",
}
NUMBERED: dict[str, Any] = {**OPTIONS, "sqlite_autoincrement": True}

# These wake a worker for rows that plain SQL inserts (lane 0) or queues again.
POSTGRESQL = (
    "CREATE OR REPLACE FUNCTION subscribe_notify() RETURNS trigger LANGUAGE plpgsql AS"
    " $$ BEGIN PERFORM pg_notify('subscribe_sends', ''); RETURN NULL; END $$",
    "CREATE TRIGGER subscribe_sends_inserted AFTER INSERT ON subscribe_sends FOR EACH ROW"
    " WHEN (NEW.lane < 3) EXECUTE FUNCTION subscribe_notify()",
    "CREATE TRIGGER subscribe_sends_requeued AFTER UPDATE OF status ON subscribe_sends FOR EACH ROW"
    " WHEN (NEW.status = 'queued' AND OLD.finished_at IS NOT NULL)"
    " EXECUTE FUNCTION subscribe_notify()",
)


def _present(column: str) -> dict[str, Any]:
    return {f"{name}_where": sa.text(f"{column} IS NOT NULL") for name in ("postgresql", "sqlite")}


def upgrade(op: Operations) -> None:
    op.create_table(
        "subscribe_subscribers",
        sa.Column("id", ID, primary_key=True),
        sa.Column("email", sa.String(254), nullable=False),
        sa.Column("secret", sa.String(32), nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("cadence", sa.String(16), nullable=False),
        sa.Column("topics", sa.Text, nullable=False),
        sa.Column("timezone", sa.String(64)),
        sa.Column("language", sa.String(16)),
        sa.Column("settled", ID, nullable=False),
        sa.Column("digest_at", MOMENT),
        sa.Column("digested_at", MOMENT),
        sa.Column("paused_until", MOMENT),
        sa.Column("source", sa.String(200)),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("confirmed_at", MOMENT),
        sa.Column("left_at", MOMENT),
        sa.Column("reason", sa.String(16)),
        sa.Column("detail", sa.Text),
        sa.Column("prior_status", sa.String(16)),
        sa.Column("idle_since", MOMENT),
        **NUMBERED,
    )
    op.create_index(
        "subscribe_subscribers_digest",
        "subscribe_subscribers",
        ["digest_at"],
        **_present("digest_at"),
    )
    op.create_index("subscribe_subscribers_email", "subscribe_subscribers", ["email"], unique=True)
    op.create_index(
        "subscribe_subscribers_idle",
        "subscribe_subscribers",
        ["idle_since"],
        **_present("idle_since"),
    )
    op.create_index(
        "subscribe_subscribers_left", "subscribe_subscribers", ["left_at"], **_present("left_at")
    )
    op.create_index(
        "subscribe_subscribers_paused",
        "subscribe_subscribers",
        ["paused_until"],
        **_present("paused_until"),
    )
    op.create_table(
        "subscribe_confirmations",
        sa.Column("id", ID, primary_key=True),
        sa.Column("subscriber_id", ID, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("cadence", sa.String(16), nullable=False),
        sa.Column("topics", sa.Text, nullable=False),
        sa.Column("timezone", sa.String(64)),
        sa.Column("language", sa.String(16)),
        sa.Column("source", sa.String(200)),
        sa.Column("created_at", MOMENT, nullable=False),
        **NUMBERED,
    )
    op.create_index("subscribe_confirmations_age", "subscribe_confirmations", ["created_at"])
    op.create_index(
        "subscribe_confirmations_subscriber", "subscribe_confirmations", ["subscriber_id"]
    )
    op.create_table(
        "subscribe_optouts",
        sa.Column("hash", sa.String(64), primary_key=True),
        sa.Column("reason", sa.String(16), nullable=False),
        **OPTIONS,
    )
    op.create_table(
        "subscribe_tickets",
        sa.Column("hash", sa.String(64), primary_key=True),
        sa.Column("expires_at", MOMENT, nullable=False),
        **OPTIONS,
    )
    op.create_index("subscribe_tickets_expiry", "subscribe_tickets", ["expires_at"])
    op.create_table(
        "subscribe_mailings",
        sa.Column("id", ID, primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("reference", sa.String(200), nullable=False),
        sa.Column("generation", sa.Integer, nullable=False, server_default="0"),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("paused", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("cancelled", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("lapsed", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("note", sa.Text),
        sa.Column("number", ID),
        sa.Column("fanned_to", ID),
        sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("url", sa.Text),
        sa.Column("excerpt", LONG_TEXT),
        sa.Column("html", LONG_TEXT),
        sa.Column("markdown", LONG_TEXT),
        sa.Column("author", sa.Text),
        sa.Column("image", sa.Text),
        sa.Column("accent", sa.String(7)),
        sa.Column("topics", sa.Text, nullable=False),
        sa.Column("notify", sa.Boolean, nullable=False, server_default=sa.true()),
        sa.Column("published_at", MOMENT),
        sa.Column("due_at", MOMENT),
        sa.Column("created_at", MOMENT, nullable=False),
        **NUMBERED,
    )
    op.create_index("subscribe_mailings_due", "subscribe_mailings", ["status", "due_at"])
    op.create_index(
        "subscribe_mailings_fanning", "subscribe_mailings", ["fanned_to"], **_present("fanned_to")
    )
    op.create_index("subscribe_mailings_number", "subscribe_mailings", ["number"], unique=True)
    op.create_index(
        "subscribe_mailings_reference",
        "subscribe_mailings",
        ["kind", "reference", "generation"],
        unique=True,
    )
    op.create_table(
        "subscribe_sends",
        sa.Column("id", ID, primary_key=True),
        sa.Column("recipient", sa.Text),
        sa.Column("template", sa.Text),
        sa.Column("subject", sa.Text),
        sa.Column("variables", LONG_TEXT),
        sa.Column("due_at", MOMENT),
        sa.Column("sender", sa.Text),
        sa.Column("cc", sa.Text),
        sa.Column("bcc", sa.Text),
        sa.Column("reply_to", sa.Text),
        sa.Column("headers", sa.Text),
        sa.Column("html", LONG_TEXT),
        sa.Column("text", LONG_TEXT),
        sa.Column("send_key", sa.String(200)),
        sa.Column("kind", sa.String(16), nullable=False, server_default="host"),
        sa.Column("lane", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("subscriber_id", ID),
        sa.Column("mailing_id", ID),
        sa.Column("confirmation_id", ID),
        sa.Column("after_number", ID),
        sa.Column("upto_number", ID),
        sa.Column("status", sa.String(16), nullable=False, server_default="queued"),
        sa.Column("attempts", sa.SmallInteger, nullable=False, server_default="0"),
        sa.Column("error", sa.Text),
        sa.Column("reply", sa.Text),
        sa.Column("message_id", sa.String(320)),
        sa.Column("outcomes", sa.Text),
        sa.Column("weight", sa.SmallInteger, nullable=False, server_default="1"),
        sa.Column("relay", sa.String(64)),
        sa.Column("lease", sa.String(32)),
        sa.Column("lease_until", MOMENT),
        sa.Column("started", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("maybe_sent", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("setbacks", sa.Integer, nullable=False, server_default="0"),
        sa.Column("doubted", sa.Integer),
        sa.Column("erased", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("created_at", MOMENT),
        sa.Column("finished_at", MOMENT),
        sa.Column("erase_from", MOMENT),
        **NUMBERED,
    )
    op.create_index(
        "subscribe_sends_erase", "subscribe_sends", ["erase_from"], **_present("erase_from")
    )
    op.create_index(
        "subscribe_sends_finished", "subscribe_sends", ["finished_at"], **_present("finished_at")
    )
    op.create_index(
        "subscribe_sends_key", "subscribe_sends", ["send_key"], unique=True, **_present("send_key")
    )
    op.create_index(
        "subscribe_sends_once", "subscribe_sends", ["subscriber_id", "mailing_id"], unique=True
    )
    op.create_index(
        "subscribe_sends_queue", "subscribe_sends", ["status", "lane", "mailing_id", "due_at", "id"]
    )
    op.create_table(
        "subscribe_relays",
        sa.Column("name", sa.String(64), primary_key=True),
        sa.Column("stopped", sa.Boolean, nullable=False, server_default=sa.false()),
        sa.Column("paused_at", MOMENT),
        sa.Column("reason", sa.Text),
        sa.Column("probe_at", MOMENT),
        sa.Column("probes", sa.Integer, nullable=False, server_default="0"),
        sa.Column("recoveries", sa.Integer, nullable=False, server_default="0"),
        sa.Column("streak", sa.Text),
        sa.Column("paced_at", MOMENT),
        sa.Column("charged", ID, nullable=False, server_default="0"),
        sa.Column("charged_form", ID, nullable=False, server_default="0"),
        **OPTIONS,
    )
    op.create_table(
        "subscribe_ledger",
        sa.Column("id", ID, primary_key=True),
        sa.Column("relay", sa.String(64), nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("charged", ID, nullable=False),
        sa.Column("charged_form", ID, nullable=False),
        **NUMBERED,
    )
    op.create_index("subscribe_ledger_window", "subscribe_ledger", ["relay", "at", "id"])
    op.create_table(
        "subscribe_counter",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("number", ID, nullable=False),
        **OPTIONS,
    )
    op.create_table(
        "subscribe_settings",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        **OPTIONS,
    )
    op.create_table(
        "subscribe_facts",
        sa.Column("name", sa.String(100), primary_key=True),
        sa.Column("value", sa.Text, nullable=False),
        **OPTIONS,
    )
    op.create_table(
        "subscribe_uploads",
        sa.Column("id", ID, primary_key=True),
        sa.Column("token", sa.String(32), nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("data", BYTES, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        **NUMBERED,
    )
    op.create_table(
        "subscribe_inbox",
        sa.Column("id", ID, primary_key=True),
        sa.Column("recipients", sa.Text, nullable=False),
        sa.Column("data", BYTES, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        **NUMBERED,
    )
    if op.get_context().dialect.name == "postgresql":
        for statement in POSTGRESQL:
            op.execute(statement)
