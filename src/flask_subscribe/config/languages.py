"""Language codes, spelled as Babel does: `pt_BR`."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

from .parsers import text


def code(raw: Any) -> str:
    return _spelled(text(raw))


@lru_cache
def _spelled(typed: str) -> str:
    from babel import Locale, UnknownLocaleError

    try:
        return str(Locale.parse(typed.replace("-", "_")))
    except (UnknownLocaleError, ValueError):
        raise ValueError(f"{typed!r:.40} is not a language code") from None


def codes(raw: Any) -> tuple[str, ...]:
    words = raw.replace(",", " ").split() if isinstance(raw, str) else raw
    return tuple(dict.fromkeys(map(code, words)))


def best_match(wanted: str, among: Collection[str]) -> str | None:
    """For `pt-PT`: `pt_PT`, or else `pt`, or else another region's, such as `pt_BR`."""
    known = {each.lower(): each for each in among}
    subtags = wanted.replace("-", "_").lower().split("_")[:3]  # language, script and region
    with_script = (
        each for each in known if len(subtags) > 1 and set(subtags) < set(each.split("_"))
    )
    # Babel spells `zh-TW` as `zh_Hant_TW`.
    for spelling in ("_".join(subtags), "_".join(subtags[:2]), *with_script, subtags[0]):
        if spelling in known:
            return known[spelling]
    for each in among:
        # Not `zh_Hans` for `zh-TW`: a reader may not know another script.
        its_language, _, region = each.partition("_")
        if its_language == subtags[0] and len(region) in (2, 3):
            return each
    return None
