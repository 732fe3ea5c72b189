"""Calling a webhook as its provider does."""

import base64
import hmac
import json
import secrets

from flask_subscribe import clock

SECRET = "whsec_" + base64.b64encode(b"a secret for the tests").decode()


def signed(provider, event, secret=SECRET, age=0):
    """The options of a request as the provider makes it."""
    timestamp, token = str(int(clock.now().timestamp()) - age), secrets.token_hex()
    if provider == "mailgun":
        signature = hmac.digest(secret.encode(), (timestamp + token).encode(), "sha256").hex()
        return {
            "json": {
                **event,
                "signature": {"timestamp": timestamp, "token": token, "signature": signature},
            }
        }
    body = json.dumps(event)
    if provider != "resend":
        return {"data": body, "auth": ("anybody", secret)}
    digest = hmac.digest(
        base64.b64decode(secret[6:]), f"{token}.{timestamp}.{body}".encode(), "sha256"
    )
    signature = f"v1,b2xk v1,{base64.b64encode(digest).decode()}"
    return {
        "data": body,
        "headers": {"svix-id": token, "svix-timestamp": timestamp, "svix-signature": signature},
    }


def call(blog, provider, options):
    return blog.client.post(f"/subscribe/hooks/{provider}", **options)
