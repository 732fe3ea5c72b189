"""Reading an HTTP response within limits of size and time."""

import time

import httpx

# With compression off, the limit on size holds for what is kept in memory.
PLAIN = {"accept-encoding": "identity"}


class Unfetchable(Exception):
    pass


def content(response: httpx.Response, limit: int, deadline: float) -> bytes:
    """Of a streamed response. `deadline` is on the monotonic clock."""
    if response.status_code != 200:
        raise Unfetchable(f"the source answered {response.status_code}")
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        if len(data) > limit:
            raise Unfetchable(f"it is larger than {limit:,} bytes")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("too slow")
    return bytes(data)
