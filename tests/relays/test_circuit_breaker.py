"""The circuit breaker's states and transitions, and the refusals that can open it."""

from datetime import UTC, datetime, timedelta

import pytest

from flask_subscribe.outbox.states import Lane
from flask_subscribe.relays.circuit_breaker import CircuitBreaker, State

NOW = datetime(2030, 1, 9, 12, tzinfo=UTC)


def later(**span):
    return NOW + timedelta(**span)


@pytest.fixture
def breaker():
    return CircuitBreaker("default")


@pytest.fixture
def opened(breaker):
    breaker.open("554 Down", NOW)
    return breaker


def test_it_starts_closed(breaker):
    assert (breaker.state(NOW), breaker.healthy) == (State.CLOSED, True)


def test_it_is_open_for_its_rest_and_then_half_open(opened):
    assert (opened.reason, opened.healthy) == ("554 Down", False)
    assert opened.state(later(seconds=29)) is State.OPEN
    assert opened.state(later(seconds=30)) is State.HALF_OPEN


def test_each_failed_probe_doubles_the_rest_up_to_an_hour(opened):
    rests = []
    for _ in range(9):
        now = opened.probe_at
        opened.open("554 Down", now)
        rests.append((opened.probe_at - now).total_seconds())
    assert rests == [60, 120, 240, 480, 960, 1920, 3600, 3600, 3600]
    assert opened.opened_at == NOW


def test_a_probe_that_proves_nothing_keeps_the_rest_as_long(opened):
    opened.open("554 Down", later(seconds=30), rest_longer=False)
    assert opened.probe_at == later(seconds=60)


def test_one_probe_goes_at_a_time_until_its_lease_runs_out(opened):
    opened.begin_probe(later(minutes=2))
    assert opened.state(later(minutes=1)) is State.OPEN
    assert opened.state(later(minutes=2)) is State.HALF_OPEN


def test_closing_forgets_the_trouble_and_counts_a_recovery(opened):
    opened.note_refusal("reader@example.com", 1, "550 no")
    opened.close()
    assert opened == CircuitBreaker("default", recoveries=1)


def test_trying_now_ends_a_rest(opened):
    opened.try_now(NOW)
    assert opened.state(NOW) is State.HALF_OPEN


def test_trying_now_leaves_a_closed_breaker_alone(breaker):
    breaker.try_now(NOW)
    assert breaker == CircuitBreaker("default")


@pytest.mark.parametrize(("tripped", "resumed"), [(False, State.CLOSED), (True, State.HALF_OPEN)])
def test_an_operators_stop_overrides_every_state(breaker, tripped, resumed):
    if tripped:
        breaker.open("554 Down", NOW)
    breaker.stop()
    assert breaker.state(later(days=9)) is State.STOPPED
    breaker.resume(NOW)
    assert breaker.state(NOW) is resumed


def test_probes_take_turns_among_lanes_mailings_and_the_ends_of_a_list(opened):
    turns = []
    for _ in range(6):
        turns.append((opened.probe_lanes[0], opened.probes_from_the_end, opened.probe_queue(2)))
        opened.pass_over_probe()
    assert [lane for lane, _, _ in turns] == [Lane.BULK, Lane.BULK, Lane.HOST] * 2
    assert [turn[1:] for turn in turns] == [(True, 1), (False, 0)] * 3


def test_refusing_everybody_takes_five_different_readers(breaker):
    for send_id, reader in enumerate("abcdda"):
        breaker.note_refusal(f"{reader}@example.com", send_id, "550 no")
    assert (breaker.refuses_everybody, breaker.healthy) == (False, False)
    breaker.note_refusal("e@example.com", 9, "550 no")
    assert breaker.refuses_everybody
