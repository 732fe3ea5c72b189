"""The owner of a blog, at its admin area."""

import re
import secrets

from flask import session

ROOT = "/subscribe/admin"


class Owner:
    def __init__(self, blog):
        blog.subscribe.admin_guard(lambda: session.get("owner", False))
        self.client = blog.app.test_client()
        with self.client.session_transaction() as stored:
            stored["owner"] = True
        self.token = re.search('name="csrf_token" value="(.+?)"', self.get("/settings").text)[1]

    def get(self, path=""):
        return self.client.get(ROOT + path)

    def post(self, path, **fields):
        data = {"csrf_token": self.token, "once": secrets.token_hex(), **fields}
        return self.client.post(ROOT + path, data=data, follow_redirects=True)
