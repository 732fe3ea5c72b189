"""A test's row in the queue. It has all of the email, since that may be of text never saved."""

import base64
import json
from dataclasses import replace
from typing import NamedTuple

from ... import addresses
from ...addresses import Mailbox
from ...config.senders import Sender
from ...values import Attachment, extension_of
from .. import mime
from ..render.rendering import Content


class Columns(NamedTuple):
    sender: str
    from_name: str | None
    reply_to: str | None
    subject: str
    text: str
    html: str | None
    variables: str | None  # JSON: the attached pictures

    def content(self) -> Content:
        pictures = tuple(
            Attachment(f"{cid.partition('@')[0]}.{subtype}", base64.b64decode(data), cid=cid)
            for cid, subtype, data in json.loads(self.variables or "[]")
        )
        return Content(self.subject, self.text, self.html, pictures)

    def as_tested(self, sender: Sender) -> Sender:
        """The sender, with the name and the reply-to that the test was asked for with."""
        if self.from_name is None:
            return sender
        reply_to = addresses.split_name(self.reply_to) if self.reply_to else None
        from_ = Mailbox(self.from_name, sender.from_.address)
        return replace(sender, from_=from_, reply_to=reply_to)


def columns(content: Content, sender: Sender) -> Columns:
    """`content` is a preview, so its pictures are inline, as Gmail would not show them."""
    pictures = [
        (picture.cid, extension_of(picture.filename), base64.b64encode(picture.data).decode())
        for picture in content.attachments
    ]
    return Columns(
        sender=sender.name,
        from_name=sender.from_.name,
        reply_to=sender.reply_to.as_text() if sender.reply_to else None,
        subject=content.subject,
        text=content.text,
        html=mime.with_pictures_attached(content.html or "", content.attachments),
        variables=json.dumps(pictures),
    )
