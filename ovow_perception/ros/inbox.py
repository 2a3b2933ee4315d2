"""Which frame is next."""

import threading
from collections.abc import Collection, Mapping
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Inbox(Generic[Item]):
    """Holds the newest item of each sender, and serves the senders in proportion to their `shares`.

    This is start-time fair queueing: a sender saves up no turns while it has nothing to send.
    """

    def __init__(self) -> None:
        self.shares: Mapping[str, float] = {}
        self._waiting: dict[str, Item] = {}
        self._due: dict[str, float] = {}
        self._now = 0.0
        self._filled = threading.Condition()

    def put(self, sender: str, item: Item) -> bool:
        """True if an older item was dropped for this one."""
        with self._filled:
            dropped = sender in self._waiting
            self._waiting[sender] = item
            self._due[sender] = max(self._due.get(sender, 0), self._now)
            self._filled.notify()
            return dropped

    def take(self) -> tuple[str, Item]:
        """Blocks until there is an item."""
        with self._filled:
            self._filled.wait_for(lambda: self._waiting)
            return self._serve(self._waiting)

    def take_other(self, served: Collection[str]) -> tuple[str, Item] | None:
        """The next item from any other sender, if one is waiting."""
        with self._filled:
            others = [sender for sender in self._waiting if sender not in served]
            return self._serve(others) if others else None

    def _serve(self, senders: Collection[str]) -> tuple[str, Item]:
        sender = min(senders, key=self._due.__getitem__)
        self._now = max(self._now, self._due[sender])
        self._due[sender] += 1 / self.shares.get(sender, 1)
        return sender, self._waiting.pop(sender)

    def peek(self, sender: str) -> Item | None:
        return self._waiting.get(sender)

    def withdraw(self, sender: str) -> Item | None:
        """The sender's item, out of turn."""
        with self._filled:
            return self._waiting.pop(sender, None)
