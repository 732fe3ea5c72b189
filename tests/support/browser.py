"""Chromium, and a web server for it to visit."""

import threading
from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from .servers import program

expect.set_options(timeout=20_000)


@contextmanager
def chromium():
    path = program("chromium", "chromium")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[only_loopback])
        yield browser
        browser.close()


@contextmanager
def serving(app, port=0):
    server = make_server("127.0.0.1", port, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()  # a reload may fail while the next page is still arriving


def press_twice(page, name):
    """As a double click whose first request has arrived when the second leaves, or not yet."""
    button = page.get_by_role("button", name=name, exact=True)
    button.evaluate("""button => {
        const body = new URLSearchParams(new FormData(button.form, button));
        const url = button.getAttribute("formaction") ?? button.form.getAttribute("action") ?? "";
        fetch(url, { method: "POST", body, redirect: "manual", keepalive: true, headers: { Accept: "text/html" } });
    }""")
    button.click()
    page.wait_for_load_state()


def violations(page, only=None):
    """Of all of axe's rules, or of the one that is named."""
    options = {"resultTypes": ["violations"], "iframes": False}
    if only:
        options["runOnly"] = [only]
    found = Axe().run(page, options=options)
    return [(v["id"], [node["html"] for node in v["nodes"]]) for v in found.response["violations"]]


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
