"""What happens most often takes few statements."""

from datetime import timedelta

import pytest
import sqlalchemy as sa


def statements_of(blog, action):
    seen = []
    with blog.app.app_context():
        sa.event.listen(
            blog.db.engine, "after_cursor_execute", lambda *event: seen.append(event[2])
        )
    action()
    return [statement for statement in seen if "subscribe_" in statement]


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_a_sign_up_and_an_idle_tick(blog, relay, time):
    tomorrow = time() + timedelta(days=1)

    def sign_up(address):
        assert blog.app.test_client().post("/subscribe", data={"email": address}).status_code < 400

    sign_up("first@example.com")
    assert len(statements_of(blog, lambda: sign_up("second@example.com"))) <= 13
    blog.call("send_email", "a@example.com", subject="Later", text="A", send_at=tomorrow)
    blog.tick()
    assert len(relay.mail) == 2
    idle = statements_of(blog, blog.tick)
    assert len(idle) <= 8 and all(statement.startswith("SELECT") for statement in idle)
