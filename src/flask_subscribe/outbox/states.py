"""What a send can be, and how it gets from one status to the next.

Each arrow is a function in `transitions.py` or `handover.py`:

                          claim                 finish, mark_sent_and_start
    (enqueue) --> QUEUED --------> SENDING ---------------------------------> SENT
                  |  ^  <--------   |  |
                  |  |  give_back,  |  | finish, recover
                  |  |  defer,      |  +------------------------------------> FAILED, BOUNCED
                  |  |  recover     |                                            |
                  |  +--------------|--------------------------------------------+
                  |  |              |  retry_failed, resend, refund_attempts
                  |  |              | finish, cancel_locked
                  |  | restore      v
                  |  +--------- CANCELLED
                  +---------------^
                  cancel, take_back

A post's send is also the record that its reader is owed that post, as `records.py` explains. So it
has two more statuses. `set_aside` makes a claimed one OWED, and `packing.py` makes an owed or queued
one PACKED. `queue_alone` takes both back to QUEUED.

`admit` fails a malformed row from plain SQL straight from QUEUED. Plain SQL may also queue a
finished transactional email again, and `start_afresh` then makes a new message of it.
When a later report names a SENT one, `late_reports.py` moves it to BOUNCED, QUEUED or FAILED.
"""

from enum import IntEnum, StrEnum


class Status(StrEnum):
    OWED = "owed"  # it waits for its reader's digest, or for their pause to end
    PACKED = "packed"  # a digest carries it, and its fate is that digest's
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
    REMINDER = "reminder"  # to confirm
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
    UNWANTED = "unwanted"  # restored if the reader undoes leaving
    OFF_TOPIC = "off_topic"  # outside its audience; restored if that changes within an hour
    SUPPRESSED = "suppressed"  # an admin can send it again, once that is lifted
    BY_ADMIN = "by_admin"
    BY_HOST = "by_host"
    EXPIRED = "expired"
    NO_POSTS = "no_posts"
    DEAD_ADDRESS = "dead_address"
    UNPACKED = "unpacked"  # a digest, made for a cadence that its reader has since changed

    @property
    def explanation(self) -> str:
        """For people. It is stored as the send's `error`, and no code reads it back."""
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    CancelReason.WITHDRAWN: "The post was withdrawn.",
    CancelReason.UNWANTED: "The reader no longer wants this mail.",
    CancelReason.OFF_TOPIC: "It is not for this reader's topics, groups or language.",
    CancelReason.SUPPRESSED: "The address was suppressed, after a bounce or a complaint.",
    CancelReason.BY_ADMIN: "Cancelled by an admin.",
    CancelReason.BY_HOST: "Cancelled by the site.",
    CancelReason.EXPIRED: "It could not be sent within a day.",
    CancelReason.NO_POSTS: "No posts were left for it.",
    CancelReason.DEAD_ADDRESS: "The address is known to be dead.",
    CancelReason.UNPACKED: "Its posts go in another email.",
}

MAX_ATTEMPTS = 5
