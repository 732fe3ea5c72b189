"""Running the host's `async def` functions from our synchronous code."""

import asyncio
import contextvars
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

_THREAD_NAME = "subscribe-async"
# One loop for as long as the process lives, since an async HTTP client that a hook keeps between
# calls works only on the loop that opened its connections. A fork needs a loop of its own.
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def wait_for(awaitable: Awaitable[Any]) -> Any:
    """It runs in another thread, with our context, so it sees `request` and `current_app`."""

    async def wait() -> Any:
        return await awaitable

    if threading.current_thread().name != _THREAD_NAME:
        return asyncio.run_coroutine_threadsafe(wait(), _loop()).result()
    # One async hook has led to another, and the loop cannot run the second while it waits here.
    with ThreadPoolExecutor(1, initializer=_name_this_thread) as pool:
        return pool.submit(contextvars.copy_context().run, asyncio.run, wait()).result()


def _name_this_thread() -> None:
    threading.current_thread().name = _THREAD_NAME


def _loop() -> asyncio.AbstractEventLoop:
    pid = os.getpid()
    if pid not in _loops:
        loop = asyncio.new_event_loop()
        if _loops.setdefault(pid, loop) is loop:
            threading.Thread(target=loop.run_forever, name=_THREAD_NAME, daemon=True).start()
        else:
            loop.close()  # another thread was quicker
    return _loops[pid]
