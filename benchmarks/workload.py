"""The one post that every sender sends, and how a measuring process reports."""

import json
import os
import random
import sys
import time
from contextlib import contextmanager
from email import message_from_bytes, policy
from pathlib import Path

SENDER = "blog@blog.example"
LOOSE_BUDGET = "100000/second; 10000000/day"  # it is counted, and never binds
SUBJECT = "New post: notes from the workshop"
_WORDS = (
    "the a of to and in that it with for on as queue reader post mail server table week draft"
    " workshop timber chisel measure twice morning because between it’s café — simple careful"
).split()


def _prose(size, wrap):
    """Repeatable paragraphs, with some text that is not ASCII."""
    choose, text = random.Random(1).choices, ""
    while len(text.encode()) < size:
        text += wrap(" ".join(choose(_WORDS, k=70)).capitalize() + ".")
    return text


HTML = _prose(25_000, '<p style="margin:0 0 16px;color:#222">{}</p>\n'.format)


def bodies_of(path):
    """The text and the HTML of an email of ours."""
    message = message_from_bytes(Path(path).read_bytes(), policy=policy.default)
    parts = (message.get_body((kind,)).get_content() for kind in ("plain", "html"))
    return [part.replace("\r\n", "\n") for part in parts]


def name(number):
    return f"{('Sample', 'Échantillon', '見本')[number % 3]} Reader {number}"


def readers(count):
    for number in range(count):
        yield f"reader{number}@example.com", f"https://blog.example/unsubscribe/{number:040x}"


def _cpu_times():
    """Of this process with its children, and of the whole machine."""
    user, nice, system, _idle, _waiting, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    busy = sum(map(int, (user, nice, system, *interrupts))) / os.sysconf("SC_CLK_TCK")
    return sum(os.times()[:4]), busy


@contextmanager
def timed(result, name="seconds"):
    before, began = _cpu_times(), time.perf_counter()
    yield
    result[name] = time.perf_counter() - began
    result["cpu"], result["all_cpu"] = (b - a for a, b in zip(before, _cpu_times(), strict=True))


def serve(functions):
    """`python -m MODULE FUNCTION JSON` calls one function, and prints its result and peak memory."""
    result = functions[sys.argv[1]](**json.loads(sys.argv[2])) or {}
    # Not getrusage: its peak includes the parent's memory at the fork.
    status = Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    print(json.dumps({**result, "megabytes": peak}))
