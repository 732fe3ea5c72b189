"""Whether a relay works: pausing it, probing it, and doubting a run of like refusals."""

import json
import zlib
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from .. import addresses, clock, signals, state
from ..outbox import enqueue
from ..outbox.states import Lane
from ..store import session
from ..store.columns import storable
from ..store.tables import Row, relays, sends
from ..subscribers import lifecycle
from ..transports import smtp_replies
from ..transports.attempt import RECIPIENT_STAGES, Outcome

STREAK = 5
HOPELESS = 100  # setbacks, which is some four days of being refused while other mail goes
DOUBT_LASTS = timedelta(days=3)


def rest(times: int) -> timedelta:
    """How long to wait after so many setbacks in a row."""
    return timedelta(seconds=min(3600, 30 * 2 ** min(max(times - 1, 0), 10)))


def lock(name: str) -> Row:
    return session.lock_or_insert(relays, {"name": name})


def doubting(relay: Row) -> bool:
    """Whether it is paused on no more evidence than a run of like refusals."""
    return relay.paused_at is not None and json.loads(relay.streak or "{}").get("full", False)


def stop(name: str) -> None:
    lock(name)
    session.execute(relays.update().filter_by(name=name).values(stopped=True))


def probe_now(name: str) -> None:
    session.execute(relays.update().filter_by(name=name).values(probe_at=clock.now()))


def resume(name: str) -> None:
    """An operator's word: end a stop, and probe now if the relay rests."""
    lock(name)
    now = clock.now()
    session.execute(relays.update().filter_by(name=name).values(stopped=False, probe_at=now))
    set_back = sends.update().filter_by(status="queued", relay=name, attempts=0)
    session.execute(set_back.where(sends.c.setbacks > 0, sends.c.due_at > now).values(due_at=now))
    session.wake_after_commit()


class Health:
    """Judges one commit's outcomes, in order. It may overrule their verdicts."""

    def __init__(self, relay: Row) -> None:
        self._name = relay.name
        self._paused_at, self._reason = relay.paused_at, relay.reason
        self._probe_at, self._probes = relay.probe_at, relay.probes
        self._recoveries: int = relay.recoveries
        self._streak: dict[str, Any] = json.loads(relay.streak or "{}")
        self._stored = self._values()

    @property
    def paused(self) -> bool:
        return self._paused_at is not None

    @property
    def well(self) -> bool:
        return not self.paused and not self._streak

    def judge(self, outcome: Outcome) -> int | None:
        """Returns what the send's `doubted` becomes, if its verdict was set aside."""
        attempt, verdict = outcome.attempt, outcome.verdict
        if attempt.probe and self.paused:
            self._probe_at = clock.now()  # unless this proves the fault, another may probe at once
        if verdict.action == "sent" or (outcome.witnessed and verdict.action != "pause"):
            self._succeed(outcome)
        elif verdict.action == "pause" or (verdict.action == "unknown" and outcome.fresh):
            return self._blame_relay(outcome)
        elif verdict.action in ("retry", "fail", "suppress") and verdict.code:
            doubted = self._weigh(outcome)
            if attempt.send.lane == Lane.FORM and attempt.send.reader_status == "confirmed":
                outcome.overrule("fail", only="suppress")  # a stranger must not change a status
            return doubted
        return None

    def save(self) -> None:
        if self._values() != self._stored:
            session.execute(relays.update().filter_by(name=self._name).values(**self._values()))

    def _values(self) -> dict[str, Any]:
        return {
            "paused_at": self._paused_at,
            "reason": self._reason,
            "probe_at": self._probe_at,
            "probes": self._probes,
            "recoveries": self._recoveries,
            "streak": json.dumps(self._streak) if self._streak else None,
        }

    def _succeed(self, outcome: Outcome) -> None:
        # Another connection's success may have been under way before the trouble began, so it
        # clears only the refusals that came before it, and only a probe ends a pause.
        if not self.paused:
            began = outcome.attempt.offered_at
            later = [entry for entry in self._streak.get("entries", []) if entry["at"] > began]
            self._streak = {**self._streak, "entries": later} if later else {}
        elif outcome.attempt.probe:
            if self._streak.get("full"):
                # First in line: their verdicts will stand now, so ask while the relay works.
                doubted = sends.update().filter_by(status="queued", doubted=self._recoveries)
                session.execute(doubted.values(due_at=sends.c.created_at))
            self._paused_at = self._reason = self._probe_at = None
            self._probes, self._recoveries, self._streak = 0, self._recoveries + 1, {}
            state.log.info("The relay %r works again.", self._name)

    def _vouched_for(self, send: Row) -> bool:
        """Whether the relay has been seen to work since it first refused this send."""
        return send.doubted is not None and send.doubted < self._recoveries

    def _blame_relay(self, outcome: Outcome) -> int | None:
        send, verdict = outcome.attempt.send, outcome.verdict
        about_message = verdict.stage in RECIPIENT_STAGES
        own_fault = about_message and self._vouched_for(send) and send.setbacks >= 2
        if own_fault and send.setbacks >= HOPELESS:
            outcome.overrule("fail", only="pause")
        if own_fault or (about_message and send.lane == Lane.FORM):
            self._probes += outcome.attempt.probe  # the next probe's turn, and no more than that
        elif not self.paused or outcome.attempt.probe:
            # A send that was refused before may be the cause itself, and proves nothing new.
            known = send.setbacks and verdict.stage not in ("connect", "auth")
            self._pause(f"{verdict} (at {verdict.stage})", longer=not known)
        return self._recoveries if about_message and send.doubted is None else None

    def _pause(self, reason: str, *, longer: bool, at_once: bool = False) -> None:
        now, self._reason = clock.now(), storable(reason)
        if not self.paused:
            self._paused_at = now
            session.signal_after_commit(signals.on_paused, relay=self._name, reason=self._reason)
        self._probes += longer
        self._probe_at = now if at_once else now + rest(self._probes)
        state.log.warning(
            "The relay %r rests until %s: %s", self._name, _time(self._probe_at), reason
        )

    def _weigh(self, outcome: Outcome) -> int | None:
        send, verdict = outcome.attempt.send, outcome.verdict
        signature = smtp_replies.signature(verdict.stage, verdict.code, verdict.text)
        like = self._streak.get("signature") == signature
        if like and self._streak.get("full"):
            return self._doubt(outcome)
        if not _tells_of_the_relay(outcome) or self._vouched_for(send):
            return None
        if self._streak.get("full") and not outcome.attempt.probe:
            return None
        entries = self._streak["entries"] if like else []
        who = zlib.crc32(outcome.attempt.addresses[0].encode())  # enough to tell five apart
        if len({entry["who"] for entry in entries} | {who}) < STREAK:
            if not any(entry["id"] == send.id for entry in entries):
                entry = {"id": send.id, "who": who, "attempts": send.attempts}
                entries = [*entries, {**entry, "at": outcome.attempt.offered_at}]
            self._streak = {"signature": signature, "entries": entries[-50:]}
            return None
        for entry in entries:
            self._undo(entry)
        self._streak = {"signature": signature, "entries": [], "full": True}
        outcome.overrule("pause")
        # Dead addresses do come in runs, so see at once whether the rest of the list works.
        reason = f"{STREAK} readers in a row were refused alike: {verdict}"
        self._pause(reason, longer=True, at_once=verdict.action == "suppress")
        return self._recoveries

    def _doubt(self, outcome: Outcome) -> int | None:
        """One more of the refusals that paused the relay."""
        send, verdict = outcome.attempt.send, outcome.verdict
        if (
            verdict.action == "suppress"
            and send.setbacks
            and clock.now() - self._paused_at > DOUBT_LASTS
        ):
            outcome.overrule("fail")  # nothing has settled it: end the send, and blame nobody
            return None
        outcome.overrule("pause")
        self._blame_relay(outcome)
        return self._recoveries

    def _undo(self, entry: dict[str, Any]) -> None:
        bounced = sa.select(sends.c.recipient).filter_by(id=entry["id"], status="bounced")
        if recipient := session.scalar(bounced):
            lifecycle.undo_bounce(addresses.mailbox(recipient).address)
        refused = sends.c.status.in_(("queued", "failed", "bounced"))
        undone = sends.update().where(sends.c.id == entry["id"], refused, ~sends.c.erased)
        session.execute(
            undone.values(
                **enqueue.REQUEUED,
                # An attempt that may have arrived still counts, or repeats would have no bound.
                attempts=sa.case(
                    (sends.c.maybe_sent, sends.c.attempts - 1), else_=entry["attempts"]
                ),
                setbacks=sends.c.setbacks + 1,
                doubted=self._recoveries,
                due_at=sends.c.created_at,
                outcomes=None,
            )
        )


def _tells_of_the_relay(outcome: Outcome) -> bool:
    """Whether a refusal counts towards a run. Addresses that strangers typed never do."""
    attempt, send = outcome.attempt, outcome.attempt.send
    if send.kind == "host":
        alone = len(attempt.addresses) == 1 and not (attempt.done or attempt.over_budget)
        return alone and outcome.verdict.action != "retry"
    return bool(send.lane != Lane.FORM and send.reader_status == "confirmed")


def _time(when: datetime) -> str:
    return when.strftime("%H:%M:%S UTC")
