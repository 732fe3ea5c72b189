"""How delivery stands, for `flask subscribe status` and the admin area."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

import sqlalchemy as sa
from babel.dates import format_timedelta

from .. import clock
from ..bounces import webhooks
from ..config import Config
from ..delivery import broken_templates, queue_upkeep, tick_steps
from ..delivery.tick_steps import Step
from ..mailings import posts
from ..outbox.states import Lane
from ..relays import budget
from ..relays.relay import Relay, routes
from ..store import key_values, session
from ..store.tables import mailings, relays, sends, subscribers

SILENCE = timedelta(minutes=5)  # ticks come once a minute


@dataclass(frozen=True)
class Problem:
    what: str
    fix: str
    stuck: bool = False  # mail that is due is not moving


@dataclass(frozen=True)
class WindowUse:
    limit: int
    seconds: int
    used: int

    @property
    def period(self) -> str:
        return duration(timedelta(seconds=self.seconds)).removeprefix("1 ")


@dataclass
class RelayReport:
    name: str
    local: bool
    budget: list[WindowUse]
    waiting: int
    stopped: bool = False
    paused: str | None = None  # why
    probe_at: datetime | None = None
    empty_at: datetime | None = None


@dataclass
class Report:
    last_tick: datetime | None
    relays: list[RelayReport]
    problems: list[Problem] = field(default_factory=list)

    @property
    def stuck(self) -> bool:
        return any(problem.stuck for problem in self.problems)

    @property
    def empty_at(self) -> datetime | None:
        """When the mail that is due will have gone. None if a pause leaves that open."""
        times = [relay.empty_at for relay in self.relays]
        return None if None in times else max(filter(None, times))


def duration(span: timedelta) -> str:
    return format_timedelta(span, threshold=1.5 if span > timedelta(days=1) else 1, locale="en")


def _count(*where: sa.ColumnElement[bool]) -> int:
    return int(session.scalar(sa.select(sa.func.count()).select_from(sends).where(*where)))


def _waiting(route: Relay, lane: Lane, *also: sa.ColumnElement[bool]) -> int:
    ours = route.takes(Lane.HOST if lane is Lane.NEW else lane)
    if ours is None:
        return 0
    due = sends.c.due_at.is_(None) | (sends.c.due_at <= clock.now()) | (sends.c.setbacks > 0)
    where = [sends.c.status == "queued", sends.c.lane == int(lane), ours, *also]
    return _count(*where) if lane is Lane.BULK else _count(*where, due)


def _relay(route: Relay, idle_mailings: list[int]) -> RelayReport:
    moving = sends.c.mailing_id.is_(None) | sends.c.mailing_id.not_in(idle_mailings)
    waiting = sum(_waiting(route, lane, *([moving] if idle_mailings else [])) for lane in Lane)
    row = session.first(sa.select(relays).filter_by(name=route.name))
    allowance = row and budget.Allowance(row, route.budget)
    use = [WindowUse(*w, allowance.use(w.seconds).total if allowance else 0) for w in route.budget]
    report = RelayReport(route.name, route.local, use, waiting)
    if row:
        report.stopped, report.paused, report.probe_at = row.stopped, row.reason, row.probe_at
    if not (waiting and (report.stopped or report.paused)):
        report.empty_at = clock.now() + (budget.time_for(waiting, route.budget) or timedelta())
    return report


def report(config: Config) -> Report:
    idle = [
        mailing.id
        for mailing in queue_upkeep.queued_mailings()
        if not queue_upkeep.is_running(mailing)
    ]
    found = Report(key_values.time_of("tick"), [_relay(route, idle) for route in routes(config)])
    found.problems += _silence(found) + _failing_steps(config, found.last_tick)
    for relay in found.relays:
        found.problems += _relay_problems(relay)
    for problem in broken_templates.problems():
        fix = "Mend it, and the mail goes out by itself."
        found.problems.append(Problem(f"Mail is held by a template. {problem}", fix, stuck=True))
    found.problems += _orphans(config) + _form_problems() + _held_posts() + _outside()
    return found


def _silence(found: Report) -> list[Problem]:
    since = clock.now() - SILENCE
    if found.last_tick and found.last_tick > since:
        return []
    s, m = sends.c, mailings.c
    late = s.due_at.is_(None) | (s.due_at <= since)
    overdue = (
        sa.select(s.id).where(s.status.in_(("queued", "sending")), late),
        sa.select(m.id).where(m.status == "scheduled", ~m.cancelled, m.due_at <= since),
    )
    what = "No tick has run yet"
    if found.last_tick:
        what = f"No tick has run for {duration(clock.now() - found.last_tick)}"
    fix = "Start `flask subscribe worker`, or run `flask subscribe tick` from cron every minute."
    stuck = any(session.first(query.limit(1)) for query in overdue)
    return [Problem(f"{what}, so no mail is going out.", fix, stuck)]


def _failing_steps(config: Config, last_tick: datetime | None) -> list[Problem]:
    failures, problems = tick_steps.failures(), []
    if not config.feed_url:
        failures.pop(Step.FEED, None)
    for step, failure in failures.items():
        fix = "It is tried again by itself."
        if step is Step.FEED:
            fix = f"Check SUBSCRIBE_FEED_URL. {fix}"
        if failure.ticks == 1:
            problems.append(Problem(f"{step.value} failed. {failure.cause}", fix))
        else:
            problems.append(Problem(f"{step.value} keeps failing. {failure.cause}", fix, True))
    if last_tick and Step.RELEASE not in failures:
        problems += _passed_over(last_tick)
    return problems


def _passed_over(last_tick: datetime) -> list[Problem]:
    """A mailing that ticks skip because it is locked, or whose failure could not be stored."""
    m = mailings.c
    query = sa.select(m.title, m.due_at).where(~m.cancelled, m.due_at <= last_tick - SILENCE)
    for unqueued in (m.status == "scheduled", m.fanned_to >= 0):
        if row := session.first(query.where(unqueued).limit(1)):
            late = duration(clock.now() - row.due_at)
            fix = "Look in the log, and for an open transaction that has changed it."
            return [
                Problem(f"“{row.title}” has been due for {late}, and is not queued.", fix, True)
            ]
    return []


def _relay_problems(relay: RelayReport) -> list[Problem]:
    name = "The relay" if relay.name == "default" else f"The relay {relay.name!r}"
    if relay.stopped:
        fix = "Resume it, here or with `flask subscribe resume`."
        return [Problem(f"{name} was paused by hand.", fix, relay.waiting > 0)]
    if relay.paused:
        fix = "Check its login, its quota and the From address. It is tried again by itself."
        return [Problem(f"{name} is paused: {relay.paused}", fix, relay.waiting > 0)]
    if relay.empty_at and (span := relay.empty_at - clock.now()) > timedelta(days=1):
        what = f"{relay.waiting:,} emails are queued, which takes {duration(span)} at this budget."
        return [Problem(what, "Raise the budget to what your relay allows.")]
    return []


def _orphans(config: Config) -> list[Problem]:
    s = sends.c
    unknown = (s.status == "queued", s.lane == int(Lane.HOST), s.sender.not_in(config.sender_names))
    name = session.scalar(sa.select(s.sender).where(*unknown).limit(1))
    what = f"Mail waits for the sender {name!r}, which is not in the settings."
    return [Problem(what, "Put it back in SUBSCRIBE_SENDERS.", stuck=True)] if name else []


def _outside() -> list[Problem]:
    problems = []
    link, asked_at = (
        key_values.get(webhooks.SNS_LINK),
        key_values.time_of(f"{webhooks.SNS_LINK}_at"),
    )
    if link and asked_at and clock.now() - asked_at < timedelta(days=2):  # then it has expired
        what = "Amazon SNS will report bounces once you confirm its subscription."
        problems.append(Problem(what, f"If you have not yet, open {link}"))
    return problems


def one_post(config: Config, also: int = 0) -> tuple[timedelta, str]:
    """How long a post to everybody takes at the present budget, and that in words."""
    confirmed = sa.select(sa.func.count()).where(subscribers.c.status == "confirmed")
    readers = also + int(session.scalar(confirmed))
    span = budget.time_for(
        readers, config.senders.get(config.bulk_sender, {}).get("budget", config.budget)
    )
    pace = "as fast as the relay takes it" if span is None else f"in about {duration(span)}"
    return (
        span or timedelta(),
        f"At the present budget, one post reaches {readers:,} reader{'s' * (readers != 1)} {pace}.",
    )


def _form_problems() -> list[Problem]:
    s, problems = sends.c, []
    form_mail = (s.status == "queued", s.lane == int(Lane.FORM))
    if (count := _count(*form_mail)) >= budget.FORM_MAIL.limit // 2:
        fix = "If they are not real readers, add a captcha. Those unsent after a day expire."
        problems.append(Problem(f"A flood of sign-ups: {count:,} confirmations are waiting.", fix))
    # These never pause the relay, since a stranger chose their addresses.
    if refusal := session.scalar(sa.select(s.error).where(*form_mail, s.setbacks > 1).limit(1)):
        fix = "If no confirmation gets through, check what the relay allows you to send."
        problems.append(Problem(f"The relay keeps refusing a confirmation: {refusal}", fix))
    return problems


def _held_posts() -> list[Problem]:
    m = mailings.c
    held = sa.select(m.title, m.note).where(m.status == "held", ~m.cancelled).order_by(m.id.desc())
    if archive_ends := posts.archive_ends():  # editing an old post is no cause for alarm
        held = held.where(m.published_at >= archive_ends)
    if not (rows := session.rows(held)):
        return []
    others = f" {len(rows) - 1:,} more are held too." if len(rows) > 1 else ""
    what = f"The post “{rows[0].title}” is held. {rows[0].note}{others}"
    return [Problem(what, "Send it anyway, or cancel it, under Mailings in the admin area.")]
