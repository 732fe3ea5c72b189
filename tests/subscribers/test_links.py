"""Links that were mailed must keep working, so a token's bytes never change."""

import pytest
from support.links import link

from flask_subscribe.subscribers import links

SECRET = "0123456789abcdef" * 2


@pytest.mark.parametrize(
    ("purpose", "subscriber_id", "subject_id", "token"),
    [
        ("unsubscribe", 1, None, "1.kyGZd7CeRPYGB_KpUprjBhmXWF4A3wlWuWb9zzml1do"),
        ("unsubscribe", 300, 26, "12c.0.1a.tT8R44YCfFrut8FwFcSAP_biANb_3IsNTy0zT3SH-W4"),
        ("confirm", 300, 7, "12c.69a57bc0.7.grfgU_Y9NftiiRSTnZTA8SnpBBEswwI2XsCHWZv5Vd4"),
        ("manage", 300, None, "12c.69a57bc0.6_kuDsuFXHQsQBYvizWeafqYpMa_3F21cetF-kRrhv0"),
        (
            "preferences",
            2**31 - 1,
            26,
            "7fffffff.69a57bc0.1a.ofB-A6e60zoD8QcrxVdhSImKrYP8noBnC--wmE5i3lU",
        ),
    ],
)
def test_tokens_stay_the_same(time, purpose, subscriber_id, subject_id, token):
    time.set("2026-03-02 12:00")
    assert links.sign(purpose, subscriber_id, SECRET, subject_id) == token


def test_a_token_has_one_spelling(blog):
    blog.add()
    token = link(blog, "unsubscribe").rpartition("/")[2]
    # The last character has two spare bits, so the next one decodes to the same signature.
    respelled = token[:-1] + chr(ord(token[-1]) + 1)
    with blog.transaction():
        assert links.read(token, "unsubscribe")
        assert links.read(respelled, "unsubscribe") is None
