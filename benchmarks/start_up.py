"""What we add to the start of a host's process: `python -m benchmarks.start_up`.

It imports as little as it can itself, since what it loads would count as the host's.
"""

import resource
import time


def used():
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measure():
    from flask import Flask
    from flask_sqlalchemy import SQLAlchemy

    app = Flask("blog")
    app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite://"
    SQLAlchemy(app)
    before = used()

    from flask_subscribe import Subscribe

    Subscribe(app)
    return [new / old - 1 for old, new in zip(before, used(), strict=True)]


if __name__ == "__main__":
    print(*measure())
