"""Stand-ins for six providers' APIs, on loopback. Each holds the rules that its provider documents."""

import base64
import email.policy
import json
import re
import threading
import uuid
from dataclasses import dataclass, field
from email.utils import getaddresses
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from flask_subscribe.testing import Mail

KEY = "sample/Key+0123456789"
HANG_UP = object()  # in place of an answer


@dataclass
class Email:
    """What a provider would deliver."""

    recipients: list
    subject: str
    text: str
    html: str
    headers: dict
    metadata: str
    attachments: list = field(default_factory=list)  # their bytes
    to: list = field(default_factory=list)  # whom the recipients can see

    def link(self, part):
        return next(url for url in re.findall(r"https?://\S+", self.text) if part in url)


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    connection: tuple

    @property
    def json(self):
        return json.loads(self.body)


class Refused(Exception):
    """Its arguments are the answer: a status, a body, and perhaps headers."""


def require(condition, *answer):
    if not condition:
        raise Refused(*answer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        body = self.rfile.read(length)
        request = Request(self.command, self.path, self.headers, body, self.client_address)
        answer = self.server.answer(request) if len(body) == length else HANG_UP
        if answer is HANG_UP:
            self.close_connection = True
            return
        status, content, *headers = answer
        data = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **dict(*headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """`answers` are given in place of its own, one for each request.

    `after` is called once a request has been acted on. If it returns an answer, that is given.
    """

    daemon_threads = True
    login, tail = KEY, ""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.mail, self.requests, self.answers, self.after = [], [], [], None
        self._lock = threading.Lock()
        self.url = f"{self.name}://{self.login}@127.0.0.1:{self.server_address[1]}{self.tail}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that is killed leaves a broken socket."""

    @property
    def recipients(self):
        return sorted(address for mail in self.mail for address in mail.recipients)

    def answer(self, request):
        with self._lock:
            self.requests.append(request)
            if self.answers:
                return self.answers.pop(0)
            try:
                self.authenticate(request)
                answer = (200, {}) if request.method == "GET" else self.send(request)
            except Refused as refused:
                answer = refused.args
        return (self.after and self.after(request)) or answer

    def keep_mime(self, recipients, data, metadata):
        mail = Mail(tuple(recipients), data)
        headers = {name: str(value) for name, value in mail.message.items()}
        files = [p.get_content() for p in mail.message.walk() if p.get_filename()]
        seen = _addresses(*(headers.get(name, "") for name in ("To", "Cc")))
        parts = (mail.subject, mail.text, mail.html)
        self.mail.append(Email(recipients, *parts, headers, metadata, files, seen))


def _addresses(*headers):
    return [address for _, address in getaddresses(list(filter(None, headers)))]


def _emails(*lists):
    return [person["email"] for people in lists for person in people or ()]


def _files(attachments, name):
    return [base64.b64decode(attachment[name]) for attachment in attachments or ()]


class Ses(StandIn):
    name, login, tail = "ses", f"SAMPLEID:{KEY}", "?region=eu-west-1"

    def authenticate(self, request):
        url = f"http://{request.headers['Host']}{request.path}"
        given = request.headers["Authorization"]
        names = re.search(r"SignedHeaders=([^,]+)", given)[1].split(";")
        again = AWSRequest(
            request.method, url, {n: request.headers[n] for n in names}, request.body
        )
        again.context["timestamp"] = request.headers["X-Amz-Date"]
        signer = SigV4Auth(Credentials("SAMPLEID", KEY), "ses", "eu-west-1")
        text = signer.string_to_sign(again, signer.canonical_request(again))
        kind = {"X-Amzn-ErrorType": "InvalidSignatureException"}
        require(given.endswith(signer.signature(text, again)), 403, {"message": "No match."}, kind)

    def send(self, request):
        sent = request.json
        recipients, (tag,) = sent["Destination"]["ToAddresses"], sent["EmailTags"]
        require(request.path == "/v2/email/outbound-emails", 404, {})
        require(len(recipients) <= 50 and re.fullmatch(r"[\w-]+", tag["Value"]), 400, {})
        self.keep_mime(recipients, base64.b64decode(sent["Content"]["Raw"]["Data"]), tag["Value"])
        return 200, {"MessageId": "sample-id"}


class Mailgun(StandIn):
    name, tail = "mailgun", "/mg.blog.example"

    def authenticate(self, request):
        login = base64.b64encode(f"api:{KEY}".encode()).decode()
        require(request.headers["Authorization"] == f"Basic {login}", 401, "Forbidden")

    def send(self, request):
        require(request.path == "/v3/mg.blog.example/messages.mime", 404, {})
        boundary = request.headers["Content-Type"].partition("boundary=")[2].encode()
        fields = {}
        for part in request.body.split(b"--" + boundary)[1:-1]:
            head, _, value = part[2:-2].partition(b"\r\n\r\n")
            name = email.message_from_bytes(head).get_param("name", header="Content-Disposition")
            fields.setdefault(name, []).append(value)
        recipients = [address.decode() for address in fields["to"]]
        self.keep_mime(recipients, fields["message"][0], fields["v:subscribe"][0].decode())
        return 200, {"id": "<sample@mg.blog.example>", "message": "Queued. Thank you."}


class Postmark(StandIn):
    name = "postmark"

    def authenticate(self, request):
        answer = {"ErrorCode": 10, "Message": "Bad or missing API token."}
        require(request.headers["X-Postmark-Server-Token"] == KEY, 401, answer)

    def send(self, request):
        if request.path == "/email/batch":
            require(len(request.json) <= 500, 422, {"ErrorCode": 410})
            return 200, [self._take(sent) for sent in request.json]
        result = self._take(request.json)
        return (422 if result["ErrorCode"] else 200), result

    def _take(self, sent):
        seen = _addresses(sent["To"], sent.get("Cc"))
        recipients = seen + _addresses(sent.get("Bcc"))
        if all(address.startswith("inactive") for address in recipients):
            return {"ErrorCode": 406, "Message": "That recipient is marked as inactive."}
        if len(recipients) > 50:
            return {"ErrorCode": 300, "Message": "Too many recipients."}
        headers = {header["Name"]: header["Value"] for header in sent["Headers"]}
        parts = (sent.get("Subject"), sent.get("TextBody"), sent.get("HtmlBody"))
        files = _files(sent.get("Attachments"), "Content")
        self.mail.append(
            Email(recipients, *parts, headers, sent["Metadata"]["subscribe"], files, seen)
        )
        return {"ErrorCode": 0, "Message": "OK", "MessageID": "sample-id"}


class Sendgrid(StandIn):
    name = "sendgrid"

    def authenticate(self, request):
        answer = {"errors": [{"message": "The provided authorization grant is invalid"}]}
        require(request.headers["Authorization"] == f"Bearer {KEY}", 401, answer)

    def send(self, request):
        sent = request.json
        (people,) = sent["personalizations"]
        seen = _emails(people["to"], people.get("cc"))
        recipients = seen + _emails(people.get("bcc"))
        reserved = {"to", "from", "subject", "reply-to", "cc", "bcc", "content-type"}
        require(request.path == "/v3/mail/send" and sent["from"]["email"], 404, {})
        require(len(set(recipients)) == len(recipients), 400, {})
        require(not reserved & set(map(str.lower, sent["headers"])), 400, {})
        require(sent["content"][0]["type"] == "text/plain", 400, {})
        text, html = [*(part["value"] for part in sent["content"]), None][:2]
        files = _files(sent.get("attachments"), "content")
        details = (sent["headers"], people["custom_args"]["subscribe"], files, seen)
        self.mail.append(Email(recipients, sent["subject"], text, html, *details))
        return 202, "", {"X-Message-Id": "sample-id"}


class Resend(StandIn):
    name = "resend"

    def __init__(self):
        super().__init__()
        self.keys, self.probes = {}, 0

    def authenticate(self, request):
        answer = {"name": "invalid_api_key", "message": "API key is invalid"}
        require(request.headers["Authorization"] == f"Bearer {KEY}", 403, answer)

    def send(self, request):
        key = request.headers["Idempotency-Key"]
        require(0 < len(key) <= 256, 400, {"name": "invalid_idempotency_key"})
        if key not in self.keys:
            self.keys[key] = request.body, self._send(request)
        body, answer = self.keys[key]
        require(body == request.body, 409, {"name": "invalid_idempotent_request"})
        return answer

    def _send(self, request):
        if request.path == "/emails":
            require(self._take(request.json), 422, {"message": "Invalid `to` field."})
            return 200, {"id": "sample-id"}
        emails = request.json
        require(len(emails) <= 100 and not any("attachments" in sent for sent in emails), 422, {})
        require(request.headers["X-Batch-Validation"] == "permissive", 422, {})
        refused = [index for index, sent in enumerate(emails) if not self._take(sent)]
        errors = [{"index": index, "message": "Invalid `to` field."} for index in refused]
        return 200, {"data": [{"id": "sample-id"}] * (len(emails) - len(errors)), "errors": errors}

    def _take(self, sent):
        seen = _addresses(*sent["to"], *sent.get("cc", ()))
        recipients = seen + _addresses(*sent.get("bcc", ()))
        if recipients == ["delivered@resend.dev"]:
            self.probes += 1
            return True
        (tag,) = sent["tags"]
        require(re.fullmatch(r"[\w-]+", tag["value"]) and len(sent["to"]) <= 50, 422, {})
        if recipients[0].startswith("invalid"):
            return False
        parts = (sent["subject"], sent.get("text"), sent.get("html"))
        files = _files(sent.get("attachments"), "content")
        self.mail.append(Email(recipients, *parts, sent["headers"], tag["value"], files, seen))
        return True


class Brevo(StandIn):
    name = "brevo"

    def __init__(self):
        super().__init__()
        self.keys = set()

    def authenticate(self, request):
        answer = {"code": "unauthorized", "message": "Key not found"}
        require(request.headers["api-key"] == KEY, 401, answer)

    def send(self, request):
        sent = request.json
        headers = sent["headers"]
        key = uuid.UUID(headers["idempotencyKey"])
        require(request.path == "/v3/smtp/email" and sent["sender"]["email"], 404, {})
        require(sent.get("htmlContent"), 400, {"code": "missing_parameter"})
        require(key not in self.keys, 400, {"code": "duplicate_parameter"})
        self.keys.add(key)
        seen = _emails(sent["to"], sent.get("cc"))
        parts = (sent["subject"], sent.get("textContent"), sent["htmlContent"])
        details = (headers, headers["X-Mailin-custom"], _files(sent.get("attachment"), "content"))
        self.mail.append(Email(seen + _emails(sent.get("bcc")), *parts, *details, seen))
        return 201, {"messageId": "<sample@relay.example>"}


STAND_INS = {each.name: each for each in (Ses, Postmark, Mailgun, Sendgrid, Resend, Brevo)}
