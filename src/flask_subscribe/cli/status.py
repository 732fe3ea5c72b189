"""Commands that show how things stand: `status` and `mailings`."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from datetime import datetime

import click
import sqlalchemy as sa
from flask.cli import AppGroup

from .. import clock
from ..actions import mailings as actions
from ..mailings.states import State
from ..monitoring import progress
from ..monitoring.durations import duration
from ..monitoring.progress import Progress, Stage
from ..monitoring.relay_status import RelayStatus
from ..monitoring.status import Report, report
from ..outbox.states import Status
from ..store import admin_settings, session
from ..store.tables import mailings as table
from ..store.tables import sends, subscribers
from ..subscribers import search
from .output import echo_field, printable, when

commands = AppGroup()

_NUMBER = click.IntRange(1, 2**63 - 1)


def _counts(table: sa.Table, statuses: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(statuses, 0) | session.counts_by(table.c.status)


@commands.command()
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status(as_json: bool) -> None:
    """Show how sending stands. Exits with 1 when mail is stuck."""
    found = report(admin_settings.load())
    counts = {"subscribers": _counts(subscribers, search.STATUSES), "sends": _counts(sends, Status)}
    if as_json:
        whole = {**counts, **asdict(found), "empty_at": found.empty_at, "stuck": found.stuck}
        click.echo(json.dumps(whole, indent=2, default=datetime.isoformat))
    else:
        for name, statuses in counts.items():
            echo_field(
                name.capitalize(),
                ", ".join(f"{count:,} {word}" for word, count in statuses.items()),
            )
        _tell(found)
    if found.stuck:
        raise SystemExit(1)


def _budget(relay: RelayStatus) -> str:
    if relay.local:
        return "the local inbox, which ignores the budget"
    windows = []
    for window in relay.budget:
        text = f"{window.used:,} of {window.limit:,} used in the last {window.period}"
        if window.reserve:
            text += f" (mailings leave {window.reserve:,} for confirmations and transactional mail)"
        windows.append(text)
    return "; ".join(windows) or "no budget limit"


def _queue(found: Report) -> str:
    if not any(relay.waiting for relay in found.relays):
        return "nothing is due"
    if found.empty_at is None:
        return "waiting for a paused relay"
    left = found.empty_at - clock.now()
    if left.total_seconds() <= 0:
        return "empty with the next tick"
    return f"empty in about {duration(left)}"


def _tell(found: Report) -> None:
    for relay in found.relays:
        echo_field(f"Relay {relay.name}", _budget(relay))
    echo_field("Queue", _queue(found))
    if found.last_tick:
        echo_field("Last tick", f"{duration(clock.now() - found.last_tick)} ago")
    else:
        echo_field("Last tick", "never")
    for problem in found.problems:
        echo_field("Stuck" if problem.stuck else "Note", f"{problem.what} {problem.fix}")


@commands.command()
@click.option("--held", is_flag=True, help="Only the posts that wait for an admin's word.")
@click.option("--limit", type=click.IntRange(1, 1000), default=20, show_default=True, metavar="N")
@click.option("--resume", type=_NUMBER, metavar="N", help="Resume the paused mailing number N.")
@click.option("--cancel", type=_NUMBER, metavar="N", help="Cancel the unsent mail of number N.")
def mailings(held: bool, limit: int, resume: int | None, cancel: int | None) -> None:
    """List posts, letters and runs of digests, newest first, with how far each has come."""
    where = [table.c.status == State.HELD] if held else []
    if resume and cancel:
        raise click.UsageError("Give either --resume or --cancel.")
    if number := resume or cancel:
        act = actions.resume if resume else actions.cancel
        with session.transaction():
            act(number)
        where = [table.c.id == number]
    found = progress.of_mailings(admin_settings.load(), *where, limit=limit)
    if not found:
        click.echo("No post is held." if held else "There are no mailings yet.")
    for each in found:
        mailing = each.mailing
        name = f"post {mailing.reference}" if mailing.kind == "post" else mailing.kind
        if each.state is Stage.PAUSED:
            name += f" (number {mailing.id})"
        date = when(mailing.published_at or mailing.created_at)
        click.echo(
            printable(
                f"{date}  {each.state:<10}  {name}: {mailing.title}  {_details(each)}".rstrip()
            )
        )


def _details(found: Progress) -> str:
    mailing = found.public()
    if mailing.reason:
        return f"({mailing.reason})"
    if not mailing.total:
        return ""
    parts = [f"{mailing.sent:,} of {mailing.total:,} sent"]
    for word in ("failed", "bounced", "complained", "unsubscribed"):
        if count := getattr(found, word):
            parts.append(f"{count:,} {word}")
    if mailing.finishes_at:
        parts.append(f"done about {when(mailing.finishes_at)}")
    return f"({', '.join(parts)}) {mailing.waits_for or ''}"
