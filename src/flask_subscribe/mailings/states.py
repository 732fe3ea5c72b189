"""What a mailing can be. Each arrow is a function in `transitions.py`:

                         hold
              HELD <---------------+
                |                  |
                | approve          |            release
    DRAFT ------+-------------> SCHEDULED -----------------> RELEASED
          schedule, unschedule     |  ^                       |  ^
                             pause |  | resume          pause |  | resume
                                   v  |                       v  |
                                   +-------- PAUSED ----------+

From any of these, `cancel` leads to CANCELLED, for good, and `withdraw` to WITHDRAWN. When a
withdrawn post is published again, `schedule` takes it back to where it was.
"""

from enum import StrEnum

from ..outbox import eligibility


class State(StrEnum):
    DRAFT = "draft"  # a letter that is being written, or a post that has only just come in
    HELD = "held"  # it waits for an admin's word, and `note` says why
    SCHEDULED = "scheduled"  # it is released at `due_at`
    RELEASED = eligibility.RELEASED  # the one state in which its mail goes
    PAUSED = "paused"
    WITHDRAWN = "withdrawn"  # the host has unpublished it
    CANCELLED = "cancelled"


# An admin's word, which nothing that the host publishes can change.
STOPPED_BY_ADMIN = (State.PAUSED, State.CANCELLED)
# In these, a released mailing's unsent mail stays owed. In the others it is cancelled.
STILL_TO_GO = (State.RELEASED, State.PAUSED)
