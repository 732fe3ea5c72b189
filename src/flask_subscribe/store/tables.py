"""Our tables, as queries need them.

The migrations make them, and add what differs between databases: collations, and indexes that leave
out nulls. There are no foreign keys: SQLite ignores them, so deletes are explicit anyway.
"""

import sqlalchemy as sa
from sqlalchemy import Boolean, Column, Index, Integer, SmallInteger, String, Table, Text

from .columns import Bytes, Id, Keys, LongText, Moment

metadata = sa.MetaData()


subscribers = Table(
    "subscribe_subscribers",
    metadata,
    Column("id", Id, primary_key=True),
    Column("email", String(254), nullable=False),
    Column("secret", String(32), nullable=False),  # signs this subscriber's links
    Column("status", String(16), nullable=False),
    Column("cadence", String(16), nullable=False),
    Column("topics", Keys, nullable=False),
    Column("timezone", String(64)),
    Column("language", String(16)),
    Column("revision", Id, nullable=False, default=0),  # goes up with each change of their choices
    Column("digest_at", Moment),  # when what they are owed is next packed
    Column("digested_at", Moment),  # when the last was made, or this cadence began
    Column("paused_until", Moment),
    Column("source", String(200)),  # with confirmed_at, the consent record
    Column("created_at", Moment, nullable=False),
    Column("confirmed_at", Moment),
    Column("left_at", Moment),
    Column("reason", String(16)),  # why mail stopped
    Column("detail", Text),
    Column("prior_status", String(16)),  # what lifting a suppression returns to
    Column("idle_since", Moment),  # the clean-up counts from here; null keeps the row
    Column("left_from", Id),  # the mailing whose link they unsubscribed by
    Column("name", String(100)),
    Column("joined_at", Moment),  # they are owed no post that came due before this
    Column("groups", Keys),  # a copy of what `memberships` says
    Index("subscribe_subscribers_email", "email", unique=True),
    Index("subscribe_subscribers_digest", "digest_at"),
    Index("subscribe_subscribers_paused", "paused_until"),
    Index("subscribe_subscribers_idle", "idle_since"),
    Index("subscribe_subscribers_left", "left_at"),
    Index("subscribe_subscribers_confirmed_at", "confirmed_at"),
)

# Who is in which group. `subscribers/groups.py` explains the hash.
memberships = Table(
    "subscribe_memberships",
    metadata,
    Column("group_key", String(200), primary_key=True),
    Column("subscriber_id", Id, primary_key=True, autoincrement=False),
    Column("address_hash", String(64), primary_key=True),
    Index("subscribe_memberships_subscriber_id", "subscriber_id"),
    Index("subscribe_memberships_address_hash", "address_hash"),
)

# What somebody asked for. It changes nothing until its link is used.
confirmations = Table(
    "subscribe_confirmations",
    metadata,
    Column("id", Id, primary_key=True),
    Column("subscriber_id", Id, nullable=False),
    Column("status", String(16), nullable=False),  # open, offered, used or void
    Column("cadence", String(16), nullable=False),
    Column("topics", Keys, nullable=False),
    Column("timezone", String(64)),
    Column("language", String(16)),
    Column("source", String(200)),
    Column("created_at", Moment, nullable=False),
    Column("source_id", Id),  # the row of `sources` that counts it
    Column("name", String(100)),
    Column("new_email", String(254)),  # for a change of address
    Column("remind_at", Moment),
    Column("reminded_at", Moment),
    Index("subscribe_confirmations_remind_at", "remind_at"),
    Index("subscribe_confirmations_new_email", "new_email"),
    Index("subscribe_confirmations_subscriber", "subscriber_id"),
    Index("subscribe_confirmations_age", "created_at"),
)

# What signed the links of a subscriber who was deleted, or who changed their address.
former_links = Table(
    "subscribe_former_links",
    metadata,
    Column("id", Id, primary_key=True),
    Column("secret", String(32), nullable=False),
    Column("subscriber_id", Id, nullable=False),  # the one in those links
    Column("address_hash", String(64)),  # as in `optouts`
    Column("successor_id", Id),  # the subscriber whom those links now unsubscribe
    Column("expires_at", Moment),  # null if they ever had an unsubscribe link
    Column("by_host", Boolean),  # it made this move itself, so the old address is free for others
    Index("subscribe_former_links_subscriber_id", "subscriber_id"),
    Index("subscribe_former_links_address_hash", "address_hash"),
    Index("subscribe_former_links_successor_id", "successor_id"),
    Index("subscribe_former_links_expires_at", "expires_at"),
)

# How many sign-ups one form on one page brought in a day. It names nobody.
sources = Table(
    "subscribe_sources",
    metadata,
    Column("id", Id, primary_key=True),
    Column("day", sa.Date, nullable=False),
    Column("form", String(100), nullable=False),
    Column("page", String(200), nullable=False),
    Column("asked", Integer, nullable=False, server_default="0"),
    Column("confirmed", Integer, nullable=False, server_default="0"),
    Index("subscribe_sources_day", "day", "form", "page", unique=True),
)

# Addresses that we no longer store, and must not mail.
optouts = Table(
    "subscribe_optouts",
    metadata,
    Column("hash", String(64), primary_key=True),
    Column("reason", String(16), nullable=False),  # unsubscribed, blocked, bounce or complaint
)

# Things that may happen once until they expire: a day's form mail, a webhook's token.
tickets = Table(
    "subscribe_tickets",
    metadata,
    Column("hash", String(64), primary_key=True),
    Column("expires_at", Moment, nullable=False),
    Column("note", Text),  # that its taker left for those who come later
    Index("subscribe_tickets_expiry", "expires_at"),
)

# Events that no row records any more, by day. Entries are only added, so nobody waits.
daily_counts = Table(
    "subscribe_daily_counts",
    metadata,
    Column("id", Id, primary_key=True),
    Column("day", sa.Date, nullable=False),
    Column("event", String(16), nullable=False),
    Column("count", Integer, nullable=False),
)

# A post's snapshot, a letter, or one period's run of digests. Only `mailings/transitions.py` writes it.
mailings = Table(
    "subscribe_mailings",
    metadata,
    Column("id", Id, primary_key=True),
    Column("kind", String(16), nullable=False),  # post, letter or digest
    Column("reference", String(200), nullable=False),
    Column("generation", Integer, nullable=False, server_default="0"),  # counts reuses of an id
    Column("status", String(16), nullable=False),  # see `mailings/states.py`
    Column("prior_status", String(16)),  # while it is withdrawn
    Column("note", Text),  # why it is held, or was paused without an admin
    Column("approved", Boolean, nullable=False, server_default=sa.false()),  # so it is not held
    Column("came_due_at", Moment),  # before its release
    Column("released_at", Moment),
    Column("fanned_at", Moment),  # when its fan-out last took a step
    Column("fanned_to", Id),  # the last subscriber id that an unfinished fan-out reached
    Column("revision", Integer, nullable=False, server_default="0"),
    Column("title", Text, nullable=False),
    Column("url", Text),
    Column("excerpt", LongText),
    Column("html", LongText),
    Column("markdown", LongText),  # a letter's body
    Column("author", Text),
    Column("image", Text),
    Column("accent", String(7)),
    Column("topics", Keys, nullable=False),
    Column("notify", Boolean, nullable=False, server_default=sa.true()),
    Column("published_at", Moment),
    Column("due_at", Moment),  # of a release that is still to come
    Column("created_at", Moment, nullable=False),
    Column("subject", Text),
    Column("image_alt", Text),
    Column("groups", Keys),
    Column("teaser", LongText),
    Column("language", String(16)),
    Column("public", Boolean, nullable=False, server_default=sa.false()),  # a letter with a page
    Index("subscribe_mailings_reference", "kind", "reference", "generation", unique=True),
    Index("subscribe_mailings_due", "status", "due_at"),
    Index("subscribe_mailings_fanning", "fanned_to"),
)

# Only the package `outbox` writes this table, and `outbox/states.py` explains its states.
# The columns that plain SQL may fill are unconstrained text, so that a bad row fails in the
# queue with its reason, and not in the transaction of whoever inserted it.
sends = Table(
    "subscribe_sends",
    metadata,
    Column("id", Id, primary_key=True),
    Column("recipient", Text),
    Column("template", Text),
    Column("subject", Text),
    Column("variables", LongText),
    Column("due_at", Moment),
    Column("sender", Text),
    Column("cc", Text),
    Column("bcc", Text),
    Column("reply_to", Text),
    Column("headers", Text),
    Column("html", LongText),
    Column("text", LongText),
    Column("send_key", String(200)),
    Column("kind", String(16), nullable=False, server_default="host"),
    Column("lane", SmallInteger, nullable=False, server_default="0"),
    Column("subscriber_id", Id),
    Column("mailing_id", Id),
    Column("confirmation_id", Id),
    Column("digest_id", Id),  # of a post that is packed
    Column("added_later", Boolean),  # than that digest was made
    Column("as_teaser", Boolean),  # its post's teaser went, in place of the post
    Column("cadence", String(16)),  # that a digest was made for
    Column("reader_revision", Id),  # its subscriber's, when it was claimed
    Column("language", String(16)),  # of a notice that has outlived its subscriber
    Column("status", String(16), nullable=False, server_default="queued"),
    Column("attempts", SmallInteger, nullable=False, server_default="0"),
    Column("error", Text),
    Column("reply", Text),  # the relay's acceptance, where that is worth keeping
    Column("message_id", String(320)),
    Column("dated_at", Moment),  # its Date, and the time in its links
    Column("request_key", String(64)),  # of a request to a provider that may have had it
    Column("outcomes", Text),  # JSON: the recipients that are done with, if there are several
    Column(
        "weight", SmallInteger, nullable=False, server_default="1"
    ),  # recipients in this attempt
    Column("relay", String(64)),
    Column("lease", String(32)),
    Column("lease_until", Moment),
    Column(
        "started", Boolean, nullable=False, server_default=sa.false()
    ),  # its last byte may be out
    Column("maybe_sent", Boolean, nullable=False, server_default=sa.false()),
    Column("setbacks", Integer, nullable=False, server_default="0"),  # tries that cost no attempt
    Column("doubted", Integer),  # the relay's `recoveries` when it first turned this away
    Column("erased", Boolean, nullable=False, server_default=sa.false()),
    Column("created_at", Moment),
    Column("finished_at", Moment),
    Column("erase_from", Moment),  # when a send that still has its content finished
    Column("cancel_reason", String(16)),
    Column("origin", String(32)),  # for a day, a keyed hash of the network that caused form mail
    Column("turn", Integer, nullable=False, server_default="0"),  # its origin's earlier emails
    Column("from_name", Text),  # of a test, in place of its sender's
    Column("category_id", Id),
    Column("attachment_token", String(32)),  # random, if it has attachments
    Index("subscribe_sends_queue", "status", "lane", "mailing_id", "due_at", "id"),
    Index("subscribe_sends_once", "subscriber_id", "mailing_id", unique=True),
    Index("subscribe_sends_key", "send_key", unique=True),
    Index("subscribe_sends_finished", "finished_at"),
    Index("subscribe_sends_erase", "erase_from"),
    Index("subscribe_sends_origin", "origin"),
    Index("subscribe_sends_category_id", "category_id"),
)

# The files of a transactional email, in pieces.
attachments = Table(
    "subscribe_attachments",
    metadata,
    Column("id", Id, primary_key=True),
    Column("send_id", Id, nullable=False),
    Column("position", Integer, nullable=False),  # of its file
    Column("filename", Text, nullable=False),
    Column("content_type", Text, nullable=False),
    Column("cid", Text),
    Column("data", Bytes, nullable=False),
    Index("subscribe_attachments_send_id", "send_id"),
)

# One address's standing in one category of the host's own mail.
categories = Table(
    "subscribe_categories",
    metadata,
    Column("id", Id, primary_key=True),
    Column("address_hash", String(64), nullable=False),  # as in `optouts`
    Column("name", String(200), nullable=False),
    Column("secret", String(32), nullable=False),  # signs its link
    Column("stopped", Boolean, nullable=False, server_default=sa.false()),
    Column("cancelled_through", Id, nullable=False, server_default="0"),  # a send's id
    Index("subscribe_categories_address", "address_hash", "name"),
)

# How often each link of a mailing was followed. It says neither by whom nor when.
clicks = Table(
    "subscribe_clicks",
    metadata,
    Column("mailing_id", Id, primary_key=True, autoincrement=False),
    Column("url_hash", String(64), primary_key=True),
    Column("url", Text, nullable=False),
    Column("times", Id, nullable=False),
)

# Entries that add up to each mailing's totals. `outbox/totals.py` explains them.
tallies = Table(
    "subscribe_tallies",
    metadata,
    Column("id", Id, primary_key=True),
    Column("mailing_id", Id, nullable=False),
    Column("kind", String(16), nullable=False),
    Column("name", String(16), nullable=False),
    Column("count", Integer, nullable=False),
    Index("subscribe_tallies_mailing", "kind", "mailing_id"),
)

# What `watch` last saw of each row of the host's models: an entry for each post, and at least one.
watched = Table(
    "subscribe_watched_posts",
    metadata,
    Column("row_key", String(200), primary_key=True),  # its table and its primary key
    Column("part", Integer, primary_key=True, autoincrement=False),  # numbers the row's entries
    Column("model", String(200), nullable=False),  # its table
    Column("post_id", String(200)),  # the id that its Post last had, if it ever had one
    Column("reference", String(200)),  # that of its mailings, which may be made distinct
    Column("live", Boolean, nullable=False),
    Column("was_draft", Boolean, nullable=False),  # before it was ever published
    Column("problem", Text),  # why its Post was refused
    Column("primary_key", Text),  # JSON
    Column("fingerprint", String(64)),  # of the Post that it last was
    Column("language", String(16)),  # of that Post
    Index("subscribe_watched_posts_post_id", "post_id"),
    Index("subscribe_watched_posts_reference", "reference"),
)

# One row for each relay, with its circuit breaker. Its lock orders all charges to the budget.
relays = Table(
    "subscribe_relays",
    metadata,
    Column("name", String(64), primary_key=True),
    Column("stopped", Boolean, nullable=False, server_default=sa.false()),  # by an operator
    Column("paused_at", Moment),
    Column("reason", Text),
    Column("cause", Text),  # JSON: the verdict behind that reason, with its failure's name
    Column("probe_at", Moment),
    Column("probes", Integer, nullable=False, server_default="0"),  # that failed in this pause
    Column("recoveries", Integer, nullable=False, server_default="0"),  # pauses that have ended
    Column("streak", Text),  # JSON: the like refusals since the last success
    Column("paced_at", Moment),  # the slot of the last bulk send
    Column("charged", Id, nullable=False, server_default="0"),
    Column("charged_form", Id, nullable=False, server_default="0"),
    Column("greylisting", Text),  # the signature of a refusal that only means "come back later"
    Column("greylisting_seen_at", Moment),
    Column("charged_at", Moment),  # of its last entry in the ledger
    Column("reserved", Text),  # JSON: what each tick has claimed and not yet charged
)

# Each entry has its relay's totals before the charge, so one look-up sizes any window.
ledger = Table(
    "subscribe_ledger",
    metadata,
    Column("id", Id, primary_key=True),
    Column("relay", String(64), nullable=False),
    Column("at", Moment, nullable=False),
    Column("charged", Id, nullable=False),
    Column("charged_form", Id, nullable=False),
    Index("subscribe_ledger_window", "relay", "at", "id"),
)


def _named_values(name: str) -> Table:
    key = Column("name", String(100), primary_key=True)
    return Table(name, metadata, key, Column("value", Text, nullable=False))


settings = _named_values("subscribe_settings")  # an admin's edits
facts = _named_values("subscribe_facts")  # what the ticks remember

# An admin's file, in pieces, between its preview and its import.
uploads = Table(
    "subscribe_uploads",
    metadata,
    Column("id", Id, primary_key=True),
    Column("token", String(32), nullable=False),
    Column("position", Integer, nullable=False),
    Column("name", Text, nullable=False),
    Column("data", Bytes, nullable=False),
    Column("created_at", Moment, nullable=False),
)

# Where mail goes in debug and testing, when there is no relay.
inbox = Table(
    "subscribe_inbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("recipients", Text, nullable=False),
    Column("data", Bytes, nullable=False),
    Column("created_at", Moment, nullable=False),
)
