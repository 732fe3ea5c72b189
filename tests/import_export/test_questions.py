"""A column's meaning comes from its platform, its title or the user, and never from its cells."""

import os
import pty
import re
import sys

import pytest
from support.lists import CONFIRMED, IN_AND_OUT, answering, exported, held, offered, run, two_rows

from flask_subscribe.cli.import_export import _progress_bar

MAILCHIMP = "MEMBER_RATING,OPTIN_TIME,CONFIRM_TIME"
OPTED_IN = "2,2023-01-02,2023-01-02"


@pytest.mark.parametrize(
    ("title", "stays", "left", "answer"),
    [
        ("Abgemeldet", "", "x", "left"),
        ("Peruttu", "0", "1", "left"),
        ("Nieuwsbrief", "ja", "nee", "subscribed"),
        ("Fin", "-", "4 March 2024", "left"),
        ("SMS opt out", "no", "yes", "left"),
        ("Not unsubscribed", "yes", "no", "subscribed"),
        ("State", "active", "cancelled", "status"),
        ("Date", "", "2024-03-04", "left"),
        ("Joined", "yes", "no", "subscribed"),
        ("Emails left", "0", "1", "left"),
        ("it's $(a)=b: #c", "", "x", "left"),
    ],
)
def test_an_unknown_column_is_asked_about(blog, title, stays, left, answer):
    text = two_rows(title, stays, left)
    asked = run(blog, text, flags=CONFIRMED)
    assert (asked.exit_code, held(blog)) == (1, {})
    assert offered(asked) == [f"{title}=MEANING", "*=ignore"]
    run(blog, text, flags=answering(f"{title}={answer}"))
    assert held(blog) == IN_AND_OUT


def test_all_unknown_columns_are_one_question_and_one_answer_ignores_them(blog):
    text = "Email,Country,Points,Group,Unused,,Weg\n"
    text += "in@example.com,NO,17,* My Contacts ::: Club,,a,\nout@example.com,SE,3,,,,x"
    asked = run(blog, text, flags=CONFIRMED)
    names = [answer.partition("=")[0] for answer in offered(asked)]
    assert names == ["Points", "Group", "column 6", "Weg", "*"]
    assert (asked.output.count("?"), "“17” (1), “3” (1)" in asked.output) == (1, True)
    run(blog, text, flags=answering("*=ignore", "weg=left"))
    assert held(blog) == IN_AND_OUT


@pytest.mark.parametrize("end", [";", ""])
def test_one_tick_in_a_late_row_is_asked_about(blog, end):
    rows = "".join(f"r{n}@example.com{end}\n" for n in range(1500))
    asked = run(blog, f"Correo;Fuera\n{rows}out@example.com;x", flags=CONFIRMED)
    assert "an empty cell (1,500), “x” (1)" in asked.output


def test_two_rounds_settle_everything(blog):
    rows = "".join(f"out{n}@example.com,令和6年{n}日,a,1\n" for n in range(400))
    files = f"Email,Weg,Tila,VIP\nin@example.com,,a,0\n{rows}", two_rows("Tila", "a", "b")
    first = run(blog, *files)
    assert offered(first) == ["Weg=MEANING", "Tila=MEANING", "VIP=MEANING", "*=ignore"]
    assert "--status" in first.output
    answers = ["Weg=left", "Tila=status", "*=ignore"]
    second = run(blog, *files, flags=answering(*answers))
    assert {"Weg:*=unconfirmed", "Tila:a=MEANING", "Tila:b=MEANING"} <= set(offered(second))
    assert "350 more rows have other texts, which are too many to show" in second.output
    run(blog, *files, flags=answering(*answers, "Weg:*=left", "Tila:a=subscribed", "Tila:b=left"))
    assert held(blog) == {**IN_AND_OUT, **{f"out{n}": "unsubscribed" for n in range(400)}}


@pytest.mark.parametrize(
    "yes", ["Yes", "TRUE", "x", "✓", "2024-03-01", "1.3.24 10:00", "Mar 1, 2024", "45352"]
)
def test_an_exact_yes_is_a_yes(blog, yes):
    run(blog, two_rows("Wants", f'"{yes}"', "no"), flags=answering("Wants=subscribed"))
    assert held(blog) == IN_AND_OUT


@pytest.mark.parametrize(
    "cell",
    [
        *("no (12.03.2024)", "stopped 2024-03-01", "2024-03-01 no", "until 3/2024", "yes?", "x"),
        *("2024-03-01 10:00 left", "1 nov 2024 stop", "1970-01-01", "0000-00-00", "active?"),
    ],
)
@pytest.mark.parametrize("title", ["Wants", "Subscribed", "Consent", "Confirmed at", "Status"])
def test_anything_else_is_shown_with_its_count_and_not_mailed(blog, title, cell):
    text = two_rows(title, "active" if title == "Status" else "yes", cell)
    flags = [*CONFIRMED, *answering("*=ignore", *["Wants=subscribed"] * (title == "Wants"))]
    asked = run(blog, text, flags=flags)
    assert (f"“{cell}” (1)" in asked.output, held(blog)) == (True, {})
    run(blog, text, flags=[*flags, *answering(f"{title}:*=unconfirmed")])
    assert held(blog) == {"in": "confirmed"}


def test_a_placeholder_date_opts_nobody_out_unasked(blog):
    text = two_rows("unsubscribed_at", "0000-00-00 00:00:00", "2024-03-10")
    assert (run(blog, text).exit_code, held(blog)) == (1, {})
    run(blog, text, flags=answering("unsubscribed_at:0000-00-00 00:00:00=subscribed"))
    assert held(blog) == IN_AND_OUT


def test_the_date_of_a_consent_does_not_show_that_a_reader_stayed(blog):
    text = two_rows("Subscribed", "2021-03-04", "")
    assert "--status" in run(blog, text).output
    run(blog, text, flags=CONFIRMED)
    assert [(row["email"], row["confirmed_at"][:10]) for row in exported(blog)] == [
        ("in@example.com", "2021-03-04")
    ]


@pytest.mark.parametrize("ignoring", ["Grund=ignore", "*=ignore"])
def test_a_values_answer_holds_in_a_column_that_is_ignored(blog, ignoring):
    answers = answering(ignoring, "Grund:weg=left", "Grund:(empty)=subscribed")
    run(blog, two_rows("Grund", "", "Weg"), flags=answers)
    assert held(blog) == IN_AND_OUT


def test_ignoring_the_rest_does_not_mail_the_other_values_of_an_answered_column(blog):
    answers = answering("*=ignore", "Statut:abonné=subscribed")
    asked = run(blog, two_rows("Statut", "abonné", "parti"), flags=[*CONFIRMED, *answers])
    assert ("Statut:parti=MEANING" in offered(asked), held(blog)) == (True, {})


def test_the_stricter_of_two_answers_wins_and_says_so(blog):
    result = run(blog, two_rows("Weg", "", "x"), flags=answering("Weg=left", "Weg:x=subscribed"))
    assert ("is stricter, and wins" in result.output, held(blog)) == (True, IN_AND_OUT)


def test_the_answer_for_all_other_values_closes_its_question(blog):
    run(blog, two_rows("Status", "active", ""), flags=answering("Status:*=unconfirmed"))
    assert held(blog) == {"in": "confirmed"}


@pytest.mark.parametrize(
    ("titles", "stays", "left"),
    [
        ("subscribed_at", "2021-03-04", "opted out 2024-03-01"),
        (f"{MAILCHIMP},Status", f"{OPTED_IN},paid", f"{OPTED_IN},unsubscribed"),
    ],
)
def test_a_refusal_in_a_column_that_is_meant_for_something_else(blog, titles, stays, left):
    asked = run(blog, two_rows(titles, stays, left), flags=CONFIRMED)
    assert (offered(asked)[0], held(blog)) == (f"{titles.split(',')[-1]}=MEANING", {})


def test_a_note_that_is_an_asterisk_is_not_all_notes(blog):
    answers = answering("Notes:(asterisk)=left", "*=ignore")
    run(blog, two_rows("Notes", "a friend", "*"), flags=[*CONFIRMED, *answers])
    assert held(blog) == IN_AND_OUT


NOTES = (
    "Email,Notes,Unsubscribed\nin@example.com,met at the fair,\nout@example.com,Stop sending,\n"
    "gone@example.com,moved away,yes\nbare@example.com,,\n"
)


def test_the_notes_of_those_who_would_be_mailed_are_the_users_to_read(blog):
    asked = run(blog, NOTES)
    texts = ["Notes:met at the fair=left", "Notes:stop sending=left"]
    assert offered(asked) == [*texts, "Notes:*=ignore", "Notes:*=unconfirmed"]
    preview = run(blog, NOTES, flags=["--dry-run", *answering("*=ignore")]).output
    assert ("“Stop sending” (1)" in preview, "moved away" in preview) == (True, False)
    run(blog, NOTES, flags=answering("Notes=ignore", "Notes:Stop sending=left"))
    assert held(blog) == {**IN_AND_OUT, "gone": "unsubscribed", "bare": "confirmed"}


def test_notes_are_shown_also_for_those_whom_another_answer_may_mail(blog):
    asked = run(blog, two_rows("Status,Notes", "aktiv,", "aktiv,stop"))
    assert {"Status:aktiv=MEANING", "Notes:stop=left"} <= set(offered(asked))


def test_any_column_can_be_read_as_notes(blog):
    text, flags = (
        two_rows("Bemerkung", "", "bitte löschen"),
        [*CONFIRMED, "--column=Bemerkung=notes"],
    )
    assert "Bemerkung:bitte löschen=left" in offered(run(blog, text, flags=flags))
    run(blog, text, flags=[*flags, *answering("Bemerkung:bitte löschen=left")])
    assert held(blog) == IN_AND_OUT


def test_too_many_notes_are_said_and_can_all_be_left_out(blog):
    text = "Email,Notes\nin@example.com,\n"
    text += "".join(f"r{n}@example.com,note {n}\n" for n in range(400))
    assert "350 more rows have other texts" in run(blog, text, flags=CONFIRMED).output
    run(blog, text, flags=[*CONFIRMED, *answering("Notes:*=unconfirmed", "Notes:note 399=left")])
    assert held(blog) == {"in": "confirmed", "r399": "unsubscribed"}


def test_a_list_of_opt_outs_has_no_notes_to_read(blog):
    run(blog, "Email,Notes\nout@example.com,too many", flags=["--status", "unsubscribed"])
    assert held(blog) == {"out": "unsubscribed"}


def test_a_platforms_custom_fields_need_no_question_but_a_lookalikes_do(blog):
    lookalike = two_rows("status,unsubscribed_at,Gesperrt", "active,,", "active,,x")
    assert "Gesperrt=MEANING" in offered(run(blog, lookalike))
    titles = "subscribed_to_emails,VIP,Status,Verified,note"
    shown = run(blog, two_rows(titles, "true,1,paid,,a friend", "false,0,free,x,")).output
    assert (held(blog), "“a friend” (1)" in shown) == (IN_AND_OUT, True)


def test_a_platforms_custom_field_with_a_known_title_is_heeded(blog):
    run(blog, two_rows(f"{MAILCHIMP},VIP,Do not email", f"{OPTED_IN},1,", f"{OPTED_IN},0,yes"))
    assert held(blog) == IN_AND_OUT


def test_a_column_added_to_our_own_export_is_not_ignored(blog):
    text = two_rows("status,cadence,topics,Weg", "confirmed,each,,", "confirmed,each,,x")
    assert "Weg=MEANING" in offered(run(blog, text))


@pytest.mark.parametrize(
    ("title", "stays", "left", "expected"),
    [
        ("Unsubscribed", "no", "yes", IN_AND_OUT),
        ("Status,Unsubscribed from all campaigns", "active,no", "active,yes", IN_AND_OUT),
        ("Status,Blacklisted", "active,no", "active,yes", {**IN_AND_OUT, "out": "suppressed"}),
        ("Subscribed", "x", "", {"in": "confirmed"}),
        ("subscriber_type", "upcoming", "unpaid", {"in": "confirmed", "out": "confirmed"}),
    ],
)
def test_a_plain_column_needs_no_flag(blog, title, stays, left, expected):
    run(blog, two_rows(title, stays, left))
    assert held(blog) == expected


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        (["Wge=left"], "No column, value or file is called “Wge”. The columns are: Email, Weg."),
        (["Weg:y=left"], "called “Weg:y”"),
        (["Weg=gone"], "cannot mean “gone”"),
        (["Weg"], "NAME=MEANING"),
        (["Weg=left", "weg=ignore"], "two meanings"),
        (["*=left"], "cannot mean “left”"),
        (["Weg=address", "Email=address"], "Only one column"),
    ],
)
def test_a_wrong_answer_is_an_error(blog, answers, cause):
    result = run(blog, two_rows("Weg", "", "x"), flags=answering(*answers))
    assert (result.exit_code, cause in result.output, held(blog)) == (1, True, {})


def test_answers_give_the_address_the_date_and_the_topics(blog):
    topic = blog.topics[0]
    text = f"a,b,Seit,Themen\nx@example.com,in@example.com,4.3.2021,{topic.name.upper()}|Novel"
    answers = answering("b=address", "a=ignore", "Seit=joined", "Themen=topics")
    assert "no topic called “Novel”" in run(blog, text, flags=[*CONFIRMED, *answers]).output
    [row] = exported(blog)
    assert (row["email"], row["confirmed_at"][:10]) == ("in@example.com", "2021-03-04")
    assert set(row["topics"]) == {topic.key, "Novel"}


def test_the_preview_lists_the_columns_and_warns_of_readers_who_would_go(blog):
    blog.add("in@example.com")
    blog.add("out@example.com")
    text = two_rows("subscribed_to_emails,note", "true,hi", "false,")
    output = run(blog, text, flags=["--dry-run"]).output
    assert "“true” (1): subscribed\n    “false” (1): unsubscribed" in output
    assert re.search("note +not imported", output)
    assert "WARNING: 1 of the 2 subscribed here would be unsubscribed." in output
    assert "WARNING: Ghost exports no bounces or complaints" in output
    assert "one post reaches 1 reader " in output


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        with _progress_bar() as progress:
            progress("Importing", 1, 2)
        text = b""
        while b"\n" not in text:
            text += os.read(shown.fileno(), 1000)
    assert re.search(rb"Importing +\[#+-+\] +50%", text)


def test_a_flag_inside_a_json_object_is_asked_about(blog):
    listed = """[{"email": "stays@example.com", "prefs": {"letters": true}},
                 {"email": "left@example.com", "prefs": {"letters": false}}]"""
    result = blog.cli("import", "-", "--status", "confirmed", input=listed)
    assert (result.exit_code, "prefs.letters" in result.output) == (1, True)
