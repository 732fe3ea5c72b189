"""Random histories against a model: each reader gets each post that they are owed, once.

Each part of a post has a marker word, and no email may have one that its reader must not see.

MODEL_MINUTES=60 runs it for that long with new seeds, in place of the quick seeded run.
"""

import os
import re
import sys
import threading
import time as real_time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

import pytest
import sqlalchemy as sa
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from support.admin import Owner
from support.relay import DROP
from support.servers import wait_until

from flask_subscribe.mailings import digests, interruptions, release
from flask_subscribe.store import session, tables
from flask_subscribe.subscribers import lifecycle, pauses, signup

KEEP = timedelta(days=40)
CADENCES = st.sampled_from(["each", "daily", "each", "weekly", "monthly", "none"])
TOPICS = st.sampled_from([(), ("atlas",), ("kiln",), ("atlas", "kiln")])
GROUPS = st.sampled_from([(), (), ("gold",), ("silver",), ("gold", "silver")])
OWN_LANGUAGES = st.sampled_from(["", "es-MX", "fr"])
AUDIENCES = st.tuples(TOPICS, GROUPS, st.booleans(), st.sampled_from([None, None, "en", "es"]))
ANY = st.integers(0, 5)  # picks a reader, a post or a run


@dataclass(eq=False)
class Reader:
    email: str
    cadence: str
    topics: tuple
    groups: tuple
    language: str
    status: str = "confirmed"
    paused_until: object = None
    owed: set = field(default_factory=set)  # these must arrive
    allowed: set = field(default_factory=set)  # these may, as a choice has crossed their release
    received: dict = field(default_factory=dict)  # the Message-ID that brought each post

    def follows(self, post):
        """Whether they are in its audience."""
        has_the_topic = not self.topics or bool(set(self.topics) & set(post.topics))
        return has_the_topic and self.may_know_of(post)

    def may_know_of(self, post):
        reads_it = post.language in (None, "es" if self.language == "es-MX" else "en")
        return reads_it and (post.has_teaser or self.may_have_all_of(post))

    def may_have_all_of(self, post):
        return not post.groups or bool(set(self.groups) & set(post.groups))

    def wants(self, post, now):
        is_paused = self.paused_until is not None and self.paused_until > now
        return self.follows(post) and self.cadence != "none" and not is_paused


@dataclass(eq=False)
class Post:
    id: int
    date: object
    topics: tuple
    groups: tuple
    has_teaser: bool
    language: str | None
    withdrawn: bool = False
    stopped: str | None = None  # paused or cancelled
    fanning_out: bool = True
    joined: set = field(default_factory=set)  # the readers who were confirmed when it came due
    passed_by: set = field(default_factory=set)  # those whom this fan-out may have missed
    given_up: set = field(default_factory=set)  # those whose record has ended for good


class Crash(BaseException):
    pass


class History(RuleBasedStateMachine):
    def __init__(self, blog, owner, relay, time):
        super().__init__()
        self.blog, self.owner, self.relay, self.time = blog, owner, relay, time
        self.readers, self.posts, self.addresses = [], [], 0
        self.faults = 0
        self.unrecorded = set()  # the Message-IDs of emails of which we cannot know if they went
        with blog.transaction():
            for table in tables.metadata.sorted_tables:
                blog.db.session.execute(table.delete())
        relay.mend()
        relay.accepted.clear()

    # The model

    def before_mail_may_go(self):
        for post in self.posts:
            for reader in self.readers:
                if not reader.follows(post):
                    reader.owed.discard(post)
                if post.fanning_out and reader in post.joined:
                    if reader.wants(post, self.time()):
                        reader.allowed.add(post)
                    else:
                        post.passed_by.add(reader)

    def after_a_tick(self):
        for post in self.posts:
            row = self.row_of(post)
            if post.fanning_out and row.released_at and row.fanned_to is None:
                post.fanning_out = False
                for reader in post.joined - post.passed_by - post.given_up:
                    reader.owed.add(post)

    def check_the_mail(self):
        while self.relay.accepted:
            mail = self.relay.accepted.pop(0).mail
            everything = f"{mail.subject} {mail.text} {mail.html}"
            for part, id in re.findall(r"(Post |/posts/|whole|teaser)(\d+)", everything):
                (reader,) = [each for each in self.readers if mail.recipients == (each.email,)]
                assert reader.may_know_of(self.posts[int(id)]), "a leak"
                if part in ("whole", "teaser"):
                    assert reader.may_have_all_of(self.posts[int(id)]) == (part == "whole")
            if mail.message["List-Id"] is None:  # a welcome email lists posts that are not owed
                continue
            owed_part = mail.text.partition("\n- ")[0]  # and so does a post's, at its end
            for post in {self.posts[int(id)] for id in re.findall(r"/posts/(\d+)", owed_part)}:
                (reader,) = [each for each in self.readers if mail.recipients == (each.email,)]
                assert re.search(rf"(whole|teaser){post.id}\b", owed_part)
                assert reader.status == "confirmed" and reader.wants(post, self.time())
                assert post in reader.allowed and not post.withdrawn and not post.stopped
                if post in reader.received:
                    assert reader.received[post] in self.unrecorded, "a repeat"
                elif mail.message["Message-ID"] not in self.unrecorded:
                    words = {"each": ("Post", "Your digest")}.get(reader.cadence)
                    is_right = mail.subject.startswith(words or f"Your {reader.cadence} digest")
                    assert is_right or reader.language  # in which it has other words
                reader.received[post] = mail.message["Message-ID"]

    def give_up(self, reader, posts):
        for post in posts:
            reader.owed.discard(post)
            post.given_up.add(reader)

    def comes_due_again(self, post):
        if not self.row_of(post).released_at:
            post.joined = {each for each in self.readers if self.may_come_back(each)}
            post.passed_by, post.given_up = set(), set()

    def may_come_back(self, reader):
        return reader.status in ("confirmed", "left")

    # Ways to act

    def pick(self, items, number, *statuses):
        self.time.advance(seconds=1)
        items = [each for each in items if not statuses or each.status in statuses]
        return items[-1 - number % len(items)] if items else None

    def row_of(self, post):
        query = sa.select(tables.mailings).filter_by(kind="post", reference=str(post.id))
        return self.blog.sql(query)[0]

    def do(self, action, *arguments):
        with self.blog.app.app_context(), session.transaction():
            return action(*arguments)

    def announce(self, post):
        self.blog.publish(
            post.id,
            published_at=post.date,
            topics=post.topics,
            groups=post.groups,
            language=post.language,
            teaser=f"<p>teaser{post.id}</p>" if post.has_teaser else None,
            html=f"<p>whole{post.id}</p>",
            excerpt=f"whole{post.id}" if post.id % 2 else None,
            image=f"/whole{post.id}.png",
            image_alt=f"whole{post.id}",
            subject=f"Post {post.id}: whole{post.id}",
        )

    def new_address(self):
        self.addresses += 1
        return f"reader{self.addresses}@example.com"

    def run_a_tick(self, **bounds):
        self.before_mail_may_go()
        try:
            self.blog.tick(**bounds)
        finally:
            wait_until(lambda: self.relay.open == 0)
            self.check_the_mail()
        self.after_a_tick()
        with self.blog.app.app_context():
            interrupted = interruptions.waiting()
        for mailing in interrupted:
            self.blog.cli("mailings", "--resume", mailing.id)
            if mailing.kind == "post":
                self.comes_due_again(self.posts[int(mailing.reference)])

    # The host

    @initialize(
        choices=st.lists(st.tuples(CADENCES, TOPICS, GROUPS, OWN_LANGUAGES), min_size=3, max_size=3)
    )
    def begin(self, choices):
        for each in choices:
            self.add(*each)

    @rule(cadence=CADENCES, topics=TOPICS, groups=GROUPS, language=OWN_LANGUAGES)
    def add(self, cadence, topics, groups, language):
        self.time.advance(seconds=1)
        self.readers.append(Reader(email := self.new_address(), cadence, topics, groups, language))
        self.blog.add(email, cadence=cadence, topics=topics, groups=groups, language=language)

    @rule(audiences=st.lists(AUDIENCES, min_size=1, max_size=3), then_tick=st.booleans())
    def publish(self, audiences, then_tick):
        for audience in audiences:
            self.time.advance(seconds=1)
            self.posts.append(post := Post(len(self.posts), self.time(), *audience))
            self.announce(post)
            self.comes_due_again(post)
        if then_tick:
            self.queue_only()

    @rule(number=ANY, audience=AUDIENCES)
    def change_a_posts_audience(self, number, audience):
        post = self.pick(self.posts, number)
        if post is None or post.withdrawn:
            return
        if audience != (post.topics, post.groups, post.has_teaser, post.language):
            released_at = self.row_of(post).released_at
            if released_at and self.time() - released_at <= timedelta(hours=1):
                post.fanning_out = True
            post.topics, post.groups, post.has_teaser, post.language = audience
            self.announce(post)

    @rule(number=ANY, groups=GROUPS)
    def set_groups(self, number, groups):
        if reader := self.pick(self.readers, number, "confirmed"):
            self.blog.call("update", reader.email, groups=groups)
            reader.groups = groups

    @rule(number=ANY)
    def withdraw_or_bring_back(self, number):
        post = self.pick(self.posts, number)
        if post and post.withdrawn:
            self.announce(post)
            self.blog.call("release", post.id)  # if it is held for its age
            if self.time() - post.date > timedelta(days=7):
                for reader in self.readers:
                    self.give_up(reader, [post])
            self.comes_due_again(post)
        elif post:
            self.blog.withdraw(post.id)
        if post:
            post.withdrawn = not post.withdrawn

    @rule(number=ANY, how=st.sampled_from(["unsubscribe", "erase"]))
    def remove(self, number, how):
        if reader := self.pick(self.readers, number):
            self.blog.call(how, reader.email)
            reader.status = "gone"
            if how == "erase":
                self.readers.remove(reader)

    # Readers

    @rule(number=ANY, cadence=st.none() | CADENCES, topics=st.none() | TOPICS)
    def choose(self, number, cadence, topics):
        if reader := self.pick(self.readers, number, "confirmed"):
            self.blog.call("update", reader.email, cadence=cadence, topics=topics)
            reader.cadence = cadence or reader.cadence
            reader.topics = reader.topics if topics is None else topics
            if reader.cadence == "none":
                self.give_up(reader, self.posts)

    @rule(number=ANY, language=OWN_LANGUAGES)
    def choose_a_language(self, number, language):
        if reader := self.pick(self.readers, number, "confirmed"):
            self.blog.call("update", reader.email, language=language)
            reader.language = language
            reader.allowed |= {
                post for post in self.posts if post.language and reader in post.joined
            }

    @rule(number=ANY, days=st.sampled_from([2, None, 20]))
    def pause_or_resume(self, number, days):
        if reader := self.pick(self.readers, number, "confirmed"):
            reader.paused_until = days and self.time() + timedelta(days=days)
            self.do(pauses.pause, reader.email, reader.paused_until)

    @rule(number=ANY)
    def leave(self, number):
        if reader := self.pick(self.readers, number, "confirmed"):
            self.do(lifecycle.unsubscribe, reader.email, "reader")
            reader.status = "left"

    @rule(number=ANY)
    def come_back(self, number):
        """By Undo if there is still time, or else afresh."""
        reader = self.pick(self.readers, number, "left", "gone", "suppressed")
        if reader is None or self.blog.get(reader.email) is None:  # the clean-up has deleted them
            return
        if reader.status == "left" and self.do(lifecycle.undo, reader.email):
            reader.allowed |= {post for post in self.posts if reader in post.joined}
        else:
            self.do(lifecycle.lift, reader.email)
            assert self.do(signup.resubscribe, reader.email)
            reader.owed, reader.paused_until = set(), None
            for post in self.posts:
                post.joined.discard(reader)
        reader.status = "confirmed"

    @rule(number=ANY)
    def move(self, number):
        if reader := self.pick(self.readers, number, "confirmed"):
            old, reader.email = reader.email, self.new_address()
            assert self.blog.call("change_email", old, reader.email)

    @rule(number=ANY, other=ANY)
    def move_onto_another(self, number, other):
        mover = self.pick(self.readers, number, "confirmed")
        stays = self.pick([r for r in self.readers if r is not mover], other, "confirmed")
        if stays is None:
            return
        self.before_mail_may_go()
        assert self.blog.call("change_email", mover.email, stays.email)
        self.readers.remove(mover)
        for post in self.posts:
            if self.time() - post.date > KEEP:  # we no longer know who had it
                self.give_up(stays, [post])
                stays.received.pop(post, None)
            elif post in mover.received:
                if post not in stays.allowed:
                    stays.received[post] = mover.received[post]
                post.given_up.add(stays)
            elif post in mover.owed:
                stays.owed.add(post)
            if mover in post.given_up:
                post.given_up.add(stays)
            if mover in post.joined:
                post.joined.add(stays)
        stays.allowed |= mover.allowed
        if mover.language and not stays.language:
            stays.allowed |= {post for post in self.posts if post.language and stays in post.joined}
        stays.groups, stays.language = (
            (*stays.groups, *mover.groups),
            stays.language or mover.language,
        )
        both = mover.topics and stays.topics and tuple({*mover.topics, *stays.topics})
        stays.cadence, stays.topics = (
            mover.cadence,
            mover.topics if stays.cadence == "none" else both,
        )
        stays.paused_until = self.blog.get(stays.email).paused_until
        if stays.cadence == "none":
            self.give_up(stays, self.posts)

    # An admin

    @rule(number=ANY, verb=st.sampled_from(["pause", "resume", "pause", "resume", "cancel"]))
    def steer_a_post(self, number, verb):
        if post := self.pick(self.posts, number):
            before = self.blog.call("get_mailing", post.id).status
            after = self.blog.call(verb, post.id).status
            if after != before:
                post.stopped = after if after in ("paused", "cancelled") else None
                if verb == "resume":
                    self.comes_due_again(post)

    @rule(number=ANY, verb=st.sampled_from(["pause", "resume", "cancel"]))
    def steer_a_run(self, number, verb):
        runs = self.blog.sql("SELECT id FROM subscribe_mailings WHERE kind = 'digest' ORDER BY id")
        if run := self.pick(runs, number):
            if verb == "cancel":
                for email, post in self.blog.sql(POSTS_THAT_A_RUN_BEGAN_WITH, run=run.id):
                    for reader in (each for each in self.readers if each.email == email):
                        self.give_up(reader, [self.posts[int(post)]])
            self.owner.post(f"/mailings/{run.id}", action=verb)

    # The relay, the worker and the clock

    @rule(most=st.sampled_from([None, 1, 2]))
    def tick(self, most):
        self.run_a_tick(max_emails=most)

    def queue_only(self):
        self.blog.cli("pause")
        self.run_a_tick()
        self.blog.cli("resume")

    @rule(hours=st.sampled_from([0.1, 0.5, 25, 25, 170, 750]), then_tick=st.booleans())
    def wait(self, hours, then_tick):
        self.time.advance(hours=hours)
        if then_tick:
            self.queue_only()

    @rule(number=ANY, cadence=st.none() | CADENCES, audience=AUDIENCES, what=st.integers(0, 7))
    def act_while_a_message_is_on_its_way(self, number, cadence, audience, what):
        topics, groups, *_ = audience
        once, errors = threading.Lock(), []

        def act(stage, _address):
            if stage == "data" and once.acquire(blocking=False):
                try:
                    self.check_the_mail()
                    self.after_a_tick()
                    acts = [self.leave, self.move, lambda n: self.steer_a_post(n, "pause")]
                    acts += [lambda n: self.choose(n, cadence, topics)] * 2
                    acts += [lambda n: self.change_a_posts_audience(n, audience)] * 2
                    acts += [lambda n: self.set_groups(n, groups)]
                    acts[what](number)
                    self.before_mail_may_go()
                except Exception as error:
                    errors.append(error)

        self.relay.rule = act
        self.run_a_tick()
        self.relay.mend()
        assert errors == []

    @rule(
        fault=st.sampled_from(
            [
                ("connect", "554 Down"),
                ("end", "451 4.3.0 Try again later"),
                ("end", "552 5.2.2 Mailbox full"),
                ("silent", DROP),
            ]
        )
    )
    def tick_with_a_faulty_relay(self, fault):
        if self.faults < 3:  # an email has five attempts
            self.faults += 1
            self.relay.refuse(*fault)
            self.run_a_tick()
            self.relay.mend()
            self.unrecorded |= {send.message_id for send in self.blog.sends(maybe_sent=True)}
            self.blog.cli("retry")

    @rule(number=ANY)
    def report_a_bounce(self, number):
        if reader := self.pick(self.readers, number, "confirmed"):
            self.do(lifecycle.suppress, reader.email, "bounce", "550 No such user")
            reader.status = "suppressed"

    @rule(statements=st.sampled_from(range(5, 200)))
    def crash_in_a_tick(self, statements):
        """From some statement on, nothing more reaches the database."""
        if self.faults >= 3:
            return
        self.faults += 1
        left = iter(range(statements))

        def die(*_):
            if next(left, None) is None:
                raise Crash

        with self.blog.app.app_context():
            engine = self.blog.db.engine
        self.before_mail_may_go()
        sa.event.listen(engine, "before_cursor_execute", die)
        with suppress(Crash):
            self.blog.tick()
        sa.event.remove(engine, "before_cursor_execute", die)
        engine.dispose()
        wait_until(lambda: self.relay.open == 0)
        self.check_the_mail()
        self.after_a_tick()
        self.unrecorded |= {send.message_id for send in self.blog.sends(started=True)}

    def teardown(self):
        if sys.exception():
            return
        self.relay.mend()
        for post in self.posts:
            if post.stopped == "paused" and not post.withdrawn:
                self.blog.call("resume", post.id)
                post.stopped = None
                self.comes_due_again(post)
        for run in self.blog.sql("SELECT id FROM subscribe_mailings WHERE kind = 'digest'"):
            self.blog.cli("mailings", "--resume", run.id)
        for _ in range(8 + len(self.posts)):
            self.run_a_tick()
            self.run_a_tick()
            if not self.blog.sql(WAITING_RECORDS):
                break
            self.time.advance(days=32)
        assert self.blog.sql(WAITING_RECORDS) == []
        for reader in (each for each in self.readers if each.status == "confirmed"):
            owed = {post for post in reader.owed if not (post.withdrawn or post.stopped)}
            assert {post.id for post in owed - set(reader.received)} == set(), reader.email
        for post in self.posts:
            assert self.blog.call("get_mailing", post.id).waiting == 0


POSTS_THAT_A_RUN_BEGAN_WITH = """
    SELECT reader.email, post.reference FROM subscribe_sends AS record
    JOIN subscribe_sends AS digest ON digest.id = record.digest_id
    JOIN subscribe_mailings AS post ON post.id = record.mailing_id
    JOIN subscribe_subscribers AS reader ON reader.id = record.subscriber_id
    WHERE digest.mailing_id = :run AND NOT record.added_later
"""
WAITING_RECORDS = """
    SELECT send.id, send.kind, send.status FROM subscribe_sends AS send
    LEFT JOIN subscribe_mailings AS mailing ON mailing.id = send.mailing_id
    WHERE send.status IN ('owed', 'queued', 'sending') OR mailing.fanned_to IS NOT NULL
    UNION SELECT id, kind, status FROM subscribe_mailings WHERE status = 'scheduled'
"""


@pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)
def test_each_reader_gets_each_post_once(make_blog, relay, time, monkeypatch):
    monkeypatch.setattr(release, "STEP", 2)
    monkeypatch.setattr(digests, "STEP", 2)
    monkeypatch.setattr(digests, "ROOM", 4 * digests.LINE_MARKUP + 100)
    lists = {"recent_posts": 2, "welcome": True, "post_languages": "en, es"}
    blog = make_blog(keep_sends_days=KEEP.days, connections=1, **lists)
    owner = Owner(blog)

    def new_history():
        time.set("2030-03-25 12:00")
        return History(blog, owner, relay, time)

    minutes = float(os.environ.get("MODEL_MINUTES", 0))
    options = settings(max_examples=9, stateful_step_count=40, phases=[Phase.generate])
    if not minutes:
        run_state_machine_as_test(new_history, settings=options)
    end = real_time.monotonic() + minutes * 60
    while real_time.monotonic() < end:
        longer = settings(options, derandomize=False, max_examples=40, stateful_step_count=60)
        run_state_machine_as_test(new_history, settings=longer)
