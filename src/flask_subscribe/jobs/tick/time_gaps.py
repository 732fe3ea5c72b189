"""What a tick does first when the last one's time is far from its own.

A long gap may mean that an old backup was restored, so unfinished mailings wait for an admin.

A last tick in the future means that the clock was wrong and has been set back. That tick could not
know it, since a clock that jumps ahead looks just like a worker that was down. What it wrote would
hold up mail until that date, so each table's writer brings its times back to the present. Doing so
once, here, lets every other query believe the times that it reads.
"""

from datetime import datetime, timedelta

from ... import clock, state
from ...config import Config
from ...delivery import heartbeat, leases
from ...mailings import interruptions
from ...mailings import transitions as mailing_transitions
from ...outbox import transitions
from ...relays import budget, relay_rows
from ...store import session
from ...subscribers import digest_schedule

CLOCKS_MAY_DIFFER_BY = timedelta(minutes=5)


def is_long(last: datetime | None) -> bool:
    return last is not None and clock.now() - last > interruptions.LONG_GAP


def bridge(last: datetime | None, config: Config) -> datetime:
    """Deal with the time since the heartbeat `last`. Returns the heartbeat as it then stands."""
    if last and abs(clock.now() - last) < heartbeat.EVERY:
        return last
    if last and last - clock.now() > CLOCKS_MAY_DIFFER_BY:
        _undo_future_times(config)
        state.log.warning("The last tick's clock said %s. Its times were set back.", last)
    with session.transaction():
        if last and is_long(last):
            interruptions.pause_unfinished(last)
        return heartbeat.beat(last)


def _undo_future_times(config: Config) -> None:
    """Each part can be done twice. The heartbeat is set back last, so a failure is made up for."""
    with session.transaction():  # or the relays would rest, and their budgets stay full
        relay_rows.undo_future_times()
        budget.undo_future_times()
    with session.transaction():  # or retries and claimed sends would wait
        transitions.undo_future_times(leases.Lease(config).until())
    with session.transaction():  # or a period would have had its digests, and mailings stay paused
        mailing_transitions.set_future_runs_aside()
        interruptions.resume_after_false_gap()
    digest_schedule.undo_future_times(config)  # or readers would wait for their turns
