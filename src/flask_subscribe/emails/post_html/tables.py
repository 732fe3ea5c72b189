"""Tables that can be read where nothing scrolls: a wide one is set tighter, or split by columns."""

import re

from ...i18n import gettext as _
from .conversion import Conversion
from .plain_text import shorten, words_of
from .tree import Element, Node, Replacement, number_in, rows_of

# In pixels.
PHONE = 320
_LETTER, _PADDING = 8.5, 16
_TIGHT_LETTER, _TIGHT_PADDING = 7.3, 8
_LONGEST_WORD = 16  # letters. A longer one, such as a URL, may be broken.
MAX_CELLS = 20_000  # more could not fit in an email
_WORD = re.compile(r"[^\s\u2e80-\ud7af]+")  # Chinese, Japanese and Korean break anywhere


def convert(table: Element, post: Conversion) -> Replacement:
    if table.tag != "table" or table.look.startswith(("gallery", "data")):
        return None
    rows = [row.elements("td", "th") for row in rows_of(table)]
    is_one_box = all(len(row) == 1 and row[0].tag == "td" for row in rows)
    if is_one_box or table.get("role") == "presentation":
        cells = [Element("div", cell.children, cell.attrs) for row in rows for cell in row]
        return [*_captions(table), *cells]

    rows = _grid(rows)
    if not rows:
        table.look = "data tight"
        return [table, post.boxed_stand_in("A huge table", _("See the whole table on the site"))]
    letters = _letters_by_column(rows)
    fits = sum(count * _LETTER + _PADDING for count in letters) <= PHONE
    table.look = "data" if fits else "data tight"
    widths = [min(count, _LONGEST_WORD) * _TIGHT_LETTER + _TIGHT_PADDING for count in letters]
    if sum(widths) <= PHONE:
        return None
    post.warn("A table is too wide for a phone, so it is split by its columns.")
    first, *others = _column_groups(widths, repeat_first=len(rows) > 2)
    parts: list[Node] = [_part(rows, first)]
    rows = [[_echo(row[0]), *row[1:]] for row in rows]
    parts += [_part(rows, columns) for columns in others]
    return [*_captions(table), Element("div", parts, look="split")]


def _captions(table: Element) -> list[Element]:
    return [Element("p", caption.children) for caption in table.elements("caption")]


def _grid(rows: list[list[Element]]) -> list[list[Element]]:
    """The cells by their place, where one that spans several places is echoed in the others.

    Empty if there are too many places.
    """
    places: list[dict[int, Element]] = [{} for _row in rows]
    room = MAX_CELLS
    for top, row in enumerate(rows):
        left = 0
        for cell in row:
            while left in places[top]:
                left += 1
            height = min(max(number_in(cell.get("rowspan"), 1), 1), len(rows) - top)
            width = max(number_in(cell.get("colspan"), 1), 1)
            room -= height * width
            if room < 0 or (left + width) * len(rows) > MAX_CELLS:
                return []
            if height * width > 1:
                echoes = dict.fromkeys(range(left, left + width), _echo(cell))
                for spanned in places[top : top + height]:
                    spanned.update(echoes)
            places[top][left] = cell
            left += width
    columns = range(max(max(row, default=0) for row in places) + 1)
    return [[row.get(column) or Element("td") for column in columns] for row in places]


def _echo(cell: Element) -> Element:
    """A cell's words again, to say what a row or a column is about."""
    words = " ".join("".join(words_of(cell)).split())
    return Element(cell.tag, [shorten(words[:200], 80)])


def _letters_by_column(rows: list[list[Element]]) -> list[int]:
    """The length of each column's longest word, which is as narrow as the column can get.

    It also marks the cells whose words are so long that they may be broken.
    """
    letters = [1] * max(map(len, rows))
    for row in rows:
        for column, cell in enumerate(row):
            texts = (node for node in cell.walk() if isinstance(node, str))
            longest = max((len(word) for text in texts for word in _WORD.findall(text)), default=0)
            if longest > _LONGEST_WORD:
                cell.look = "long-words"
            letters[column] = max(letters[column], longest)
    return letters


def _column_groups(widths: list[float], repeat_first: bool) -> list[list[int]]:
    """The first column names the rows, so each part starts with it."""
    start = [0] if repeat_first else []
    groups = [[0]]
    for column, width in enumerate(widths[1:], 1):
        if groups[-1] != start and sum(widths[each] for each in groups[-1]) + width > PHONE:
            groups.append(list(start))
        groups[-1].append(column)
    return groups


def _part(rows: list[list[Element]], columns: list[int]) -> Element:
    def without_spans(cell: Element) -> Element:
        attrs = {name: value for name, value in cell.attrs.items() if not name.endswith("span")}
        return Element(cell.tag, list(cell.children), attrs, look=cell.look)

    body: list[Node] = [Element("tr", [without_spans(row[n]) for n in columns]) for row in rows]
    return Element("table", [Element("tbody", body)], look="data tight")
