"""Is it the same post? Ids get reused, slugs get corrected, and some hosts move the date."""

import random
from datetime import timedelta
from email.utils import format_datetime

import pytest
from support.admin import Owner

from flask_subscribe import on_published

KILN = (
    "We built the kiln from spare bricks over two weekends, and fired it on the first dry day."
    " The draught was poor until we raised the chimney by three courses, and then it roared."
)
COAST = (
    "The second survey of the bay took half as long, because we walked the shore at low tide"
    " and took our bearings from the lighthouse. The old map was wrong about the northern reef."
)
FIRST = {"title": "A kiln of spare bricks", "url": "/post/4", "html": f"<p>{KILN}</p>"}
TYPO_FIXED = {"html": f"<div><p>{KILN.replace('poor', 'weak')}</p><p>Updated.</p></div>"}
NEW_TITLE = {"title": "Drawing a coastline twice"}
NEW_TEXT = {"html": f"<p>{COAST}</p>"}
HALF_NEW_TEXT = {"html": f"<p>{KILN[:90]} {COAST}</p>"}
NEW_URL = {"url": "/post/another"}


def outcome(blog, relay):
    """What became of the second publication, after the first was mailed to one reader."""
    blog.tick()
    held = "is held" in blog.cli("status").output
    return {(1, False): "correction", (1, True): "held", (2, False): "new"}[len(relay.mail), held]


@pytest.mark.parametrize(
    ("changes", "date_moves", "withdrawn", "expected"),
    [
        (TYPO_FIXED | NEW_TITLE | NEW_URL, True, False, "correction"),
        (TYPO_FIXED | NEW_TITLE | NEW_URL, True, True, "correction"),
        (NEW_TITLE | NEW_TEXT, False, False, "correction"),
        (NEW_TITLE | NEW_TEXT | NEW_URL, False, True, "correction"),
        (HALF_NEW_TEXT, True, False, "correction"),
        (NEW_TITLE | NEW_TEXT, True, True, "new"),
        (NEW_TITLE | NEW_TEXT | NEW_URL, True, True, "new"),
        (NEW_TITLE | NEW_TEXT, True, False, "held"),
        (NEW_TEXT, True, False, "held"),
        (NEW_TEXT, True, True, "held"),
        (NEW_TITLE | HALF_NEW_TEXT, True, True, "held"),
    ],
)
def test_an_id_that_comes_again(blog, relay, time, changes, date_moves, withdrawn, expected):
    blog.add()
    first_date = time()
    blog.publish(4, **FIRST)
    blog.tick()
    time.advance(hours=3)
    if withdrawn:
        blog.withdraw(4)
    for _ in range(2):
        blog.publish(4, **FIRST | changes, published_at=time() if date_moves else first_date)
        assert outcome(blog, relay) == expected
        time.advance(hours=1)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Helo, world", "Hello, World!", "correction"),
        ("Test", "A kiln of spare bricks", "new"),
        ("Weekly notes, part I", "Weekly notes, part II", "held"),
        ("Notes for March", "Notes for May", "held"),
        ("Weekly notes 4", "Weekly notes 5", "held"),
        ("窯を作りました", "海岸線を二度測る", "new"),
    ],
)
def test_a_post_with_no_text_is_compared_by_its_title(blog, relay, time, before, after, expected):
    blog.add()
    blog.publish(title=before)
    blog.tick()
    blog.withdraw()
    time.advance(hours=1)
    blog.publish(title=after)
    assert outcome(blog, relay) == expected


@pytest.mark.every_database
@pytest.mark.parametrize("test_text", ["test", "This is a test.", None])
def test_a_real_post_that_gets_a_deleted_tests_id(blog, relay, time, test_text):
    owner = Owner(blog)
    blog.add()
    blog.publish(4, title="Test", url="/post/4", html=test_text)
    blog.tick()
    blog.withdraw(4)
    time.advance(minutes=5)
    blog.publish(4, **FIRST | {"html": f"<p>This is the latest. {KILN}</p>"})
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Test", FIRST["title"]]
    assert owner.get("/mailings").text.count("1 of 1 sent") == 2


def test_a_bare_date_does_not_show_that_a_withdrawn_id_is_the_same_post(blog, relay, time):
    blog.add()
    blog.publish(title="Test", html="test", published_at=time().date())
    blog.tick()
    blog.withdraw()
    blog.publish(**FIRST, published_at=time().date())
    assert outcome(blog, relay) == "held"


def test_shared_markup_and_style_sheets_are_not_shared_text(blog, relay, time):
    frame = "<style>" + "".join(f".cell{n} {{ margin: {n}px }}" for n in range(300)) + "</style>"
    blog.add()
    blog.publish(title="Test", html=f"{frame}<p>{COAST}</p>")
    blog.tick()
    blog.withdraw()
    time.advance(hours=1)
    blog.publish(title="Kiln", html=f"{frame}<p>{KILN}</p>")
    assert outcome(blog, relay) == "new"


FOOTER = f"<footer>About the author. {COAST} {COAST[::-1]}</footer>"


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"html": f"<p>test</p>{FOOTER}"}, {"html": f"<p>{KILN}</p>{FOOTER}"}),
        ({"html": '<img src="a.jpg">Own photo'}, {"html": '<img src="b.jpg">Own photo'}),
        ({"excerpt": "Sign in to read this."}, {"excerpt": "Sign in to read this."}),
    ],
)
def test_a_templates_text_does_not_hide_a_new_post(blog, relay, time, first, second):
    blog.publish(1, **first)
    blog.tick()
    blog.add()
    blog.publish(2, title="Test", **first)
    blog.tick()
    blog.withdraw(2)
    time.advance(days=2)
    blog.publish(2, title="A kiln of spare bricks", **second)
    assert outcome(blog, relay) == "held"


@pytest.mark.parametrize("length", [30, 300, 30_000])
@pytest.mark.parametrize(("edited", "expected"), [(0.05, "correction"), (1, "new")])
def test_texts_of_any_length_from_one_vocabulary(blog, relay, time, length, edited, expected):
    chance, vocabulary = random.Random(length), f"{KILN} {COAST}".split()
    words = chance.choices(vocabulary, k=length)
    blog.add()
    blog.publish(title="One", html=" ".join(words))
    blog.tick()
    blog.withdraw()
    time.advance(hours=1)
    words = [chance.choice(vocabulary) if chance.random() < edited else word for word in words]
    blog.publish(title="Another", html=" ".join(words))
    assert outcome(blog, relay) == expected


@pytest.mark.parametrize("changes", [NEW_URL, NEW_URL | NEW_TITLE | NEW_TEXT])
def test_a_post_that_was_never_released_may_change_freely(make_blog, relay, time, changes):
    blog = make_blog(hold_minutes=10)
    blog.add()
    blog.publish(**FIRST)
    blog.withdraw()
    time.advance(minutes=5)
    blog.publish(**FIRST | changes)
    blog.run(time, every=5, minutes=15)
    assert len(relay.mail) == 1
    assert "/post/another" in relay.mail[0].text


@pytest.mark.parametrize("fate", ["cancel", "pause", "too old"])
def test_a_new_post_does_not_inherit_the_fate_of_an_unsent_one(blog, owner, relay, time, fate):
    blog.add()
    dated = time() - timedelta(days=30 * (fate == "too old"))
    blog.publish(title="Test", html="test", published_at=dated)
    if fate != "too old":
        owner.post("/mailings/1", action=fate)
    blog.withdraw()
    time.advance(hours=1)
    blog.publish(**FIRST)
    blog.tick()
    assert [mail.subject for mail in relay.mail] == [FIRST["title"]]


def test_a_mailed_post_that_takes_its_id_back_is_not_mailed_again(make_blog, relay, time):
    blog = make_blog(hold_minutes=10)
    blog.add()
    blog.publish(**FIRST)
    blog.run(time, every=10, minutes=10)
    blog.withdraw()
    blog.publish(**FIRST | NEW_TITLE | NEW_TEXT)
    time.advance(minutes=1)
    blog.publish(**FIRST)
    blog.run(time, every=10, minutes=30)
    assert [mail.subject for mail in relay.mail] == [FIRST["title"]]


def read_feed(blog, *entries):
    items = "".join(
        f"<item><guid>{guid}</guid><link>https://blog.example/{guid}</link><title>{title}</title>"
        f"<pubDate>{format_datetime(date)}</pubDate><description>{text}</description></item>"
        for guid, title, date, text in entries
    )
    path = blog.folder / "feed.xml"
    path.write_text(f'<rss version="2.0"><channel><title>Blog</title>{items}</channel></rss>')
    return blog.cli("feed", path).output


@pytest.mark.parametrize(
    ("guid", "title", "date_moves", "text", "expected"),
    [
        ("kiln", "A kiln", False, KILN.replace("poor", "weak"), "correction"),
        ("kiln", "A kiln", True, KILN, "held"),
        ("kiln", "A kiln", False, f"{KILN[:90]} {COAST}", "held"),
        ("kiln", "Klin", True, "Another summary.", "held"),
        ("kiln", "Klin II", False, "Another summary.", "held"),
        ("kiln", "A kiln", True, f"{KILN} {COAST} {COAST[::-1]}", "held"),
        ("kiln", "A kiln", False, "", "held"),
        ("coast", "A coastline", False, COAST, "new"),
        ("coast", "A coastline", True, COAST, "new"),
        ("klin", "A kiln", True, KILN, "correction"),
        ("klin", "A coastline", False, COAST, "correction"),
        ("klin", "A coastline", True, COAST, "held"),
    ],
)
def test_a_feeds_entry_that_changes(blog, relay, time, guid, title, date_moves, text, expected):
    blog.add()
    read_feed(blog)
    first_date = time()
    read_feed(blog, ("klin", "Klin", first_date, KILN))
    blog.tick()
    time.advance(hours=1)
    entry = (guid, title, time() if date_moves else first_date, text)
    assert ("1 held" in read_feed(blog, entry)) == (expected == "held")
    assert "1 already known" in read_feed(blog, entry)
    assert outcome(blog, relay) == expected


def test_unsent_mail_carries_a_feeds_corrected_link(blog, relay, time):
    blog.add_many(2)
    read_feed(blog)
    read_feed(blog, ("klin", "Klin", time(), KILN))
    blog.tick(max_emails=1)
    read_feed(blog, ("kiln", "A kiln", time(), KILN))
    blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Klin", "A kiln"]
    assert "https://blog.example/kiln" in relay.mail[1].text


def test_a_feed_that_gives_every_entry_the_same_text(blog, relay, time):
    blog.add()
    titles = ["Bricks", "Chimneys", "Glazes", "Tides", "Reefs"]
    entries = [(title, title, time() + timedelta(hours=n), KILN) for n, title in enumerate(titles)]
    time.advance(hours=5)
    for newest in (3, 4, 5):
        read_feed(blog, *entries[newest - 3 : newest])
        blog.tick()
    assert [mail.subject for mail in relay.mail] == ["Tides", "Reefs"]


def test_a_feed_whose_title_comes_back_every_few_weeks(blog, relay, time):
    blog.add()
    read_feed(blog)
    for guid, text in (("january", KILN), ("february", COAST)):
        read_feed(blog, (guid, "Monthly notes", time(), text))
        blog.tick()
        time.advance(days=30)
    assert len(relay.mail) == 2


@pytest.mark.parametrize(
    ("changes", "days_later", "expected"),
    [
        ({}, 0, "held"),
        (TYPO_FIXED | NEW_URL | {"title": "A Kiln of Spare Bricks!"}, 6, "held"),
        ({}, 8, "new"),
        (NEW_TEXT, 0, "new"),
        (NEW_TITLE, 0, "new"),
    ],
)
def test_a_post_that_comes_again_under_another_id(blog, relay, time, changes, days_later, expected):
    blog.add()
    blog.publish(4, **FIRST)
    blog.run(time, every=2 * 24 * 60, days=days_later)
    blog.withdraw(4)
    blog.publish(5, **FIRST | changes)
    assert outcome(blog, relay) == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_repeat_of_a_post_that_nobody_got_is_mailed(blog, relay, order):
    blog.add()
    blog.publish(4, **FIRST)
    for change in [lambda: blog.withdraw(4), lambda: blog.publish(5, **FIRST)][::order]:
        change()
    blog.tick()
    assert len(relay.mail) == 1


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_two_saves_that_cannot_see_each_other_mail_once_unless_an_admin_says_so(blog, relay):
    blog.add()
    with blog.transaction():
        on_published.send(blog.app, post=blog.post(4, **FIRST))
        blog.publish(5, **FIRST)
    assert outcome(blog, relay) == "held"
    blog.call("release", 5)
    assert outcome(blog, relay) == "new"
