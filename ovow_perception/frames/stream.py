"""Threads, so that one batch is decoded and another used while the network runs on a third."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from typing import TypeVar

from ovow_bags.errors import FrameError

T = TypeVar("T")
Answer = TypeVar("Answer")


def batches(items: Iterable[T], size: int) -> Generator[list[T], None, None]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


def ahead(source: Generator[list[T], None, None]) -> Generator[list[T], None, None]:
    """Makes the next batch on a thread while the caller works on this one."""
    with ThreadPoolExecutor(1) as thread:
        try:
            upcoming = thread.submit(next, source, None)
            while (batch := upcoming.result()) is not None:
                upcoming = thread.submit(next, source, None)
                yield batch
        finally:
            thread.submit(source.close)


def through(
    network: Callable[[Sequence[T]], Iterable[Answer]], items: Iterable[T | FrameError], batch_size: int
) -> Generator[tuple[T, Answer] | FrameError, None, None]:
    """Each item with the network's answer, in order. An error passes through. Close it when done."""

    def answered() -> Generator[list[tuple[T, Answer] | FrameError], None, None]:
        with closing(ahead(batches(items, batch_size))) as read:
            for batch in read:
                answers = iter(network([item for item in batch if not isinstance(item, FrameError)]))
                yield [item if isinstance(item, FrameError) else (item, next(answers)) for item in batch]

    with closing(ahead(answered())) as done:
        for batch in done:
            yield from batch
