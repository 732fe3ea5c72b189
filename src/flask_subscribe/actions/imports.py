"""Importing a list, and saying what that did or would do."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO

from ..import_export import limits, platforms
from ..import_export.answers import Answers
from ..import_export.importer import Importer
from ..import_export.questions import Item
from ..import_export.staging import Progress, Stage
from ..monitoring.status import one_post
from ..store import admin_settings, session
from ..store.columns import storable
from ..store.tables import subscribers

STATUSES = ("confirmed", "pending", "unsubscribed")
_CHANGES = {
    "confirmed": "added as confirmed",
    "pending": "added as pending, to be mailed a confirmation",
    "unsubscribed": "added as unsubscribed",
    "suppressed": "added as suppressed",
    "reader unsubscribed": "subscribed here, and now unsubscribed",
    "reader suppressed": "subscribed here, and now suppressed",
    "stricter": "already here, and now stricter",
    "named": "already here, and given a name",
}
_LABELS = {
    **_CHANGES,
    "unchanged": "already here, and unchanged",
    "opted out": "left out: opted out, bounced or complained here before",
    "moved": "left out: a reader's former address",
}


@dataclass
class Result:
    counts: dict[str, int]  # by outcome, in words
    has_changes: bool
    pace: str  # of a post to the list as it then is
    items: list[Item]
    notes: list[str]
    warnings: list[str]
    problems: Iterator[str]


@contextmanager
def import_files(
    named_files: Iterable[tuple[str, IO[bytes]]],
    status: str | None,
    answers: Iterable[str],
    *,
    dry_run: bool,
    limit: int = limits.MAX_BYTES,
    progress: Progress = lambda doing, done, total: None,
) -> Iterator[Result]:
    """It commits for itself, a batch at a time.

    Raises InvalidInput, before anything has changed, if a file cannot be read, and its subclass
    OpenQuestions if one needs `answers` or a `status`.
    """
    # A missing schema is said before a long read, not after.
    readers_before = session.count(subscribers, subscribers.c.status == "confirmed")
    session.stop_reading()
    with closing(Stage(status, Answers(answers), limit, progress)) as stage:
        for name, file in named_files:
            stage.read(storable(name), file)
        items = stage.settle()
        importer = Importer(stage, dry_run)
        importer.take_all(progress)
        done = importer.counts
        counts = {label: done[key] for key, label in _LABELS.items() if done[key]}
        counts |= {f"left out: {outcome}": count for outcome, count in stage.left_out().items()}
        if importer.regrouped:
            counts["of those already here, put in a group"] = importer.regrouped
        gained = done["confirmed"] - done["reader unsubscribed"] - done["reader suppressed"]
        _, pace = one_post(admin_settings.load(), gained if dry_run else 0)
        yield Result(
            counts=counts,
            has_changes=importer.regrouped > 0 or any(done[key] for key in _CHANGES),
            pace=pace,
            items=items,
            notes=_notes(stage),
            warnings=_warnings(stage, importer, readers_before),
            problems=stage.problems(),
        )


def _warnings(stage: Stage, importer: Importer, readers_before: int) -> list[str]:
    warnings = []
    verb = "would be" if importer.dry_run else "were"
    of_all = f"of the {readers_before:,} subscribed here {verb}"
    if count := importer.counts["reader unsubscribed"]:
        warnings.append(
            f"{count:,} {of_all} unsubscribed. Only the readers themselves can undo that."
        )
    if count := importer.counts["reader suppressed"]:
        warnings.append(f"{count:,} {of_all} suppressed, which stops all mail to them.")
    warnings += {table.platform.caveat for table in stage.tables if table.platform.caveat}
    if importer.strange_topics:
        warnings.append(
            f"Your site has no topic called {', '.join(sorted(importer.strange_topics))}."
            " A reader who follows only such topics gets no posts."
        )
    return warnings


def _notes(stage: Stage) -> list[str]:
    notes = []
    for table in stage.tables:
        if table.platform is not platforms.ANY:
            notes.append(f"{table.name} was read as an export from {table.platform.name}.")
        if not table.line_count:
            notes.append(f"{table.name} has a header, and no rows.")
        if table.dates.unread:
            notes.append(
                f"{table.name} has {table.dates.unread:,} dates that are unclear, as 01/02/2024"
                " is. Each is kept as written in the consent record. YYYY-MM-DD is always clear."
            )
    return notes
