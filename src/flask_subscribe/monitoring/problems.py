"""What needs the owner's attention, each with what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from .. import clock
from ..bounces.webhooks import ses
from ..config import Config
from ..delivery import broken_templates, heartbeat, tick_run
from ..delivery.heartbeat import OVERDUE
from ..delivery.tick_run import Step
from ..mailings import digests, interruptions, release
from ..mailings.posts import publishing
from ..mailings.states import State
from ..mailings.watch import announcing
from ..outbox import lookup
from ..outbox.eligibility import RUNNING
from ..outbox.lookup import QUEUED
from ..outbox.states import UNSENT, Kind, Lane, Status
from ..relays import budget, relay_rows
from ..store import session
from ..store.row_types import MailingRow
from ..store.tables import mailings, sends
from .advice import advice_on
from .durations import duration
from .relay_status import RelayStatus

FAILURE_IS_NEWS_FOR = timedelta(days=7)
MERGE_IS_NEWS_FOR = timedelta(days=3)
s, m = sends.c, mailings.c


@dataclass(frozen=True)
class Problem:
    what: str
    fix: str
    stuck: bool = False  # mail that is due is not moving
    mailing_id: int | None = None  # whose page has the remedy


Problems = Iterator[Problem]


def find(config: Config, last_tick: datetime | None, relays: list[RelayStatus]) -> Problems:
    yield from _no_ticks(config, last_tick)
    yield from _failing_steps(config, last_tick)
    for relay in relays:
        yield from _relay(relay)
    for problem in broken_templates.problems():
        fix = "Mend it, and the mail goes out by itself."
        yield Problem(f"Mail waits for a broken template. {problem}", fix, stuck=True)
    yield from _removed_sender(config)
    yield from _interrupted_mailings()
    yield from _paused_mailings()
    yield from _failed_sends()
    yield from _merged_posts()
    yield from _form_mail()
    yield from _held_posts()
    for problem in announcing.problems():
        yield Problem(
            f"A post was saved, but cannot be mailed. {problem}", "Correct it, and save it again."
        )
    if link := ses.confirmation_link():
        what = "Amazon SNS will report bounces once you confirm its subscription."
        yield Problem(what, f"If you have not yet, open {link}")


def _no_ticks(config: Config, last_tick: datetime | None) -> Problems:
    since = clock.now() - OVERDUE
    if not heartbeat.is_overdue(last_tick):
        return
    late_sends = sa.select(s.id).where(
        s.status.in_(UNSENT), s.due_at.is_(None) | (s.due_at <= since)
    )
    late_mailings = sa.select(m.id).where(release.SCHEDULED, m.due_at <= since)
    what = "No tick has run yet"
    if last_tick and last_tick > clock.now():
        what = "The last tick's clock was ahead, and none has run since"
    elif last_tick:
        what = f"No tick has run for {duration(clock.now() - last_tick)}"
    fix = "Start `flask subscribe worker`, or run `flask subscribe tick` from cron every minute."
    if config.tick_secret:
        fix = f"Have a cron call {config.url_prefix}/tick, with SUBSCRIBE_TICK_SECRET as its token."
    from_the_future = sa.select(s.id).where(s.status.in_(UNSENT), s.created_at > clock.now())
    stuck = any(map(session.exists, (late_sends, late_mailings, from_the_future)))
    yield Problem(f"{what}, so no mail is going out.", fix, stuck)


def _failing_steps(config: Config, last_tick: datetime | None) -> Problems:
    failures = tick_run.failures()
    if not config.feed_url:
        failures.pop(Step.FEED, None)
    for step, failure in failures.items():
        fix = "It is tried again by itself."
        if step is Step.FEED:
            fix = f"Check SUBSCRIBE_FEED_URL. {fix}"
        if failure.ticks == 1:
            yield Problem(f"{step.value} failed. {failure.cause}", fix)
        else:
            yield Problem(f"{step.value} keeps failing. {failure.cause}", fix, stuck=True)
    if last_tick and Step.RELEASE not in failures:
        yield from _unqueued_mailing(last_tick)


def _unqueued_mailing(last_tick: datetime) -> Problems:
    """One that ticks skip because it is locked, or whose failure could not be stored."""
    for is_unqueued, due_at in ((release.SCHEDULED, m.due_at), (m.fanned_to >= 0, m.came_due_at)):
        overdue = sa.select(m.title, due_at).where(is_unqueued, due_at <= last_tick - OVERDUE)
        if mailing := session.execute(overdue.limit(1)).first():
            late = duration(clock.now() - mailing[1])
            what = f"“{mailing.title}” has been due for {late}, and is not queued."
            fix = "Look in the log, and for an open transaction that has changed it."
            yield Problem(what, fix, stuck=True)
            return


def _relay(relay: RelayStatus) -> Problems:
    name = "The relay" if relay.name == "default" else f"The relay {relay.name!r}"
    if relay.stopped:
        fix = "Resume it, here or with `flask subscribe resume`."
        yield Problem(f"{name} was paused by hand.", fix, stuck=relay.waiting > 0)
    elif relay.paused:
        row = relay_rows.find(relay.name)
        cause = relay_rows.breaker_in(row).cause if row else None
        fix = f"{advice_on(cause)} It is tried again by itself."
        yield Problem(f"{name} is paused: {relay.paused}", fix, stuck=relay.waiting > 0)
    elif relay.empty_at and (span := relay.empty_at - clock.now()) > timedelta(days=1):
        what = f"{relay.waiting:,} emails are queued, which takes {duration(span)} at this budget."
        yield Problem(what, "Raise the budget to what your relay allows.")


def _removed_sender(config: Config) -> Problems:
    hosts_own = (QUEUED, s.lane.in_((Lane.HOST, Lane.BULK)), s.mailing_id.is_(None))
    unknown = (*hosts_own, s.sender.not_in(config.sender_names))
    if name := session.scalar(sa.select(s.sender).where(*unknown).limit(1)):
        what = f"Mail waits for the sender {name!r}, which is not in the settings."
        yield Problem(what, "Put it back in SUBSCRIBE_SENDERS.", stuck=True)


def _interrupted_mailings() -> Problems:
    found = interruptions.waiting()
    if not found:
        return
    first = found[0]
    what = f"“{first.title}” is paused, since no tick ran for over 7 days while it was due."
    if len(found) > 1:
        what += f" {len(found) - 1:,} more are paused too."
    fix = (
        "If the database was restored from a backup, it may have gone already: cancel it."
        f" Otherwise resume it, under Mailings or with `flask subscribe mailings --resume {first.id}`."
    )
    yield Problem(what, fix, stuck=True, mailing_id=first.id)


def _paused_mailings() -> Problems:
    unsent = lookup.unsent_of_paused()
    by_hand = sa.select(mailings).where(m.id.in_(list(unsent)), m.note.is_(None)).order_by(m.id)
    for mailing in session.rows(MailingRow, by_hand) if unsent else ():
        what = f"“{mailing.title}” is paused, with {_emails(unsent[mailing.id])} unsent."
        fix = f"Resume it on its page, or with `flask subscribe mailings --resume {mailing.id}`."
        yield Problem(what, fix, mailing_id=mailing.id)


def _failed_sends() -> Problems:
    """Not those that a stranger caused, or that an admin watched fail."""
    lately = s.finished_at > clock.now() - FAILURE_IS_NEWS_FOR
    ours = (s.lane != Lane.FORM, s.kind != Kind.TEST)
    counts = session.counts_by(s.mailing_id, s.status == Status.FAILED, lately, *ours)
    if others := counts.pop(None, 0):
        what = f"{_emails(others)} outside any mailing failed in the last week."
        yield Problem(what, "The log has the reasons. `flask subscribe retry` queues them again.")
    if not counts:
        return
    running = sa.select(mailings).where(RUNNING, session.among(m.id, counts))
    for mailing in session.rows(MailingRow, running.order_by(m.id.desc())):
        what = f"{_emails(counts[mailing.id])} of “{mailing.title}” failed."
        fix = "See why on its page, and retry them there or with `flask subscribe retry`."
        yield Problem(what, fix, mailing_id=mailing.id)


def _emails(count: int) -> str:
    return "1 email" if count == 1 else f"{count:,} emails"


def _merged_posts() -> Problems:
    merged_at = digests.last_catch_up()
    if merged_at and clock.now() - merged_at < MERGE_IS_NEWS_FOR:
        what = (
            "Posts have waited over a day to go out, so readers who chose every post get several"
            " merged into one digest."
        )
        yield Problem(
            what, "Unless sending was paused, raise the budget to what your relay allows."
        )


def _form_mail() -> Problems:
    waiting = (QUEUED, s.lane == Lane.FORM)
    count = session.count(sends, *waiting)
    if count >= budget.FORM_MAIL.limit // 2:
        fix = "If they are not real readers, add a captcha. Those unsent after a day expire."
        yield Problem(f"A flood of sign-ups: {count:,} confirmations are waiting.", fix)
    # Such refusals never pause the relay, since a stranger chose their addresses.
    if refusal := session.scalar(sa.select(s.error).where(*waiting, s.setbacks > 1).limit(1)):
        fix = "If no confirmation gets through, check what the relay allows you to send."
        yield Problem(f"The relay keeps refusing a confirmation: {refusal}", fix)


def _held_posts() -> Problems:
    query = sa.select(mailings).where(m.status == State.HELD)
    if archive_ends := publishing.archive_ends():  # editing an old post is no cause for alarm
        query = query.where(m.published_at >= archive_ends)
    held = session.rows(MailingRow, query.order_by(m.id.desc()))
    if not held:
        return
    what = f"The post “{held[0].title}” is held. {held[0].note}"
    if len(held) > 1:
        what += f" {len(held) - 1:,} more are held too."
    yield Problem(
        what,
        "Send it anyway, or cancel it, under Mailings in the admin area.",
        mailing_id=held[0].id,
    )
