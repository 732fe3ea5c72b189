"""Resend. Its idempotency key covers a whole batch, so it gets batches by default."""

from typing import Any

import httpx

from ...values import Message
from ..attempt import Batch, Failure, Verdict
from .addressing import addressing_of, other_headers, spelled
from .base import PROGRAMS, Provider, Rule, in_base64, reference, without_empty

# To Resend's own test address. It never changes, so that asking twice gets one answer.
_PROBE = {
    "to": ["delivered@resend.dev"],
    "subject": "flask-subscribe asks whether a batch went",
    "text": "A request went unanswered. This test email has that request's idempotency key.",
}


class Resend(Provider):
    title = "Resend"
    check_path = "/domains"
    has_keys = True
    default_batch_size = 100
    refused_extensions = PROGRAMS
    rules = (
        Rule((409,), "invalid_idempotent_request", Failure.KEY_WAS_USED),
        Rule((409,), "concurrent_idempotent_requests", Failure.PROVIDER_DOWN),
        Rule((429,), "(daily|monthly)_quota_exceeded", Failure.QUOTA_USED_UP),
        Rule((400, 401, 403), "api[ _]key", Failure.KEY_REFUSED),
        Rule((403,), "domain|testing emails", Failure.SENDER_REFUSED),
        Rule((400, 422), "invalid_from_address|invalid `from`", Failure.SENDER_REFUSED),
        Rule((400, 422), "invalid `(to|cc|bcc)`|the `(to|cc|bcc)` field", "fail"),
        Rule((400, 422), "invalid_attachment", "fail"),
    )

    def log_in(self, request: httpx.Request) -> None:
        request.headers["Authorization"] = f"Bearer {self.api.key}"

    def request(self, batch: Batch) -> httpx.Request:
        assert batch.key
        emails = [_email(message) for message in batch.messages]
        if len(emails) == 1:
            return self.post("/emails", json=emails[0], headers={"Idempotency-Key": batch.key})
        return self._post_batch(emails, batch.key)

    def probe(self, key: str, batch: Batch) -> httpx.Request:
        from_ = addressing_of(batch.messages[0]).from_
        return self._post_batch([{"from": from_.address, **_PROBE}], key)

    def _post_batch(self, emails: list[dict[str, Any]], key: str) -> httpx.Request:
        # By default, one invalid address would fail all the emails.
        headers = {"Idempotency-Key": key, "X-Batch-Validation": "permissive"}
        return self.post("/emails/batch", json=emails, headers=headers)

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        if len(batch.attempts) == 1:
            return super().accepted(response, batch)
        answer = response.json()
        verdicts = [self.took(taken["id"]) for taken in answer["data"]]
        for error in sorted(answer.get("errors") or (), key=lambda error: error["index"]):
            verdicts.insert(error["index"], self.refusal(422, error["message"]))
        return verdicts

    def passes_check(self, response: httpx.Response) -> bool:
        return response.is_success or "restricted_api_key" in response.text  # it can only send


def _email(message: Message) -> dict[str, Any]:
    addressing = addressing_of(message)
    return {
        "from": spelled([addressing.from_])[0],
        "subject": message.subject,
        **without_empty(
            to=spelled(addressing.to),
            cc=spelled(addressing.cc),
            bcc=spelled(addressing.bcc),
            reply_to=spelled(addressing.reply_to),
            text=message.text,
            html=message.html,
            headers=other_headers(message),
            attachments=[
                without_empty(
                    filename=attachment.filename,
                    content=in_base64(attachment),
                    content_type=attachment.content_type,
                    content_id=attachment.cid,
                )
                for attachment in message.attachments
            ],
            tags=[{"name": "subscribe", "value": reference(message)}],
        ),
    }
