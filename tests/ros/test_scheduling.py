"""The inbox, the pipeline and a camera's health, without DDS and without the machine's clock."""

import queue
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ovow_perception.ros.camera import Arrival
from ovow_perception.ros.health import ERROR, OK, WARN, Health
from ovow_perception.ros.inbox import Inbox
from ovow_perception.ros.scheduler import Scheduler


def test_the_inbox_keeps_the_newest_and_takes_turns():
    inbox = Inbox()
    assert [inbox.put(*pair) for pair in (("a", 1), ("b", 1), ("a", 2))] == [False, False, True]
    assert inbox.take() == ("a", 2)
    inbox.put("a", 3)
    inbox.put("b", 2)
    assert [inbox.take(), inbox.take()] == [("b", 2), ("a", 3)]


@given(st.lists(st.floats(0.1, 10), min_size=1, max_size=6), st.integers(0, 200))
def test_turns_follow_the_shares_and_an_absent_sender_saves_none_up(shares, head_start):
    inbox = Inbox()
    inbox.shares = dict(enumerate(shares))
    for _ in range(head_start):
        inbox.put(0, None)
        inbox.take()
    turns = Counter()
    for _ in range(300):
        for sender in inbox.shares:
            inbox.put(sender, None)
        turns[inbox.take()[0]] += 1
    for (a, share), (b, other) in zip(inbox.shares.items(), reversed(inbox.shares.items()), strict=True):
        assert abs(turns[a] / share - turns[b] / other) <= 1 / share + 1 / other + 1e-6


def cameras_of(names, decoded):
    def decode(arrival):
        decoded.put(arrival.message)
        return arrival.message

    common = {"decode": decode, "attempt": lambda step, *given: step(*given)}
    return {name: SimpleNamespace(topic=name, health=Health(), **common) for name in names}


def test_decoding_overlaps_inference_and_a_slow_inference_starts_no_old_frame():
    inbox, cameras = Inbox(), cameras_of("a", decoded := queue.Queue())
    with closing(iter(Scheduler(inbox, cameras))) as batches:
        try:
            inbox.put("a", Arrival("first", 0, 0))
            assert next(batches)[0].frame == decoded.get() == "first"
            inbox.put("a", Arrival("second", 0, 0))
            assert decoded.get(timeout=60) == "second"
            inbox.put("a", Arrival("third", 0, 0))
            assert next(batches)[0].frame == "third" and cameras["a"].health.counts["dropped"] == 1
        finally:  # the decoding thread is waiting for one
            inbox.put("a", Arrival("last", 0, 0))


def test_waiting_cameras_share_a_batch():
    inbox, cameras = Inbox(), cameras_of("abcd", queue.Queue())
    for name in cameras:
        inbox.put(name, Arrival(name, 0, 0))
    with closing(iter(Scheduler(inbox, cameras, lambda: 3))) as batches:
        taken = [[job.frame for job in next(batches)] for _ in range(2)]
        inbox.put("a", Arrival("last", 0, 0))
    assert taken == [["a", "b", "c"], ["d"]]


class Camera:
    """Sends at 10 Hz on a clock of its own."""

    def __init__(self):
        self.now, self.noise = 0.0, np.random.default_rng(0)
        self.health = Health(lambda: self.now)

    def run(self, seconds, picture=None, age=0.0, outcome="processed", sends=True):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            if sends:
                self.health.received()
                if outcome == "processed":
                    self.health.decoded(
                        self.noise.integers(0, 255, (9, 9, 3)) if picture is None else picture, self.now
                    )
                    self.health.processed(self.now, age)
                elif outcome == "blind":
                    self.health.blind("why", 0)
                elif outcome:
                    getattr(self.health, outcome)(f"{outcome}: why")
        level, message = self.health.verdict(max_latency=1, max_silence=2)
        return level, message.partition(":")[0]


@pytest.mark.parametrize(
    ("fault", "brief", "lasting"),
    [
        ({"sends": False}, OK, "silent"),
        ({"picture": np.full((9, 9, 3), 99)}, OK, "frozen"),
        ({"outcome": "blind"}, ERROR, "blind"),
        ({"age": 1.1}, ERROR, "late"),
        ({"outcome": None}, OK, "late"),
        ({"outcome": "bad"}, WARN, "bad"),
        ({"outcome": "failed"}, ERROR, "failed"),
    ],
)
def test_each_fault_becomes_an_error_and_passes(fault, brief, lasting):
    camera = Camera()
    assert camera.run(3) == (OK, "ok")
    assert camera.run(0.5, **fault)[0] == brief
    assert camera.run(2, **fault) == (ERROR, lasting)
    assert camera.run(5.5) == (OK, "ok")


def test_the_figures_describe_the_last_five_seconds():
    camera = Camera()
    camera.run(5, age=0.9)
    camera.run(4, age=0.2)
    camera.run(1.1, age=0.6)
    figures = {item.key: float(item.value) for item in camera.health.values()}
    assert [figures[key] for key in ("rate_hz", "age_p50_ms", "age_p99_ms", "processed")] == [
        10,
        200,
        600,
        101,
    ]
