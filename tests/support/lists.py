"""Lists of subscribers in files, and importing them."""

import csv
import io
import json
import shlex
import zipfile

import openpyxl

CONFIRMED = ["--status", "confirmed"]
IN_AND_OUT = {"in": "confirmed", "out": "unsubscribed"}


def two_rows(title, stays, left):
    return f"Email,{title}\nin@example.com,{stays}\nout@example.com,{left}\n"


def zipped(**members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(f"export/{name}.csv", text)
    return data.getvalue()


def workbook(text):
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in [["A title"], [], *csv.reader(io.StringIO(text))]:
        book.active.append(row)
    book.create_sheet("Notes").append(["Nothing here"])
    book.save(data)
    return data.getvalue()


def run(blog, *contents, flags=()):
    paths = [blog.folder / f"list{number}.csv" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return blog.cli("import", *paths, *flags)


def answering(*answers):
    return [f"--column={answer}" for answer in answers]


def offered(result):
    """The answers in a message, as a shell would pass them on."""
    lines = [line for line in result.output.splitlines() if line.startswith("    --column")]
    return [shlex.split(line, comments=True)[1] for line in lines]


def held(blog):
    rows = blog.sql("SELECT email, status FROM subscribe_subscribers")
    return {row.email.partition("@")[0]: row.status for row in rows}


def exported(blog):
    return json.loads(blog.cli("export", "--format", "json").output)
