"""Idempotency keys. One is stored on a batch's sends before its request, and tells what that was."""

import hashlib
import secrets
from datetime import timedelta
from typing import NamedTuple, Self

from ... import clock
from ..attempt import Batch

LIFETIME = timedelta(hours=23)  # Resend keeps a key for 24


class RequestKey(NamedTuple):
    provider: str
    made_at: int
    size: int
    members: str  # a hash of the messages' ids and recipients
    nonce: str  # since a provider may remember a request that it refused

    @classmethod
    def new(cls, provider: str, batch: Batch) -> Self:
        now = int(clock.now().timestamp())
        return cls(provider, now, len(batch.attempts), _members(batch), secrets.token_hex(6))

    @classmethod
    def read(cls, stored: str) -> Self:
        provider, made_at, size, members, nonce = stored.split("-")
        return cls(provider, int(made_at), int(size), members, nonce)

    def __str__(self) -> str:
        return "-".join(map(str, self))

    def is_for(self, batch: Batch) -> bool:
        return self.members == _members(batch)

    def is_known_to(self, provider: str) -> bool:
        age = clock.now().timestamp() - self.made_at
        return provider == self.provider and age <= LIFETIME.total_seconds()


def _members(batch: Batch) -> str:
    members = [(message.id, sorted(message.recipients)) for message in batch.messages]
    return hashlib.sha256(repr(members).encode()).hexdigest()[:20]
