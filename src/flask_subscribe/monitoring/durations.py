"""Lengths of time in English words, for operators."""

from datetime import timedelta


def duration(span: timedelta) -> str:
    from babel.dates import format_timedelta

    # From a day on, round less: "9 days" says more than "1 week".
    threshold = 1.5 if span > timedelta(days=1) else 1
    return format_timedelta(span, threshold=threshold, locale="en")
