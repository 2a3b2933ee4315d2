"""Which frame is next."""

import threading
from typing import Generic, TypeVar

Sender = TypeVar("Sender")
Item = TypeVar("Item")


class Inbox(Generic[Sender, Item]):
    """Holds the newest item of each sender, and serves the senders in turn."""

    def __init__(self) -> None:
        self._waiting: dict[Sender, Item] = {}  # a replaced item keeps its sender's place in the queue
        self._filled = threading.Condition()

    def put(self, sender: Sender, item: Item) -> bool:
        """True if an older item was dropped for this one."""
        with self._filled:
            dropped = sender in self._waiting
            self._waiting[sender] = item
            self._filled.notify()
            return dropped

    def take(self) -> tuple[Sender, Item]:
        """Blocks until there is an item."""
        with self._filled:
            while not self._waiting:
                self._filled.wait(0.2)  # wakes for a signal that another thread caught
            sender = next(iter(self._waiting))
            return sender, self._waiting.pop(sender)
