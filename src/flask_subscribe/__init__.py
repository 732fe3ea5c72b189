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
from .values import Mailing, Message, Post, Preview, Refusal, Send, Subscriber, Topic

__all__ = [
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
