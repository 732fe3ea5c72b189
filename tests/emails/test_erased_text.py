"""Nothing of an erased reader stays in the process that mailed them."""

import gc
import secrets
import subprocess
import sys
from pathlib import Path

from support.blog import SETTINGS, TESTS, Blog

RECEIPT = """{% extends "subscribe/email/layout.mjml" %}{% block content %}
<mj-text>Thanks, {{ name }}<pre>{{ name }}</pre></mj-text>
<mj-button href="{{ url_for('home', q=name) }}">Your order</mj-button>{% endblock %}"""
POST = """{% extends "subscribe/email/post.mjml" %}{% block above_body %}
<a href="https://blog.example/?for={{ reader_name|urlencode }}">Hi</a>{% endblock %}"""


def mail_and_erase(blog, marker):
    address = f"{marker}@{marker}.example.com"
    blog.add(address, name=marker)
    blog.publish()
    bodies = [
        {"template": "receipt.mjml", "variables": {"name": marker}},
        {"html": f"<p>{marker}</p>", "headers": {"X-Name": f"é{marker}"}},
        {"text": marker},
    ]
    for body in bodies:
        blog.call("send_email", f'"{marker}" <{address}>', subject=marker, **body)
    blog.tick()
    blog.call("erase", address)


def holders_of(number):
    """Live objects that refer to a text with the marker. Some containers are not tracked."""
    gc.collect()
    waiting = gc.get_objects()
    marker, seen, found = f"{number:x}", set(), []
    while waiting:
        holder = waiting.pop()
        for each in gc.get_referents(holder) + (list(holder) if type(holder) is dict else []):
            if isinstance(each, str | bytes):
                if (
                    each is not marker
                    and (marker if isinstance(each, str) else marker.encode()) in each
                ):
                    found.append(f"{type(holder).__name__}: {each!r:.100}")
            elif not gc.is_tracked(each) and id(each) not in seen:
                seen.add(id(each))
                waiting.append(each)
    return found


def test_no_cache_keeps_a_recipients_values(tmp_path):
    """In a process of its own, since a cache may keep only the first values that it meets."""
    done = subprocess.run(
        [sys.executable, __file__, tmp_path],
        env={"PYTHONPATH": ":".join([str(TESTS), *sys.path])},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines() == ["Sent 4"], done.stderr


if __name__ == "__main__":
    folder, number, sent = Path(sys.argv[1]), secrets.randbits(64), []
    database = {"SQLALCHEMY_DATABASE_URI": f"sqlite:///{folder}/blog.sqlite"}
    blog = Blog({**SETTINGS, **database, "SUBSCRIBE_UTM": True}, folder)
    blog.subscribe.transport()(lambda message: sent.append(message.id))
    blog.template("receipt.mjml", RECEIPT)
    blog.template("subscribe/email/post.mjml", POST)
    mail_and_erase(blog, f"{number:x}")
    print(f"Sent {len(sent)}", *holders_of(number), sep="\n")
