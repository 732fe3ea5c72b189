"""Names, bounces and dates, as an import leaves them."""

import pytest
from support.lists import CONFIRMED, exported, held, run

READER = "reader@example.com"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ('Email,Name\na@example.com,"Zoë\nDoe"\nb@example.com,b@example.com', ["Zoë Doe", None]),
        (
            "Email,Last name,First name\na@example.com,Doe,Zoë\nb@example.com,NULL,Al",
            ["Zoë Doe", "Al"],
        ),
        ("Email,Name,First name\na@example.com,Zoë Doe,Zoë", ["Zoë Doe"]),
        ("Email;Name;First name\na@example.com;Doe;Zoë", ["Zoë Doe"]),
        ('Al <a@example.com>; "Doe, Z" <b@example.com>, c@example.com', ["Al", "Doe, Z", None]),
        (f"Email,Name\na@example.com,{'z' * 300}", ["z" * 100]),
        (
            "Email,Name\na@example.com,N/A\nb@example.com,nan\nc@example.com,Nan",
            [None, None, "Nan"],
        ),
        ("Email,Name\na@example.com,Dev @ Acme", ["Dev @ Acme"]),
        ("Email,Name\na@example.com,\nA@example.com,Al", ["Al"]),
    ],
)
def test_names_are_read(blog, text, names):
    run(blog, text, flags=CONFIRMED)
    assert [row["name"] for row in exported(blog)] == names


@pytest.mark.every_database
def test_an_import_fills_only_a_name_that_is_empty_here(blog):
    blog.add("a@example.com")
    blog.add("b@example.com", name="Bo")
    blog.call("unsubscribe", blog.add("c@example.com"))
    text = "Email,Name\n" + "".join(f"{letter}@example.com,New\n" for letter in "abc")
    assert "1  already here, and given a name" in run(blog, text, flags=CONFIRMED).output
    assert [row["name"] for row in exported(blog)] == ["New", "Bo", None]


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_name_is_stored_and_survives_our_export(blog, format):
    listed = "email,name\nreader@example.com,=Sample Reader\n"
    blog.cli("import", "-", "--status", "confirmed", input=listed)
    exported = blog.cli("export", "--format", format).output
    blog.sql("DELETE FROM subscribe_subscribers")
    blog.cli("import", "-", input=exported)
    assert blog.get("reader@example.com").name == "=Sample Reader"


@pytest.mark.parametrize("round_trip", [False, True])
@pytest.mark.parametrize("repair", ["change_address", "lift"])
@pytest.mark.parametrize(
    ("other_row", "expected"),
    [("active", "confirmed"), ("unsubscribed", "unsubscribed"), ("unconfirmed", "pending")],
)
def test_an_imported_bounce_can_be_repaired(blog, owner, other_row, expected, repair, round_trip):
    run(blog, f"Email,Status\n{READER},bounced\n{READER},{other_row}")
    if round_trip:
        text = blog.cli("export").output
        blog.sql("DELETE FROM subscribe_subscribers")
        run(blog, text)
    assert held(blog) == {"reader": "suppressed"}
    if repair == "lift":
        [(number,)] = blog.sql("SELECT id FROM subscribe_subscribers")
        owner.post(f"/subscribers/{number}", action="lift")
    else:
        blog.call("change_email", READER, "reader@example.org")
    assert held(blog) == {"reader": expected}


def test_a_bounce_does_not_hide_the_opt_out_of_a_reader_here(blog, owner):
    blog.add()
    run(blog, f"Email,Status,Unsubscribed\n{READER},bounced,yes")
    owner.post("/subscribers/1", action="lift")
    assert held(blog) == {"reader": "unsubscribed"}


@pytest.mark.parametrize("format", ["csv", "json"])
def test_a_round_trip_confirms_nobody_who_never_did(blog, format):
    blog.call("add", READER)
    blog.call("unsubscribe", READER)
    text = blog.cli("export", "--format", format).output
    blog.sql("DELETE FROM subscribe_subscribers")
    run(blog, text)
    assert [(row["status"], row["confirmed_at"]) for row in exported(blog)] == [
        ("unsubscribed", None)
    ]
