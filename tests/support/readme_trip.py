"""Runs the README's example through the main job, in the current folder.

It needs only the installed package, so it also checks a wheel: `python readme_trip.py README.md`.
"""

import re
import runpy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from types import SimpleNamespace

from flask import render_template_string

from flask_subscribe.testing import capture

example = re.search(r"```python\n(.*?)```", Path(sys.argv[1]).read_text("utf-8"), re.S)[1]
assert len(example.splitlines()) <= 15
Path("app.py").write_text(example)
subprocess.run([sys.executable, "-m", "flask", "subscribe", "upgrade"], check=True)

blog = runpy.run_path(str(Path("app.py").resolve()), run_name="app")
app = blog["app"]
app.debug, client = True, app.test_client()
with app.test_request_context():
    assets = re.findall(
        r'(?:link rel="stylesheet" href|src)="(.+?)"',
        render_template_string("{{ subscribe_form() }}"),
    )


def publish(number, date):
    article = SimpleNamespace(id=number, title=f"Post {number}", url=f"/posts/{number}", date=date)
    with app.app_context():
        blog["publish"](article)


with capture(app) as outbox:
    assert [client.get(asset).status_code for asset in assets] == [200, 200]
    client.post(
        "/subscribe", data={"email": "reader@example.com"}, headers={"Accept-Language": "es"}
    )
    client.post(outbox.tick()[0].link("/confirm/"))
    publish(0, datetime.now(UTC) - timedelta(days=3))  # an old post that is saved again
    for number in (1, 2):
        publish(number, datetime.now(UTC))
        for mail in outbox.tick():
            client.post(mail.link("/unsubscribe/"))

subjects = [mail.subject for mail in outbox.mail]
assert subjects == ["Confirma tu suscripción a app", "Post 1"], subjects
print("The README's example works.")
