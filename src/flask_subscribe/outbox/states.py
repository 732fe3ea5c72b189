"""What a send can be, and how it gets from one status to the next.

Each arrow is a function in `transitions.py` or `handover.py`:

                          claim                 finish, mark_sent_and_start
    (enqueue) --> QUEUED --------> SENDING ---------------------------------> SENT
                  |  ^  <--------   |  |
                  |  |   release,   |  | finish, recover
                  |  |   defer,     |  +------------------------------------> FAILED, BOUNCED
                  |  |   recover    |                                            |
                  |  +--------------|--------------------------------------------+
                  |  |              |  retry_failed, resend_bounced, refund_attempts
                  |  |              | finish, cancel_claimed
                  |  | restore      v
                  |  +--------- CANCELLED
                  +---------------^
                       cancel

`admit` fails a malformed row from plain SQL straight from QUEUED. Plain SQL may also queue a
finished transactional email again, and `start_afresh` then makes a new message of it.
When a later report names a SENT one, `bounce_after_all` moves it to BOUNCED, or `drops.py` to
QUEUED or FAILED.
"""

from enum import IntEnum, StrEnum


class Status(StrEnum):
    QUEUED = "queued"
    SENDING = "sending"  # a tick has claimed it
    SENT = "sent"
    FAILED = "failed"
    BOUNCED = "bounced"
    CANCELLED = "cancelled"


UNSENT = (Status.QUEUED, Status.SENDING)
FINISHED = (Status.SENT, Status.FAILED, Status.BOUNCED, Status.CANCELLED)


class Kind(StrEnum):
    POST = "post"
    DIGEST = "digest"
    LETTER = "letter"
    WELCOME = "welcome"
    CONFIRM = "confirm"
    MANAGE = "manage"
    CHANGE = "change"  # asks a reader's new address to confirm
    MOVED = "moved"  # tells their old address
    TRANSACTIONAL = "host"  # from `send_email` or plain SQL
    TEST = "test"


POST_MAIL = (Kind.POST, Kind.DIGEST)  # which a reader on the cadence `none` does not get
BULK_MAIL = (*POST_MAIL, Kind.LETTER)  # which has list headers
SUBSCRIBED_MAIL = (*BULK_MAIL, Kind.WELCOME)  # which stops when a reader leaves or pauses


class Lane(IntEnum):
    """A send's place in the budget. Lower goes first."""

    NEW = 0  # inserted by plain SQL, and not yet admitted
    HOST = 1  # the host or an admin caused it
    FORM = 2  # a stranger may have caused it
    BULK = 3


PROMPT_LANES = (Lane.HOST, Lane.FORM)  # somebody is waiting for this mail
ALL_LANES = (*PROMPT_LANES, Lane.BULK)


class CancelReason(StrEnum):
    WITHDRAWN = "withdrawn"  # restored if the post is published again
    UNWANTED = "unwanted"  # never restored
    AWAY = "away"  # restored when the reader's pause ends, or if they undo leaving
    BY_ADMIN = "by_admin"
    EXPIRED = "expired"
    NO_POSTS = "no_posts"
    DEAD_ADDRESS = "dead_address"
    MERGED = "merged"  # its post goes in a digest instead

    @property
    def explanation(self) -> str:
        """For people. It is stored as the send's `error`, and no code reads it back."""
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    CancelReason.WITHDRAWN: "The post was withdrawn.",
    CancelReason.UNWANTED: "The reader no longer wants this mail.",
    CancelReason.AWAY: "The reader paused or unsubscribed before it went.",
    CancelReason.BY_ADMIN: "Cancelled by an admin.",
    CancelReason.EXPIRED: "It could not be sent within a day.",
    CancelReason.NO_POSTS: "No posts were left for it.",
    CancelReason.DEAD_ADDRESS: "The address is known to be dead.",
    CancelReason.MERGED: "The post went into a digest instead.",
}

MAX_ATTEMPTS = 5
