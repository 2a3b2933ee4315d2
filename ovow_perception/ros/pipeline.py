"""Three threads, so that one frame is decoded and another published while the network runs on a third."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, NoReturn

from ..arrays import Array
from .camera import Camera, Frame
from .inbox import Inbox

STALE_S = 0.01
"""A decoded frame gives way to one of its camera that has been waiting for longer than this."""


class Decoded(NamedTuple):
    camera: Camera
    frame: Frame
    rgb: Array


class Pipeline:
    """`infer` runs the network on a batch, and gives what remains to be done for each frame.

    A batch has a frame of each camera that has one waiting, up to `batch_size()`. It waits for none.
    """

    def __init__(
        self,
        inbox: Inbox[Frame],
        cameras: Mapping[str, Camera],
        infer: Callable[[Sequence[Decoded]], Sequence[Callable[[], None]]],
        batch_size: Callable[[], int] = lambda: 1,
    ) -> None:
        self._inbox, self._cameras, self._infer, self._batch_size = inbox, cameras, infer, batch_size
        self._inference_s, self._decoding_s = deque([0.0], maxlen=5), deque([0.0], maxlen=5)

    def run(self) -> NoReturn:
        decoder, publisher = ThreadPoolExecutor(1, "decoder"), ThreadPoolExecutor(1, "publisher")
        upcoming = decoder.submit(self._next)
        published: Future[Any] = publisher.submit(bool)
        while True:
            jobs, idle = list(map(self._freshest, upcoming.result())), threading.Event()
            upcoming = decoder.submit(self._just_in_time, idle)
            start = time.monotonic()
            for job in jobs:
                job.camera.health.started(job.frame.arrived)
            try:
                rests = self._infer(jobs)
            except Exception as error:  # each camera reports it
                rests = [partial(_fail, error)] * len(jobs)
            self._inference_s.append(time.monotonic() - start)
            idle.set()
            published.result()
            for job, rest in zip(jobs, rests, strict=True):
                published = publisher.submit(job.camera.attempt, rest)

    def _just_in_time(self, idle: threading.Event) -> list[Decoded]:
        """A frame that was chosen at once would grow old while the network is busy."""
        idle.wait(min(self._inference_s.copy()) - max(self._decoding_s.copy()))
        return self._next()

    def _next(self) -> list[Decoded]:
        while True:
            frames = dict([self._inbox.take()])
            while len(frames) < self._batch_size() and (other := self._inbox.take_other(frames)):
                frames.update([other])
            decoded = (self._decode(self._cameras[topic], frame) for topic, frame in frames.items())
            if jobs := [job for job in decoded if job]:
                return jobs

    def _freshest(self, job: Decoded) -> Decoded:
        """An inference that took longer than usual must not make the next frame late too."""
        newer = self._inbox.peek(job.camera.topic)
        if newer and time.monotonic() - newer.first_arrived > STALE_S:
            frame = self._inbox.withdraw(job.camera.topic)
            if frame and (fresh := self._decode(job.camera, frame)):
                job.camera.health.dropped()
                return fresh
        return job

    def _decode(self, camera: Camera, frame: Frame) -> Decoded | None:
        start = time.monotonic()
        if (rgb := camera.attempt(camera.decode, frame)) is None:
            return None
        self._decoding_s.append(time.monotonic() - start)
        return Decoded(camera, frame, rgb)


def _fail(error: Exception) -> NoReturn:
    raise error
