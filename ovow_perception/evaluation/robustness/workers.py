"""Processes that corrupt frames ahead of the networks."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from ovow_bags.errors import FrameError
from ...data import LabelledFrame
from .conditions import Condition
from .corruptions import corrupt

WORKERS = min(max(1, len(os.sched_getaffinity(0)) // 2), 12)


class Job(NamedTuple):
    frame: LabelledFrame
    condition: Condition
    lacking: dict[str, int]
    """The index of the detector for each key that the store lacks."""


def corrupted(jobs: Iterable[Job], seed: int) -> Iterator[tuple[Job, np.ndarray | FrameError]]:
    ahead: deque[tuple[Job, Future[np.ndarray]]] = deque()
    last = None
    try:
        for job in jobs:
            try:
                if job.frame is not last:
                    image, last = job.frame.read(), job.frame
                future = _pool().submit(corrupt, image, job.condition, job.frame.name, seed)
            except FrameError as error:
                (future := Future()).set_exception(error)
            ahead.append((job, future))
            if len(ahead) > 8 + 2 * WORKERS:  # enough to hide a slow corruption's five severities
                yield _finished(*ahead.popleft())
        while ahead:
            yield _finished(*ahead.popleft())
    finally:
        for _, future in ahead:
            future.cancel()


@cache
def _pool() -> ProcessPoolExecutor:
    """Kept, because a cluster's worker gets its jobs a few at a time."""
    return ProcessPoolExecutor(WORKERS, multiprocessing.get_context("spawn"), _start_worker)


def _finished(job: Job, future: Future[np.ndarray]) -> tuple[Job, np.ndarray | FrameError]:
    try:
        return job, future.result()
    except FrameError as error:
        return job, error


def _start_worker() -> None:
    """One thread each. Ctrl-C is the parent's to handle, and a worker ends when its parent is killed."""

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
