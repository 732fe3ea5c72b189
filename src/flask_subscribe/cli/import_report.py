"""What `flask subscribe import` prints: its questions, or its result."""

import shlex
from collections.abc import Iterator

import click

from ..actions.imports import Result
from ..import_export.answers import COLUMN_MEANINGS, OTHERS, VALUE_MEANINGS
from ..import_export.questions import NOT_IMPORTED, Item, OpenQuestions
from .output import printable


def questions(asked: OpenQuestions) -> str:
    still_open = [item for item in asked.items if item.is_open]
    paragraphs = [["Nothing was imported. Run the command again with your answers."]]
    for kind, ask in (("address", _about_addresses), ("column", _about_columns)):
        if items := [item for item in still_open if item.kind == kind]:
            paragraphs.append(list(ask(items)))
    one_by_one = {"section": _about_section, "values": _about_values, "notes": _about_notes}
    for item in still_open:
        if item.kind in one_by_one:
            paragraphs.append(list(one_by_one[item.kind](item)))
    if asked.status_needed:
        how = (
            "Say it with --status: confirmed if they all agreed and none has left,"
            " pending to ask each of them first, or unsubscribed."
        )
        paragraphs.append([*asked.status_needed, how])
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs)


def _flag(name: str, meaning: str, comment: str) -> str:
    """Quoted, so that it can be pasted into a shell whatever a file's cells say."""
    return f"    --column {shlex.quote(f'{name}={meaning}'):<32}  # {comment}"


def _legend(meanings: dict[str, str]) -> Iterator[str]:
    yield "  MEANING is one of:"
    for meaning, words in meanings.items():
        yield f"    {meaning:<12} {words}"


def _about_addresses(items: list[Item]) -> Iterator[str]:
    yield "Several columns have addresses. Which is the subscriber's?"
    for item in items:
        yield _flag(item.whole.name, "address", item.text)
    yield _flag(OTHERS, "ignore", "Ignore the others")


def _about_columns(items: list[Item]) -> Iterator[str]:
    yield "What do these columns mean?"
    for item in items:
        yield _flag(item.whole.name, "MEANING", item.text)
    yield _flag(OTHERS, "ignore", "For all that you do not name")
    yield from _legend(COLUMN_MEANINGS)


def _about_section(item: Item) -> Iterator[str]:
    yield item.text
    for meaning, words in item.whole.meanings.items():
        yield _flag(item.whole.name, meaning, words)


def _about_values(item: Item) -> Iterator[str]:
    yield f"The column “{item.whole.name}” has values that are no plain yes or no. What do they mean?"
    for value in item.values:
        if value.is_unread:
            yield _flag(value.name, "MEANING", value.label)
    yield from _unshown(item)
    yield _flag(f"{item.whole.name}:{OTHERS}", "unconfirmed", "Leave out all that you do not name")
    yield from _legend(VALUE_MEANINGS)


def _about_notes(item: Item) -> Iterator[str]:
    name = item.whole.name
    yield f"Read the notes in “{name}” of those who would be mailed. Mark any who left:"
    for value in item.values:
        if value.is_unread:
            yield _flag(value.name, "left", value.label)
    yield from _unshown(item)
    yield "  And for all the others, one of:"
    yield _flag(f"{name}:{OTHERS}", "ignore", "Their notes change nothing")
    yield _flag(f"{name}:{OTHERS}", "unconfirmed", "Leave out everybody who has a note")


def _unshown(item: Item) -> Iterator[str]:
    if item.unshown:
        yield f"    {item.unshown:,} more rows have other texts, which are too many to show."


def echo(result: Result) -> None:
    lines = [*result.notes, "Columns:"]
    for item in result.items:
        lines += _settled(item)
    lines += [f"{count:>9,}  {outcome}" for outcome, count in result.counts.items()]
    for line in lines:
        click.echo(printable(line))
    for problem in result.problems:
        click.echo(printable(problem))
    # Last, where a long list of problems cannot push them off the screen.
    for warning in result.warnings:
        click.secho(f"WARNING: {printable(warning)}", fg="red", bold=True)
    click.echo(result.pace)


def _settled(item: Item) -> Iterator[str]:
    is_ignored = item.whole.outcome == NOT_IMPORTED and not item.values
    yield f"  {item.whole.name:<24}  {item.whole.outcome}" + (
        f": {item.text}" if is_ignored else ""
    )
    for value in item.values:
        yield f"    {value.label}: {value.outcome}"
    yield from _unshown(item)
    if item.others and item.others.answer:
        yield f"    {item.others.label}: {item.others.outcome}"
    elif item.others and item.kind == "notes" and item.unshown:
        yield _flag(item.others.name, "unconfirmed", "To leave out everybody who has a note")
