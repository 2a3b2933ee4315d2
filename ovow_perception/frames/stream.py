"""Three threads, so that one batch is decoded and another written while the network runs on a third."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import TypeVar

import numpy as np

from ..errors import FrameError
from .sources import Frame, Source

T = TypeVar("T")
Read = tuple[Source, Frame | FrameError]


def through(
    network: Callable[[Sequence[np.ndarray]], Iterator[T]], sources: Iterable[Source], batch_size: int
) -> Generator[tuple[Source, tuple[Frame, T] | FrameError], None, None]:
    """Each frame with the network's answer to it, in order. A batch may span sources. Close it when done."""

    def read() -> Generator[list[Read], None, None]:
        frames = ((source, frame) for source in sources for frame in source)
        while batch := list(islice(frames, batch_size)):
            yield batch

    def answered() -> Generator[list[tuple[Source, tuple[Frame, T] | FrameError]], None, None]:
        with closing(_ahead(read())) as batches:
            for batch in batches:
                answers = network([frame.image for _, frame in batch if isinstance(frame, Frame)])
                yield [(source, (f, next(answers)) if isinstance(f, Frame) else f) for source, f in batch]

    with closing(_ahead(answered())) as batches:
        for batch in batches:
            yield from batch


def _ahead(batches: Generator[list[T], None, None]) -> Generator[list[T], None, None]:
    """Makes the next batch on a thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        try:
            upcoming: Future[list[T]] = thread.submit(next, batches, [])
            while batch := upcoming.result():
                upcoming = thread.submit(next, batches, [])
                yield batch
        finally:
            thread.submit(batches.close)  # sqlite lets only the thread that opened a bag close it
