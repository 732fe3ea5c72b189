"""A file past a limit is refused, and a large one within them is read a few rows at a time."""

import io
import json
import tracemalloc
import zipfile

import pytest
from support.lists import exported, held, run, workbook, zipped

from flask_subscribe import InvalidInput
from flask_subscribe.import_export import formats, limits

ROW = "a@example.com,active"
TABLE = f"email,status\n{ROW}\n"
READER = {"email": "a@example.com", "status": "active"}


def workbook_with(part, before, markup):
    source, data = zipfile.ZipFile(io.BytesIO(workbook(TABLE))), io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            text = source.read(name).decode()
            archive.writestr(name, text.replace(before, markup + before) if part in name else text)
    return data.getvalue()


def sheet_with(rows):
    return workbook_with("sheet1", "</sheetData>", rows)


def bzip2():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("list.csv", TABLE)
    return data.getvalue()


def with_reader(**fields):
    return json.dumps([{**READER, **fields}])


TOO_MUCH = {
    "wide object": (lambda: with_reader(a=dict.fromkeys(range(1_000))), "1,000 columns"),
    "vast object": (lambda: with_reader(a=dict.fromkeys(range(200_000))), "in one row"),
    "long string": (lambda: with_reader(note="a" * 3_000_000), "in one row"),
    "long array": (lambda: with_reader(note=[[]] * 300_000), "in one row"),
    "long key": (lambda: with_reader(**{"k" * 1_001: 1}), "a key is longer"),
    "deep array": (lambda: '[{"a": ' + "[" * 20_000, "cannot be read"),
    "row of many lines": (lambda: TABLE * 40 + ROW + ',"a\nb"' * 200_000, "in one row"),
    "wide xlsx row": (lambda: sheet_with(f"<row>{'<c/>' * 400_000}</row>"), "Save it as CSV"),
    "far xlsx row": (lambda: sheet_with('<row r="2000000"/>'), "1,048,576 lines"),
    "styles": (lambda: workbook_with("styles", "</cellXfs>", "<xf/>" * 400_000), "Save it as CSV"),
    "bzip2": (bzip2, "Unpack it first"),
}


@pytest.mark.parametrize("case", TOO_MUCH)
def test_a_file_past_a_limit_is_refused(blog, case):
    make, cause = TOO_MUCH[case]
    result = run(blog, make())
    assert (result.exit_code, cause in result.output, held(blog)) == (1, True, {})


def lines(data, limit=limits.MAX_BYTES):
    sheets = formats.sheets("list", io.BytesIO(data), limits.SizeLimit(limit))
    return [cells for sheet in sheets for _, cells in sheet.lines]


def test_a_small_file_that_holds_a_vast_table_is_refused():
    items = [dict.fromkeys(range(900), 1), *[{899: 1}] * 2_000]
    with pytest.raises(InvalidInput, match="limit of 1 MB"):
        lines(json.dumps(items).encode(), limit=1_000_000)


def test_tables_are_counted_across_zips():
    inner, data = zipped(**{f"list{n}": "" for n in range(200)}), io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for number in range(6):
            archive.writestr(f"{number}.zip", inner)
    with pytest.raises(InvalidInput, match="1,000 tables"):
        lines(data.getvalue())


def test_long_rows_are_not_all_in_memory(blog):
    run(blog, TABLE)  # which loads the libraries
    data = zipped(list="email,status,name\n" + f"{ROW},{'a' * 120_000}\n" * 400)
    tracemalloc.start()
    try:
        assert run(blog, data).exit_code == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 40_000_000


def test_json_that_is_longer_than_one_read():
    items = [{"n": str(n), "text": "é\n" * 40_000 + "."} for n in range(12)]
    data = json.dumps(items, separators=("," + " " * 300_000, ":")).encode()
    assert lines(data) == [["n", "text"], *(list(item.values()) for item in items)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["Zoë", "-Al, +1", "'t Hooft"])
def test_a_name_in_json_arrives_as_written(blog, encoding, name):
    run(blog, json.dumps([{**READER, "name": name}], ensure_ascii=False).encode(encoding))
    assert exported(blog)[0]["name"] == name


@pytest.mark.parametrize("ending", ["", ",", ",]", ", 1]", "{}]", "][]", ', {"a": }]'])
def test_broken_json_changes_nothing(blog, ending):
    result = run(blog, with_reader()[:-1] + ending)
    assert (result.exit_code, "cannot be read" in result.output, held(blog)) == (1, True, {})
