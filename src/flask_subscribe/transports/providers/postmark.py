"""Postmark. It has no idempotency key, so it gets batches only if its URL asks for them."""

import json
from typing import Any

import httpx

from ...values import Message
from ..attempt import Batch, Failure, Verdict
from .addressing import addressing_of, other_headers, spelled
from .base import Provider, Rule, in_base64, reference, without_empty


def _code(*codes: int) -> str:
    return rf'"ErrorCode": ?({"|".join(map(str, codes))})\b'


class Postmark(Provider):
    title = "Postmark"
    check_path = "/server"
    refused_extensions = frozenset(
        "bat bin chm com cpl crt exe hlp hta inf ins isp jse lnk mdb msc msi msp mst pcd pif reg"
        " scr sct shs vba vbe vbs wsf wsh wsl".split()
    )
    most_attached_bytes = 7_000_000  # its 10 MB are counted in base64
    rules = (
        Rule((401,), "", Failure.KEY_REFUSED),
        Rule((422,), _code(10), Failure.KEY_REFUSED),
        Rule((422,), _code(400, 401), Failure.SENDER_REFUSED),
        Rule((422,), _code(405), Failure.QUOTA_USED_UP),
        Rule((422,), _code(412, 413), Failure.ACCOUNT_STOPPED),
        Rule((422,), _code(1235, 1236), Failure.NO_STREAM),
        Rule((422,), _code(406), "suppress"),
        Rule((422,), _code(411), "fail"),  # a forbidden attachment
        Rule((413,), "", "fail"),
        # Code 300 is any invalid request. Only the words say whose address it is about.
        Rule((422,), r"(invalid|error parsing) '(to|cc|bcc)'", "fail"),
        Rule((422,), r"(invalid|error parsing) 'from'", Failure.SENDER_REFUSED),
    )

    def log_in(self, request: httpx.Request) -> None:
        request.headers["X-Postmark-Server-Token"] = self.api.key

    def request(self, batch: Batch) -> httpx.Request:
        emails = [self._email(message) for message in batch.messages]
        if len(emails) == 1:
            return self.post("/email", json=emails[0])
        return self.post("/email/batch", json=emails)

    def _email(self, message: Message) -> dict[str, Any]:
        addressing = addressing_of(message)
        headers = {**other_headers(message), "X-PM-KeepID": "true"}
        usual_stream = "broadcast" if headers.get("Precedence") == "bulk" else "outbound"
        return without_empty(
            From=spelled([addressing.from_])[0],
            To=", ".join(spelled(addressing.to)),
            Cc=", ".join(spelled(addressing.cc)),
            Bcc=", ".join(spelled(addressing.bcc)),
            ReplyTo=", ".join(spelled(addressing.reply_to)),
            Subject=message.subject,
            TextBody=message.text,
            HtmlBody=message.html,
            Headers=[{"Name": name, "Value": value} for name, value in headers.items()],
            Attachments=[
                without_empty(
                    Name=attachment.filename,
                    Content=in_base64(attachment),
                    ContentType=attachment.content_type,
                    ContentID=attachment.cid and f"cid:{attachment.cid}",
                )
                for attachment in message.attachments
            ],
            Metadata={"subscribe": reference(message)},
            MessageStream=self.api.stream or usual_stream,
            TrackLinks="None",
            TrackOpens=False,
        )

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        results = response.json() if len(batch.attempts) > 1 else [response.json()]
        return [
            self.refusal(422, json.dumps(result))
            if result.get("ErrorCode")
            else self.took(result["MessageID"])
            for result in results
        ]
