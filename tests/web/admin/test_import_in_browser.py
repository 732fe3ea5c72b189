"""The import page's mapping step, in a browser."""

import pytest
from playwright.sync_api import expect
from support.admin import ROOT
from support.browser import overflows, press, press_twice, violations
from support.lists import held

LIST = (
    "Email,Statut,<b>Weg</b>,Pays,Notes\n"
    "in@example.com,abonné,,FR,a friend\nout@example.com,parti,,FR,\n"
    "here@example.com,abonné,x,BE,\nstop@example.com,abonné,,BE,<i>Stop</i> sending\n"
)


def upload(visit, blog, text, **options):
    blog.subscribe.admin_guard(lambda: True)
    page = visit(blog.app, f"{ROOT}/import", **options)
    file = {"name": "liste.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Files").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    return page


@pytest.mark.parametrize(("javascript", "width"), [(True, 360), (False, 1200)])
def test_answer_the_questions_see_the_warning_and_import(visit, blog, javascript, width):
    def check_page():
        if javascript:  # axe needs it
            assert (violations(page), overflows(page)) == ([], False)

    blog.add("here@example.com")
    viewport = {"width": width, "height": 800}
    page = upload(visit, blog, LIST, java_script_enabled=javascript, viewport=viewport)
    samples = page.get_by_text("It has “abonné” (3), “parti” (1).")
    assert samples.bounding_box()["y"] < page.get_by_label("Files").bounding_box()["y"]
    expect(page.get_by_role("button", name="Import")).to_have_count(0)
    check_page()

    page.get_by_label("Meaning of Statut").select_option("Statut=status")
    page.get_by_label("Meaning of <b>Weg</b>").select_option("<b>Weg</b>=left")
    press(page, "Ignore all unanswered columns")
    page.get_by_label("If it has “abonné”").select_option(label="They are subscribed")
    page.get_by_label("If it has “parti”").select_option(label="They left")
    check_page()
    press(page, "Continue")
    expect(page.get_by_role("alert")).to_contain_text("1 of the 1 subscribed here would be unsub")
    check_page()

    page.get_by_label("If it has “<i>Stop</i> sending”").select_option(label="They left")
    press(page, "Preview again")
    assert held(blog) == {"here": "confirmed"}
    (press_twice if javascript else press)(page, "Import")
    expect(page.get_by_text("Imported: 1 added as confirmed")).to_be_visible()
    gone = dict.fromkeys(("out", "here", "stop"), "unsubscribed")
    assert held(blog) == {"in": "confirmed", **gone}


def test_import_runs_only_what_was_previewed(visit, blog):
    blog.add("here@example.com")
    page = upload(visit, blog, "Email,Status\nhere@example.com,active\nnew@example.com,active")
    page.get_by_label("Their status").select_option("unsubscribed")
    press(page, "Import")
    expect(page.get_by_text("so nothing was imported")).to_be_visible()
    expect(page.get_by_text("1 of the 1 subscribed here would be unsubscribed")).to_be_visible()
    assert held(blog) == {"here": "confirmed"}


def test_a_file_with_only_a_header_has_nothing_to_import(visit, blog):
    page = upload(visit, blog, "Email,Status\n")
    expect(page.get_by_text("There is nothing to import.")).to_be_visible()
    expect(page.get_by_role("button", name="Import")).to_have_count(0)
