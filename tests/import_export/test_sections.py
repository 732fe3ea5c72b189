"""The name of a file, a sheet or a heading may say who has left."""

import io

import pytest
from support.lists import CONFIRMED, IN_AND_OUT, answering, held, offered, run, two_rows, zipped


def ask_and_answer(blog, content, *answers, flags=CONFIRMED):
    asked = run(blog, content, flags=flags)
    assert (set(answers) <= set(offered(asked)), held(blog)) == (True, {}), asked.output
    run(blog, content, flags=[*flags, *answering(*answers)])


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        ("Email\nin@example.com\nUnsubscribed\nout@example.com", ["3=left"]),
        ("in@example.com\nPeruneet:\nout@example.com", ["2=left"]),
        ("in@example.com\nAsked to stop\nout@example.com", ["2=left"]),
        ("Email,Name\nin@example.com,A\n\nAbgemeldet\nout@example.com,B", ["4=left"]),
        ("No more:\nout@example.com\nCurrent:\nin@example.com", ["1=left", "3=ignore"]),
        ("Unsubscribed\nout@example.com\nThe rest\nin@example.com", ["1=left", "3=ignore"]),
    ],
)
def test_a_heading_reaches_down_to_the_next(blog, text, answers):
    ask_and_answer(blog, text, *(f"list0.csv, line {answer}" for answer in answers))
    assert held(blog) == IN_AND_OUT


@pytest.mark.parametrize("top", ["Unsubscribed contacts\n\nEmail,Name", "Unsubscribed emails"])
def test_a_title_that_speaks_of_leaving_is_asked_about(blog, top):
    ask_and_answer(blog, f"{top}\nout@example.com\n", "list0.csv, line 1=left")
    assert held(blog) == {"out": "unsubscribed"}


def test_a_title_that_the_rows_bear_out_and_a_total_need_no_question(blog):
    rows = two_rows("Status", "active", "unsubscribed")
    run(blog, f"Everybody with the unsubscribed\n{rows}Unsubscribed: 1")
    assert held(blog) == IN_AND_OUT


@pytest.mark.parametrize(
    ("name", "status"),
    [
        *((name, "confirmed") for name in ("removed", "spam-reports", "former-subscribers")),
        ("subscribers", "unsubscribed"),
    ],
)
def test_a_name_that_contradicts_the_status_is_asked_about(blog, name, status):
    path = blog.folder / f"{name}.csv"
    path.write_text("Email\nout@example.com\n")
    asked = blog.cli("import", path, "--status", status)
    assert (f"{name}.csv=left" in offered(asked), held(blog)) == (True, {})


@pytest.mark.parametrize("status", ["confirmed", "unsubscribed"])
def test_one_status_does_not_speak_for_several_tables(blog, status):
    archive = zipped(Aktiv="in@example.com", 配信停止="out@example.com")
    answers = "list0.csv/export/Aktiv.csv=subscribed", "list0.csv/export/配信停止.csv=left"
    ask_and_answer(blog, archive, *answers, flags=["--status", status])
    assert held(blog) == IN_AND_OUT


def test_a_sheet_beside_a_known_export_is_asked_about(blog):
    archive = zipped(
        members=two_rows("subscribed_to_emails", "true", "true"), Weg="out@example.com"
    )
    ask_and_answer(blog, archive, "list0.csv/export/Weg.csv=left", flags=[])
    assert held(blog) == IN_AND_OUT


def test_opt_outs_that_show_their_status_do_not_take_the_export_with_them(blog):
    files = "Email,Status\nin@example.com,active", "Email,Status\nout@example.com,unsubscribed"
    flags = ["--status", "unsubscribed"]
    assert ("list0.csv=subscribed" in offered(run(blog, *files, flags=flags)), held(blog)) == (
        True,
        {},
    )
    run(blog, *files, flags=[*flags, *answering("list0.csv=subscribed")])
    assert held(blog) == IN_AND_OUT


def test_only_a_name_that_says_nothing_else_is_heeded(blog):
    assert run(blog, zipped(unsubscribed_removed="in@example.com")).exit_code == 1
    run(blog, zipped(unsubscribed="out@example.com"))
    assert held(blog) == {"out": "unsubscribed"}


def test_opt_outs_beside_a_list_with_an_unsubscribed_column_opt_out_only_their_own(blog):
    files = two_rows("Unsubscribed", "no", "yes"), "x@example.com"
    run(blog, *files, flags=["--status", "unsubscribed"])
    assert held(blog) == {**IN_AND_OUT, "x": "unsubscribed"}


def test_the_admin_area_asks_about_a_heading(blog, owner):
    file = io.BytesIO(b"in@example.com\n<b>Unsubscribed:\nout@example.com"), "list.txt"
    asked = owner.post("/import", files=file, status="confirmed", action="import")
    assert "the heading “&lt;b&gt;Unsubscribed:” in list.txt, line 2" in asked.text
    assert ("Everybody in it has left" in asked.text, held(blog)) == (True, {})
