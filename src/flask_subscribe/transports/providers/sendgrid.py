"""SendGrid."""

import httpx

from ...values import Attachment
from ..attempt import Batch, Failure, Verdict
from .addressing import addressing_of, as_objects, other_headers
from .base import Provider, Rule, in_base64, reference, without_empty

_OFF = {"enable": False}
_UNTOUCHED = {
    "tracking_settings": {
        "click_tracking": {"enable": False, "enable_text": False},
        "open_tracking": _OFF,
        "subscription_tracking": _OFF,
        "ganalytics": _OFF,
    },
    "mail_settings": {"footer": _OFF},
}


class Sendgrid(Provider):
    title = "SendGrid"
    check_path = "/v3/scopes"
    rules = (
        Rule((401, 403), "credits|messaging limits", Failure.QUOTA_USED_UP),
        Rule((403,), "sender identity|from address", Failure.SENDER_REFUSED),
        Rule((401, 403), "", Failure.KEY_REFUSED),
        Rule((400,), r'"field": ?"personalizations\.\d+\.(to|cc|bcc)\.\d+\.email"', "fail"),
        Rule((400,), r'"field": ?"attachments\b', "fail"),
        Rule((400,), r'"field": ?"from\b', Failure.SENDER_REFUSED),
        Rule((413,), "", "fail"),
    )

    def log_in(self, request: httpx.Request) -> None:
        request.headers["Authorization"] = f"Bearer {self.api.key}"

    def objection_to(self, file: Attachment) -> str | None:
        if ";" in str(file.content_type):
            return "takes no parameter in a content_type"
        return super().objection_to(file)

    def request(self, batch: Batch) -> httpx.Request:
        (message,) = batch.messages
        addressing = addressing_of(message)
        recipients = without_empty(
            to=as_objects(addressing.to),
            cc=as_objects(addressing.cc),
            bcc=as_objects(addressing.bcc),
            custom_args={"subscribe": reference(message)},
        )
        bodies = {"text/plain": message.text or " ", "text/html": message.html}
        email = without_empty(
            personalizations=[recipients],
            reply_to_list=as_objects(addressing.reply_to),
            subject=message.subject or " ",  # it refuses an empty one
            content=[{"type": kind, "value": body} for kind, body in bodies.items() if body],
            headers=other_headers(message),
            attachments=[
                without_empty(
                    filename=attachment.filename,
                    content=in_base64(attachment),
                    type=attachment.content_type,
                    disposition="inline" if attachment.cid else "attachment",
                    content_id=attachment.cid,
                )
                for attachment in message.attachments
            ],
        )
        email["from"] = as_objects([addressing.from_])[0]
        return self.post("/v3/mail/send", json=email | _UNTOUCHED)

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        if response.status_code != 202:
            raise ValueError("Only a 202 says that it will be sent.")
        return [self.took(response.headers.get("X-Message-Id", "one email"))]
