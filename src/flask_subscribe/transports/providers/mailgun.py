"""Mailgun, which takes MIME."""

import base64

import httpx

from ...config.provider_url import ProviderApi
from ..attempt import Batch, Failure
from .base import Provider, Rule, reference


class Mailgun(Provider):
    title = "Mailgun"
    wants_mime = True
    rules = (
        Rule((400, 403, 429), "(daily|monthly).{0,30}limit|quota", Failure.QUOTA_USED_UP),
        Rule((400, 403), "sandbox|unverified|authorized recipients", Failure.SENDER_REFUSED),
        Rule((400, 403), "disabled|not allowed to send|activate", Failure.ACCOUNT_STOPPED),
        Rule((401, 403), "", Failure.KEY_REFUSED),
        Rule((404,), "domain not found", Failure.SENDER_REFUSED),
        Rule((400,), r"\bto'? parameter is not a valid address", "fail"),
        Rule((413,), "", "fail"),
    )

    def __init__(self, api: ProviderApi) -> None:
        super().__init__(api)
        self.check_path = f"/v3/domains/{api.domain}"
        self._login = base64.b64encode(f"api:{api.key}".encode()).decode()

    def log_in(self, request: httpx.Request) -> None:
        request.headers["Authorization"] = f"Basic {self._login}"

    def secrets(self) -> list[str]:
        return [self.api.key, self._login]

    def request(self, batch: Batch) -> httpx.Request:
        (message,) = batch.messages
        fields = {
            "to": list(message.recipients),
            "v:subscribe": reference(message),
            "o:tracking": "no",
            "o:tracking-clicks": "no",
            "o:tracking-opens": "no",
        }
        # The same boundary in each attempt. No MIME of ours has a line that begins with it.
        form = {"Content-Type": f"multipart/form-data; boundary=form{reference(message)}"}
        files = {"message": ("message.mime", message.data, "message/rfc822")}
        path = f"/v3/{self.api.domain}/messages.mime"
        request = self.post(path, data=fields, files=files, headers=form)
        request.read()  # so that it goes in one write, and not in one for each field
        return request
