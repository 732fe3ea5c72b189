"""An admin sees and changes a reader's name and address."""

import pytest

from flask_subscribe.subscribers import lifecycle

READER, NEW = "reader@example.com", "new@example.org"
PAGE = "/subscribers/1"


@pytest.mark.every_database
def test_a_name_is_saved_shown_and_found(blog, owner):
    blog.add()
    blog.add("other@example.com")
    assert (
        'value="Élodie &lt;Sample&gt;"'
        in owner.post(PAGE, action="edit", name="Élodie <Sample>").text
    )
    for text in ("élodie", "SAMPLE", "Reader@"):
        found = owner.get(f"/subscribers?text={text}").text
        assert ("Élodie &lt;Sample&gt;" in found, "other@" in found) == (True, False)
    assert "Nobody matches" in owner.get("/subscribers?text=%25").text
    assert "at most 100" in owner.post(PAGE, action="edit", name="n" * 101).text


def test_an_older_page_does_not_revert_a_name(blog, owner):
    blog.add()
    owner.post(PAGE, action="edit", name="Newer")
    shown = {"action": "edit", "shown_cadence": "each", "shown_name": ""}
    owner.post(PAGE, cadence="daily", name="", **shown)
    assert "the name became Newer" in owner.post(PAGE, name="Other", **shown).text
    assert (blog.get(READER).name, blog.get(READER).cadence) == ("Newer", "daily")


def test_adding_with_a_name(blog, owner):
    owner.post("/subscribers/new", email=NEW, name="Sample One", consent="on")
    blog.cli("add", READER, "--confirmed", "--name", "Sample Two")
    assert blog.get(NEW).name == "Sample One"
    assert "Name:          Sample Two" in blog.cli("show", READER).output


def test_an_admin_sees_a_removed_topics_key(blog, owner):
    blog.add(topics=["category:2"])
    assert "> category:2</label>" in owner.get(PAGE).text


@pytest.mark.parametrize(("taken", "said"), [(False, "is changed from"), (True, "is merged into")])
def test_changing_an_address(blog, owner, taken, said):
    blog.add(cadence="weekly")
    if taken:
        blog.add(NEW)
    answer = owner.post(PAGE, action="move", new_email="New@Example.org", other_seen="confirmed")
    assert (answer.status_code, said in answer.text) == (200, True)
    assert (blog.get(READER), blog.get(NEW).cadence) == (None, "weekly")


@pytest.mark.parametrize(
    ("reason", "said"),
    [("unsubscribed", "opted out"), ("bounce", "bounced"), ("complaint", "as spam")],
)
def test_an_opt_out_of_the_new_address_wins(blog, owner, reason, said):
    blog.add()
    with blog.transaction():
        if reason == "unsubscribed":
            lifecycle.unsubscribe(NEW, by="host")
        else:
            lifecycle.suppress(NEW, reason, "")
    answer = owner.post(PAGE, action="move", new_email=NEW)
    assert (answer.status_code, said in answer.text) == (400, True)
    assert f'value="{NEW}"' in answer.text
    assert (blog.get(READER).status, blog.get(NEW)) == ("confirmed", None)
