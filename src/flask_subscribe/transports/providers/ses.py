"""Amazon SES, which takes MIME. botocore finds the credentials, and signs."""

import base64
from functools import cache
from typing import Any

import botocore.session
import httpx
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError

from ..attempt import Batch, Failure, Verdict
from ..base import ConnectionLost
from .addressing import addressing_of
from .base import PROGRAMS, Provider, Rule, reference, without_empty

_UNTRACKED = {"Tracking": {"OpenTrackingEnabled": "DISABLED", "ClickTrackingEnabled": "DISABLED"}}


@cache
def _aws() -> Any:
    """It keeps the credentials that it has found, and renews those that run out."""
    return botocore.session.get_session()


class Ses(Provider):
    title = "Amazon SES"
    check_path = "/v2/email/account"
    wants_mime = True
    refused_extensions = PROGRAMS
    rules = (
        Rule((400, 429), "daily (message|sending) quota|LimitExceeded", Failure.QUOTA_USED_UP),
        Rule((400,), "Throttl|sending rate", Failure.RATE_LIMITED),
        Rule((400,), "SendingPaused|AccountSuspended", Failure.ACCOUNT_STOPPED),
        Rule((400,), "MailFromDomainNotVerified|not verified", Failure.SENDER_REFUSED),
        Rule((401, 403), "", Failure.KEY_REFUSED),
        Rule((400,), "illegal filename|contains a virus", "fail"),
        Rule((413,), "", "fail"),
    )
    _token = ""  # of the temporary credentials that signed last

    def log_in(self, request: httpx.Request) -> None:
        credentials = self._credentials()
        self._token = credentials.token or ""
        signed = AWSRequest(request.method, str(request.url), data=request.content)
        SigV4Auth(credentials, "ses", self.api.region).add_auth(signed)
        request.headers.update(dict(signed.headers))

    def _credentials(self) -> Any:
        if self.api.key:
            return Credentials(self.api.key, self.api.secret)
        try:
            if found := _aws().get_credentials():
                return found.get_frozen_credentials()
            detail = "none were found"
        except (BotoCoreError, ClientError) as error:
            detail = type(error).__name__
        raise ConnectionLost(Failure.NO_CREDENTIALS.at("auth", detail))

    def secrets(self) -> list[str]:
        return [*super().secrets(), self._token]

    def request(self, batch: Batch) -> httpx.Request:
        (message,) = batch.messages
        headers = {name.lower(): value for name, value in message.headers.items()}
        has_own_bounce_address = message.sender != addressing_of(message).from_.address
        email = without_empty(
            FromEmailAddress=headers["from"],
            Destination={"ToAddresses": list(message.recipients)},
            Content={"Raw": {"Data": base64.b64encode(message.data).decode()}},
            FeedbackForwardingEmailAddress=message.sender if has_own_bounce_address else None,
            EmailTags=[{"Name": "subscribe", "Value": reference(message)}],
            ConfigurationSetName=headers.get("x-ses-configuration-set"),
            ConfigurationOverrides=_UNTRACKED,
        )
        return self.post("/v2/email/outbound-emails", json=email)

    def accepted(self, response: httpx.Response, batch: Batch) -> list[Verdict]:
        return [self.took(response.json()["MessageId"])]

    def words_of(self, response: httpx.Response) -> str:
        kind = response.headers.get("X-Amzn-ErrorType", "").partition(":")[0]
        return f"{kind} {response.text}"

    def passes_check(self, response: httpx.Response) -> bool:
        may_only_send = "ses:GetAccount" in response.text
        return response.is_success or may_only_send
