"""Import and export. The files were written for these tests, in the shapes of each platform's."""

import io
import re

import pytest
from support.lists import exported, held, run, workbook, zipped

from flask_subscribe.import_export import importer

CHIMP = "Contact,First Name,OPTIN_TIME,CONFIRM_TIME"
WHEN = "2021-03-04 05:06:07"
EXPORTS = {
    "Substack": (
        "email,active_subscription,expiry,plan,email_disabled,created_at\n"
        "in@example.com,false,,other,false,2021-03-04T05:06:07.000Z\n"
        "out@example.com,true,,yearly,true,2021-03-04T05:06:07.000Z\n"
        "x@deletion-request.substack.com,false,,other,false,\ncut@example.com,false"
    ),
    "Ghost": (
        "id,email,subscribed_to_emails,created_at,email_disabled\n"
        f"1,in@example.com,true,{WHEN},false\n2,out@example.com,false,,\n3,dead@example.com,true,,true"
    ),
    "Buttondown": (
        "email_address,type,creation_date\n"
        f"in@example.com,past_due,{WHEN}.5+00:00\nout@example.com,removed,\n"
        "dead@example.com,complained,\nnever@example.com,unactivated,\nodd@example.com,novel,"
    ),
    "MailPoet": (
        '"Email","First name","Confirmation time","List status","Global status"\n'
        '"in@example.com","Zoë \\"Z\\"","","subscribed","subscribed"\n'
        '"out@example.com","a\\","","unsubscribed","subscribed"\n'
        '"dead@example.com","","","subscribed","bounced"\n'
        '"idle@example.com","","","subscribed","inactive"\n'
        '"never@example.com","","","subscribed","unconfirmed"'
    ),
    "Keila": "Email,First name,Last name,Data,Status\nin@example.com,,,,active\nout@example.com,,,,unsubscribed\ndead@example.com,,,,unreachable",
    "beehiiv": (
        "email,status,created_at,unsubscribed_at\n"
        f"in@example.com,active,{WHEN} UTC,\nout@example.com,active,,2022-01-01\nnever@example.com,pending,,"
    ),
    "Kit": "email,status,tags,city,state\nin@example.com,active,,,WA\nout@example.com,cancelled,,,\ndead@example.com,bounced,,,",
}
STANDINGS = {"in": "confirmed", "out": "unsubscribed", "dead": "suppressed"}
PLAIN = f'Name,Email,Status,Created at\n"Doe, Zoë",in@example.com,active,{WHEN}\nAl,out@example.com,inactive,{WHEN}\n'


@pytest.mark.parametrize("platform", EXPORTS)
def test_each_platforms_export(blog, platform):
    text = EXPORTS[platform]
    assert f"an export from {platform}" in run(blog, text).output
    assert held(blog) == {name: status for name, status in STANDINGS.items() if f"{name}@" in text}


def test_mailchimps_zip_and_its_files_under_other_names(blog):
    members = {
        "subscribed_a": f"{CHIMP}\nin@example.com,,,\nout@example.com,,{WHEN},",
        "unsubscribed_a": f"{CHIMP},UNSUB_TIME\nout@example.com,,{WHEN},,{WHEN}",
        "renamed": f"{CHIMP},CLEAN_TIME\ndead@example.com,,{WHEN},,{WHEN}",
        "also_renamed": f"{CHIMP}\ncustomer@example.com,,,",
        "cleaned_empty": f"{CHIMP},CLEAN_TIME\n",
        "opens": "when,who\n2020-01-01,former@example.com",
    }
    assert "opens.csv=skip" in run(blog, zipped(**members)).output
    run(blog, zipped(**members), flags=["--column", "list0.csv/export/opens.csv=skip"])
    assert held(blog) == STANDINGS


def test_only_the_list_in_substacks_zip_is_read(blog):
    run(
        blog,
        zipped(email_list=EXPORTS["Substack"], opens="email,status\nformer@example.com,active"),
    )
    assert set(held(blog)) == {"in", "out"}


@pytest.mark.parametrize(
    ("text", "why", "statuses"),
    [
        (
            "uuid,email,attributes,status\n1,in@example.com,{},enabled\n2,dead@example.com,{},blocklisted",
            "listmonk shows",
            2,
        ),
        ("Subscriber,Sent,Opens,Subscribed\nin@example.com,1,1,2021-01-01", "MailerLite", 1),
        ('\n"Doe, Zoë" <IN@example.com>\n in@example.com \n', "no column that says", 1),
        ("Kontakt;City\nin@example.com;Bonn", "no column that says", 1),
    ],
)
def test_status_is_required_where_a_file_cannot_show_it(blog, text, why, statuses):
    result = run(blog, text)
    assert (result.exit_code, why in result.output, "--status" in result.output, held(blog)) == (
        1,
        True,
        True,
        {},
    )
    run(blog, text, flags=["--status", "confirmed"])
    assert list(held(blog).items()) == [("dead", "suppressed"), ("in", "confirmed")][-statuses:]


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode("cp1252"),
        PLAIN.replace("\n", "\r"),
        PLAIN.replace(",", ";"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.upper(),
        "Readers of news@blog.example\n\n" + PLAIN.replace("\n", "\n,,,\n\n"),
        "sep=,\n" + PLAIN.replace("Email", "Correo"),
        PLAIN.replace(WHEN, "4.3.2021 05:06:07"),
        PLAIN.replace(WHEN, '"March 4, 2021 5:06:07 AM"'),
        PLAIN.replace(WHEN, f"{WHEN} +0000 UTC"),
        PLAIN.replace(WHEN, "04/03/2021 05:06:07", 1).replace(WHEN, "25/03/2021"),
        PLAIN.replace(WHEN, "2021-03-04 10:36:07.000000 +0530 +0530"),
        PLAIN.replace(WHEN, "2021-03-04 06:06:07 +0100 CET"),
        PLAIN.replace('Zoë",', 'Zoë"  , '),
        PLAIN.replace(WHEN, "44259.212581"),
        PLAIN.replace(WHEN, "1614834367 UTC"),
        workbook(PLAIN),
    ],
    ids=range(19),
)
def test_a_file_as_people_save_it_gives_the_same_result(blog, content):
    run(blog, content)
    assert held(blog) == {"in": "confirmed", "out": "unsubscribed"}
    assert exported(blog)[0]["confirmed_at"] == "2021-03-04T05:06:07+00:00"


def test_a_date_with_endless_zone_names_does_not_stop_an_import(blog):
    run(blog, PLAIN.replace(WHEN, WHEN + " UTC" * 2000))
    assert held(blog) == {"in": "confirmed", "out": "unsubscribed"}


@pytest.mark.parametrize(
    ("header", "stays", "left"),
    [
        ("Email,Unsubscribed on", "", "3/4/21"),
        ("Email,UnsubscribedAt", "null", WHEN),
        ("Address,Do not email", "", "x"),
        ("Email,is_active", "1", "0"),
        ("Email,donotContact", "", "TRUE"),
        ("Email,Corporate opt out", "", "✓"),
        ('"Email","Opt out"', "", "yes"),
    ],
)
def test_status_never_overrides_a_row_that_shows_it_left(blog, header, stays, left):
    text = f"{header}\n" + f"in@example.com,{stays}\n" * 5 + f"out@example.com,{left}"
    run(blog, text, flags=["--status", "confirmed"])
    assert held(blog) == {"in": "confirmed", "out": "unsubscribed"}


@pytest.mark.parametrize(
    "column",
    [
        "Phone,1",
        "Country,NO",
        "Opens,0",
    ],
)
def test_a_column_about_something_else_opts_nobody_out(blog, column):
    title, value = column.split(",")
    run(blog, f"Email Address,{title}\nin@example.com,{value}", flags=["--status", "confirmed"])
    assert held(blog) == {"in": "confirmed"}


@pytest.mark.parametrize(
    "text",
    [
        "email,name,subscribed_to_emails\nx@example.com,Doe, yes,false",
        "email,confirmed_at\nx@example.com,\nnot@valid,2020-01-01",
        "email,status\nx@example.com,active\nx@example.com,pending",
        '[{"email": "no", "status": "active"}, {"email": "x@example.com", "status": "active", "consent": false}]',
    ],
)
def test_doubt_outweighs_consent(blog, text):
    assert (run(blog, text, flags=["--status", "confirmed"]).exit_code, held(blog)) == (0, {})


def test_a_list_of_opt_outs_beside_an_export_opts_out_only_its_own(blog):
    blog.add("here@example.com")
    run(blog, PLAIN, "x@example.com", flags=["--status", "unsubscribed"])
    run(blog, "email,status\nhere@example.com,pending", flags=["--status", "unsubscribed"])
    assert held(blog) == {"in": "confirmed", **dict.fromkeys(("out", "x", "here"), "unsubscribed")}


def test_addresses_pasted_from_a_mail_client(blog):
    run(
        blog,
        'Al <a@example.com>; "Doe, Z" <b@example.com>, c@example.com',
        flags=["--status", "confirmed"],
    )
    assert set(held(blog)) == set("abc")


def test_an_ambiguous_date_is_not_guessed(blog):
    assert "unclear" in run(blog, PLAIN.replace(WHEN, "04/03/2021")).output
    assert exported(blog)[0]["source"] == "imported from a file (list0.csv), signed up 04/03/2021"


def test_bad_rows_are_listed_by_line(blog):
    text = 'email,data,status,external_id\nnope,,active\nin@example.com,"two\nlines",active\n\n,,active\nodd@example.com,,huh'
    output = run(blog, text).output
    assert re.findall(r"line (\d+)", output) == ["2", "6", "7"]
    assert ("2  left out: bad row" in output, held(blog)) == (True, {"in": "confirmed"})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (bytes(range(256)) * 20, "Save it as CSV"),
        ("", "no column of email addresses"),
        ('email,status\nb@example.com,"active\nc@example.com,unsubscribed\n', "line 2"),
        ("buyer,seller,status\na@example.com,b@example.com,active", "--column seller=address"),
        (
            f"{CHIMP}\na@example.com,,{WHEN},\n{CHIMP},UNSUB_TIME\nb@example.com,,,,{WHEN}",
            "line 3, begins another",
        ),
        (
            f"{CHIMP},UNSUB_TIME\n" + "a@example.com,,,,\n" * 3 + f"b@example.com,,,,{WHEN}",
            "seems to mix",
        ),
        (zipped(list=PLAIN * 50)[:-30], "list1.csv"),
        ('[{"email": "a@example.com", "status": "active"}, {', "cannot be read"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_changes_nothing(blog, content, cause):
    result = run(blog, PLAIN, content)
    assert (result.exit_code, cause in result.output, held(blog)) == (1, True, {})


def test_a_zip_past_the_limit_is_refused_without_unpacking(blog):
    data = bytearray(zipped(list=PLAIN))
    size = data.rindex(b"PK\x01\x02") + 24
    data[size : size + 4] = (2_000_000_000).to_bytes(4, "little")
    assert "limit of 1,000 MB" in run(blog, bytes(data)).output


@pytest.mark.every_database
def test_the_stricter_status_wins_everywhere_and_repeating_changes_nothing(
    blog, relay, time, monkeypatch
):
    monkeypatch.setattr(importer, "BATCH", 3)
    blog.call("unsubscribe", blog.add("purged@example.com"))
    blog.run(time, every=31 * 1440, days=31)
    blog.call("unsubscribe", blog.add("left@example.com"))
    blog.add("here@example.com")
    blog.add("stays@example.com", cadence="weekly")
    blog.publish()
    blog.tick()
    relay.accepted.clear()
    names = ("purged", "left", "here", "stays", "twice", "across", "new")
    first = (
        "email,status\n"
        + "".join(f"{name}@example.com,active\n" for name in names)
        + "TWICE@example.com,bounced"
    )
    second = "email,status\nacross@example.com,unsubscribed\nhere@example.com,unsubscribed"
    before = exported(blog)
    preview = run(blog, first, second, flags=["--dry-run"]).output
    assert exported(blog) == before
    assert run(blog, first, second).output.split("WARNING")[0] == preview.split("WARNING")[0]
    gone = dict.fromkeys(("left", "here", "across"), "unsubscribed")
    assert held(blog) == {**gone, "stays": "confirmed", "twice": "suppressed", "new": "confirmed"}
    after = exported(blog)
    run(blog, first, second)
    blog.tick()
    assert (exported(blog), relay.mail) == (after, [])


def test_repeating_an_import_leaves_a_later_sign_up_alone(blog, relay):
    run(blog, PLAIN)
    blog.submit("out@example.com")
    blog.tick()
    run(blog, PLAIN)
    blog.press(relay.to("out@example.com")[0].link("/confirm/"))
    assert held(blog) == {"in": "confirmed", "out": "confirmed"}


@pytest.mark.every_database
def test_pending_asks_each_reader_once_at_the_pace_of_bulk_mail(make_blog, relay, time):
    blog = make_blog(budget="2/day")
    text = (
        "email,status\n"
        + "".join(f"r{n}@example.com,active\n" for n in range(10))
        + "out@example.com,cancelled"
    )
    for _ in range(2):
        run(blog, text, flags=["--status", "pending"])
    blog.run(time, every=1440, days=10)
    assert relay.copies == {f"r{n}@example.com": 1 for n in range(10)}
    blog.press(relay.mail[-1].link("/confirm/"))
    assert blog.get(relay.mail[-1].recipients[0]).status == "confirmed"


def test_it_says_how_long_a_post_will_take(make_blog):
    blog = make_blog(budget="20/hour")
    text = "".join(f"r{n}@example.com\n" for n in range(8000))
    assert (
        "8,000 readers in about 3 weeks" in run(blog, text, flags=["--status", "confirmed"]).output
    )


@pytest.mark.every_database
@pytest.mark.parametrize("format", ["csv", "json"])
def test_an_export_survives_a_round_trip_and_runs_no_formula(blog, relay, format):
    blog.add(
        "=cmd@example.com",
        topics=["=1+1", "a;@b"],
        cadence="weekly",
        timezone="Asia/Tokyo",
        language="es",
    )
    blog.add("'quoted@example.com", topics=["a|b", "[c"], cadence="none")
    blog.call("unsubscribe", blog.add("-left@example.com"))
    relay.refuse("rcpt", "550 No such user", only=[blog.add("dead@example.com")])
    blog.publish()
    blog.tick()
    text = blog.cli("export", "--format", format).output
    if format == "csv":
        assert not re.search(r'(?m)(^|[,;\t])[ "]*[=+\-@]', text)
    before = exported(blog)
    blog.sql("DELETE FROM subscribe_subscribers")
    run(blog, text)

    def essentials(rows):
        return sorted(
            ({**row, "reason": row["status"] == "suppressed" and row["reason"]} for row in rows),
            key=str,
        )

    assert essentials(exported(blog)) == essentials(before)


@pytest.mark.every_database
def test_an_upload_previews_first(blog, owner):
    text = ("in@example.com\n" + (" " * 999 + "\n") * 1200 + "nope\n").encode()
    asked = owner.post("/import", files=(io.BytesIO(text), "<list>.txt"), action="import")
    assert (asked.status_code, "&lt;list&gt;.txt cannot show" in asked.text) == (400, True)
    upload = re.search('name="upload" value="(.+?)"', asked.text)[1]
    preview = owner.post("/import", upload=upload, status="confirmed").text
    assert ("line 1202" in preview, held(blog)) == (True, {})
    previewed = re.search('name="previewed" value="(.+?)"', preview)[1]
    chosen = {"upload": upload, "previewed": previewed, "action": "import"}
    assert "Imported" in owner.post("/import", status="confirmed", **chosen).text
    assert (held(blog), blog.sql("SELECT id FROM subscribe_uploads")) == ({"in": "confirmed"}, [])
    assert owner.get("/export").text.replace("\r", "") == "\ufeff" + blog.cli("export").output
