"""Posts and letters for groups and for languages."""

import json
import re
from datetime import timedelta

import pytest
import sqlalchemy as sa
from support.admin import Owner

from flask_subscribe import ConfigError, InvalidInput
from flask_subscribe.mailings import release
from flask_subscribe.subscribers import links, rows

MEMBER, OTHER, GOLD = "member@example.com", "other@example.com", "gold@example.com"
PAID = {
    "groups": ["members"],
    "html": "<p>Zebra words.</p>",
    "excerpt": "Zebra excerpt.",
    "image": "/zebra.png",
    "image_alt": "Zebra",
    "subject": "Zebra subject",
}
TEASER = "<p>A taste.</p>"


def everything_in(mail):
    return f"{mail.subject} {mail.text} {mail.html}".lower()


def all_to(relay, address):
    return " ".join(map(everything_in, relay.to(address)))


def add_three(blog, **choices):
    blog.add(MEMBER, groups=["members"], **choices)
    blog.add(OTHER, **choices)
    blog.add(GOLD, groups=["gold", "Members"], **choices)


def manage_url(blog, email):
    with blog.app.app_context():
        row = rows.find(email)
        return f"/subscribe/manage/{links.sign('manage', row.id, row.secret)}"


def test_without_a_teaser_the_others_get_nothing(blog, relay):
    add_three(blog)
    blog.publish(**PAID)
    blog.tick()
    assert relay.copies == {MEMBER: 1}
    assert blog.call("get_mailing", 1).total == 1


@pytest.mark.every_database
@pytest.mark.parametrize("cadence", ["each", "daily"])
def test_the_others_get_the_teaser_and_the_results_count_both(blog, relay, time, cadence):
    add_three(blog, cadence=cadence)
    blog.publish(**PAID, teaser=TEASER)
    blog.run(time, every=1440, days=1)
    assert "zebra" in all_to(relay, MEMBER) and "a taste" not in all_to(relay, MEMBER)
    for address in (OTHER, GOLD):
        (mail,) = relay.to(address)
        assert "zebra" not in everything_in(mail) and "min read" not in mail.html
        assert "A taste." in mail.text and "https://blog.example/posts/1" in mail.text
    assert "1 got the whole post, and 2 its teaser." in Owner(blog).get("/mailings/1").text

    blog.publish(html=PAID["html"], published_at=time() - timedelta(days=1))
    blog.call("erase", OTHER)
    time.advance(days=100)
    blog.tick()
    assert blog.sends() == []
    assert (blog.call("get_mailing", 1).sent, blog.call("get_mailing", 1).teasers) == (3, 2)


@pytest.mark.parametrize("teaser", [None, TEASER])
def test_no_list_of_posts_shows_more_than_its_reader_may_see(make_blog, relay, time, teaser):
    blog = make_blog(welcome=True, recent_posts=3)
    blog.add(MEMBER, groups=["members"])
    blog.publish(1, title="Secret title", **PAID, teaser=teaser)
    blog.tick()
    blog.submit(OTHER)
    blog.tick()
    blog.press(relay.mail[-1].link("/confirm/"))
    time.advance(minutes=1)
    blog.publish(2)
    blog.tick()
    _, welcome, post = relay.to(OTHER)
    assert "zebra" not in all_to(relay, OTHER)
    assert ("Secret title" in welcome.text) == ("Secret title" in post.text) == bool(teaser)
    assert "Secret title" in relay.to(MEMBER)[-1].text


@pytest.mark.every_database
@pytest.mark.parametrize("change", ["the post", "the reader"])
def test_a_restriction_stops_a_message_that_is_on_its_way(blog, relay, change):
    blog.add(MEMBER, groups=["gold"])
    blog.publish(**{**PAID, "groups": ["gold"]}, teaser=TEASER)

    def restrict(stage, _address):
        if stage == "data":
            relay.mend()
            if change == "the post":
                blog.publish(**PAID, teaser=TEASER)
            else:
                blog.call("update", MEMBER, groups=[])

    relay.rule = restrict
    blog.tick()
    assert relay.copies == {MEMBER: 1} and "zebra" not in all_to(relay, MEMBER)


def test_the_version_is_that_of_the_moment_and_a_new_member_gets_no_old_post(blog, relay, time):
    add_three(blog, cadence="daily")
    blog.publish(1, **PAID, teaser=TEASER)
    blog.publish(2, title="Secret title", groups=["members"])
    blog.tick()
    blog.call("update", MEMBER, groups=[])
    blog.call("update", OTHER, groups=["members"])
    blog.run(time, every=1440, days=1)
    assert "zebra" in all_to(relay, OTHER) and "zebra" not in all_to(relay, MEMBER)
    assert "secret" not in all_to(relay, OTHER) + all_to(relay, MEMBER)
    assert "Secret" not in blog.press(manage_url(blog, MEMBER), action="download").text


@pytest.mark.every_database
def test_a_groups_fan_out_reads_only_its_members(blog, relay, monkeypatch):
    monkeypatch.setattr(release, "STEP", 2)
    readers = blog.add_many(40)
    for email, groups in zip(readers[::8], ("ab", "a", "c", "b", "b"), strict=True):
        blog.call("update", email, groups=list(groups))
    blog.publish(groups=["a", "b"])
    with blog.app.app_context():
        release.release_next()
        steps = sum(1 for _ in iter(release.fan_out_next, False))
    blog.tick()
    assert steps == 3 and set(relay.copies) == {readers[n] for n in (0, 8, 24, 32)}


def test_no_form_sets_or_shows_a_group(blog, relay):
    blog.add(MEMBER, groups=["members"])
    blog.submit(OTHER, groups="members")
    blog.tick()
    blog.press(relay.mail[-1].link("/confirm/"), groups="members")
    for email in (MEMBER, OTHER):
        blog.press(manage_url(blog, email), action="save", cadence="weekly", groups="gold")
        assert "members" not in blog.open(manage_url(blog, email)).text
    assert (blog.get(MEMBER).groups, blog.get(OTHER).groups) == (["members"], [])
    download = blog.press(manage_url(blog, MEMBER), action="download")
    assert json.loads(download.text)["groups"] == ["members"]


@pytest.mark.every_database
def test_groups_go_with_a_move_and_the_host_can_still_end_them(blog, relay):
    blog.add(MEMBER, groups=["members"])
    blog.add(GOLD, groups=["gold"])
    blog.press(manage_url(blog, MEMBER), action="move", email=GOLD)
    blog.tick()
    blog.press(relay.mail[-1].link("/confirm/"))
    assert blog.get(GOLD).groups == ["gold", "members"]
    blog.call("update", MEMBER, groups=[])
    assert blog.get(GOLD).groups == ["gold"]
    blog.call("update", MEMBER, groups=["members"])
    assert blog.get(GOLD).groups == ["gold", "members"]

    blog.call("resubscribe", MEMBER)  # one payment is not for two addresses
    blog.call("update", MEMBER, groups=["members"])
    assert (blog.get(GOLD).groups, blog.get(MEMBER).groups) == (["gold"], ["members"])
    assert blog.call("change_email", GOLD, OTHER).groups == ["gold"]
    blog.call("update", GOLD, groups=["of another account"])
    assert blog.get(OTHER).groups == ["gold"]
    blog.call("erase", OTHER)
    assert blog.sql("SELECT group_key FROM subscribe_memberships") == [("members",)]


def test_add_adds_groups_and_update_sets_them(blog):
    blog.call("add", MEMBER, groups=["a"])
    assert blog.call("add", MEMBER, confirmed=True, groups=["b"]).groups == ["a", "b"]
    assert blog.call("update", MEMBER, name="Jo").groups == ["a", "b"]
    assert blog.call("update", MEMBER, groups=["c"]).groups == ["c"]
    assert blog.call("update", OTHER, groups=["c"]) is None
    for groups in ("members", [""], ["a\nb"], [1], 5, map(str, range(201))):
        with pytest.raises(InvalidInput, match="group"):
            blog.call("update", MEMBER, groups=groups)


def test_previews_and_tests_show_either_version(blog, owner, relay):
    post = blog.post(**PAID, teaser=TEASER)
    assert "Zebra" in blog.call("preview", post).html
    assert "Zebra" not in blog.call("preview", post, teaser=True).html
    with pytest.raises(InvalidInput, match="no teaser"):
        blog.call("preview", blog.post(**PAID), teaser=True)
    blog.call("send_test", post, OTHER, teaser=True)
    blog.publish(**PAID, teaser=TEASER)
    blog.tick()
    assert "A taste." in blog.cli("preview", "--post", 1, "--teaser", "--text").output
    assert "Zebra" in owner.get("/mailings/1").text
    assert "Zebra" not in owner.get("/mailings/1?teaser=1").text
    owner.post("/mailings/1/test?teaser=1", to=OTHER)
    assert relay.copies == {OTHER: 2} and "zebra" not in all_to(relay, OTHER)


def test_an_admin_changes_only_the_groups_that_they_touched(blog, owner):
    owner.post("/subscribers/new", email=MEMBER, consent="y", groups=["members", ""])
    blog.call("update", MEMBER, groups=["gold"])  # the membership lapses while a page is open
    fields = {"groups": ["members", " beta "], "shown_groups": ["members"]}
    assert "saved" in owner.post("/subscribers/1", action="groups", **fields).text
    assert blog.get(MEMBER).groups == ["beta", "gold"]


def test_an_import_adds_groups_and_an_export_restores_them(blog, tmp_path):
    blog.add(MEMBER, groups=["old|one"])
    rows = [f"{MEMBER},members", f'{GOLD},"gold, members"', f"{GOLD},beta", f"{OTHER},NULL"]
    (file := tmp_path / "list.csv").write_text("\n".join(["email,Groups", *rows]))
    assert "Groups=MEANING" in blog.cli("import", file, "--status", "confirmed").output
    arguments = ("import", file, "--status", "confirmed", "--column", "Groups=groups")
    assert "1  of those already here, put in a group" in blog.cli(*arguments).output
    assert "put in a group" not in blog.cli(*arguments).output
    expected = [["members", "old|one"], ["beta", "gold", "members"], []]
    assert [blog.get(email).groups for email in (MEMBER, GOLD, OTHER)] == expected
    for format in ("csv", "json"):
        (file := tmp_path / f"all.{format}").write_text(
            blog.cli("export", "--format", format).output
        )
        blog.sql("DELETE FROM subscribe_subscribers")
        blog.sql("DELETE FROM subscribe_memberships")
        assert blog.cli("import", file).exit_code == 0
        assert [blog.get(email).groups for email in (MEMBER, GOLD, OTHER)] == expected
    blog.call("update", MEMBER, groups=[])
    blog.cli("import", file)
    assert blog.get(MEMBER).groups == []


# Languages


@pytest.fixture
def trilingual(make_blog, time):
    blog = make_blog(post_languages=["en", "es", "ar"])
    for name, language in {"none": None, "mx": "es-MX", "fr": "fr", "ar": "ar"}.items():
        blog.add(f"{name}@example.com", language=language, groups=["members"] * (name != "fr"))
    return blog


def names(addresses):
    return {address.partition("@")[0] for address in addresses}


def test_each_reader_reads_one_language(trilingual, relay):
    for language in ("en", "es", "ar", None):
        trilingual.publish(language or "all", language=language, title=str(language))
    trilingual.tick()
    readers = {mail.subject: set() for mail in relay.mail}
    for mail in relay.mail:
        readers[mail.subject] |= names(mail.recipients)
    everybody = {"none", "mx", "fr", "ar"}
    assert readers == {"en": {"none", "fr"}, "es": {"mx"}, "ar": {"ar"}, "None": everybody}

    def attributes(address):
        found = (re.search('<html lang="(.+?)" dir="(.+?)"', m.html) for m in relay.to(address))
        return {match.groups() for match in found}

    assert attributes("ar@example.com") == {("ar", "rtl"), ("en", "ltr")}
    assert attributes("fr@example.com") == {("en", "ltr"), ("fr", "ltr")}


@pytest.mark.every_database
def test_waiting_posts_change_with_their_readers_language(trilingual, relay, time):
    trilingual.add(OTHER, cadence="daily")
    for day in ("sent", "waiting"):
        for language in ("es", "en"):
            trilingual.publish(f"{day}-{language}", language=language, title=f"{day}-{language}")
        trilingual.tick()
        if day == "waiting":
            trilingual.call("update", OTHER, language="es")
        trilingual.run(time, every=1440, days=1)
    named = [re.findall(r"/posts/(\S+)", mail.text) for mail in relay.to(OTHER)]
    assert named == [["sent-en"], ["waiting-es"]]


def test_a_language_with_a_script_finds_its_readers(make_blog):
    blog = make_blog(post_languages="en, zh-CN, zh-TW")
    blog.add(language="zh-TW")
    assert [blog.call("count", language=code) for code in ("zh-CN", "zh-TW")] == [0, 1]


def test_a_language_that_is_not_listed_is_refused(trilingual, make_blog):
    for language in ("fr", "es-MX", "Spanish", 5):
        with pytest.raises(InvalidInput, match="SUBSCRIBE_POST_LANGUAGES, which has en, es, ar"):
            trilingual.publish(language=language)
    with pytest.raises(InvalidInput, match="SUBSCRIBE_POST_LANGUAGES"):
        trilingual.call("send_letter", "Hi", "Text", language="fr")
    with pytest.raises(ConfigError, match="lacks 'en'"):
        make_blog(post_languages="es, de")


def test_a_form_and_the_manage_page_offer_a_language_that_we_have_no_words_in(trilingual, relay):
    form = trilingual.client.get("/subscribe?language=ar").text
    assert '<html lang="en" dir="ltr">' in form and 'name="language" value="ar"' in form
    trilingual.submit(OTHER, language="ar")
    trilingual.tick()
    trilingual.press(relay.mail[-1].link("/confirm/"))
    assert trilingual.get(OTHER).language == "ar"

    url = manage_url(trilingual, "none@example.com")
    page = trilingual.client.get(url, headers={"Accept-Language": "es"}).text
    assert re.findall(r'value="(\w+)" lang="\w+" selected', page) == ["en"]
    assert 'value="ar"' in page and "inglés, español y árabe" in page


@pytest.mark.every_database
def test_letters_counts_and_the_list_know_groups_and_languages(trilingual, relay):
    owner = Owner(trilingual)
    counts = [{"group": "members"}, {"language": "en"}, {"group": "members", "language": "en"}]
    assert [trilingual.call("count", **each) for each in counts] == [3, 2, 1]
    assert trilingual.call("count", "atlas", group="nobody") == 0
    for query, found in {"group=members&language=en": {"none"}, "language=es": {"mx"}}.items():
        assert (
            names(re.findall(r"\w+@example.com", owner.get(f"/subscribers?{query}").text)) == found
        )

    letter = {"title": "Hi", "markdown": "Text", "groups": "members", "language": "en"}
    assert owner.post("/letters/preview", **letter).json["readers"] == "1"
    review = owner.post("/letters/new", **letter, action="review").text
    assert "Send to 1 reader" in review and "Only members" in review
    owner.post("/letters/1/review", seen=re.search(r'name="seen" value="(\d+)"', review)[1])
    trilingual.call("send_letter", "Hola", "Texto", groups=["members"], language="es")
    trilingual.tick()
    assert {m.subject: names(m.recipients) for m in relay.mail} == {"Hi": {"none"}, "Hola": {"mx"}}

    trilingual.sql(sa.text("DELETE FROM subscribe_memberships"))
    copy = owner.post("/letters/1/copy").text
    assert 'value="members" checked' in copy and 'value="en" selected' in copy
