"""Reading transactional emails ahead of their turn."""

import pytest

from flask_subscribe.delivery import prepare


@pytest.mark.every_database
def test_large_emails_are_read_alone_between_small_ones(blog, relay, monkeypatch):
    bodies = {f"r{n}@example.com": f"Line {n}\n" * (20_000 if n % 2 else 1) for n in range(5)}
    for address, body in bodies.items():
        blog.call("send_email", address, subject="Hi", text=body)
    rows_read, read = [], prepare._read

    def counted(*arguments):
        found = read(*arguments)
        rows_read.append(len(found))
        return found

    monkeypatch.setattr(prepare, "_read", counted)
    blog.tick()
    assert rows_read == [3, 1, 1]
    assert {mail.recipients[0]: mail.text for mail in relay.mail} == bodies
