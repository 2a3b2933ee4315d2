"""Decodes the next frames just before the network is free, so that they are neither late nor old."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple

from ..frames.frame import Frame
from ..frames.stream import ahead
from .camera import Arrival, Camera
from .inbox import Inbox

STALE_S = 0.01
"""A decoded frame gives way to one of its camera that has been waiting for longer than this."""


class Job(NamedTuple):
    camera: Camera
    arrival: Arrival
    frame: Frame


class Scheduler:
    """A batch has a frame of each camera that has one waiting, up to `batch_size()`. It waits for none."""

    def __init__(
        self, inbox: Inbox[Arrival], cameras: Mapping[str, Camera], batch_size: Callable[[], int] = lambda: 1
    ) -> None:
        self._inbox, self._cameras, self._batch_size = inbox, cameras, batch_size
        self._inference_s, self._decoding_s = deque([0.0], maxlen=5), deque([0.0], maxlen=5)
        self._idle = threading.Event()

    def __iter__(self) -> Generator[list[Job], None, None]:
        for decoded in ahead(self._decoded()):
            jobs, start = list(map(self._freshest, decoded)), time.monotonic()
            for job in jobs:
                job.camera.health.started(job.arrival.arrived)
            yield jobs
            self._inference_s.append(time.monotonic() - start)
            self._idle.set()

    def _decoded(self) -> Generator[list[Job], None, None]:
        while True:
            arrivals = dict([self._inbox.take()])
            while len(arrivals) < self._batch_size() and (other := self._inbox.take_other(arrivals)):
                arrivals.update([other])
            decoded = (self._decode(self._cameras[topic], arrival) for topic, arrival in arrivals.items())
            if jobs := [job for job in decoded if job]:
                yield jobs
                self._idle.clear()
                self._idle.wait(min(self._inference_s.copy()) - max(self._decoding_s.copy()))

    def _freshest(self, job: Job) -> Job:
        """An inference that took longer than usual must not make the next frame late too."""
        newer = self._inbox.peek(job.camera.topic)
        if newer and time.monotonic() - newer.first_arrived > STALE_S:
            arrival = self._inbox.withdraw(job.camera.topic)
            if arrival and (fresh := self._decode(job.camera, arrival)):
                job.camera.health.dropped()
                return fresh
        return job

    def _decode(self, camera: Camera, arrival: Arrival) -> Job | None:
        start = time.monotonic()
        if (frame := camera.attempt(camera.decode, arrival)) is None:
            return None
        self._decoding_s.append(time.monotonic() - start)
        return Job(camera, arrival, frame)
