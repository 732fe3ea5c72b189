"""Email subscriptions for Flask blogs."""

from .errors import ConfigError, InvalidAddress, InvalidInput, SchemaError, SubscribeError
from .extension import Subscribe
from .signals import (
    on_confirmed,
    on_held,
    on_paused,
    on_published,
    on_sent,
    on_suppressed,
    on_unpublished,
    on_unsubscribed,
)
from .values import (
    Attachment,
    Mailing,
    Message,
    Post,
    Preview,
    Refusal,
    Send,
    Subscriber,
    Tick,
    Topic,
)

__all__ = [
    "Attachment",
    "ConfigError",
    "InvalidAddress",
    "InvalidInput",
    "Mailing",
    "Message",
    "Post",
    "Preview",
    "Refusal",
    "SchemaError",
    "Send",
    "Subscribe",
    "SubscribeError",
    "Subscriber",
    "Tick",
    "Topic",
    "on_confirmed",
    "on_held",
    "on_paused",
    "on_published",
    "on_sent",
    "on_suppressed",
    "on_unpublished",
    "on_unsubscribed",
]
