"""Subscriptions to sensors, which suit their publishers and bypass the executor.

rclpy's executor rebuilds its wait set in Python for every message. With six cameras, their CameraInfo and TF,
that took 8% of two cores. So messages are taken here, in the way of rclpy's own `wait_for_message`.
"""

import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack
from typing import Any, NoReturn

from rclpy import subscription
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation as rcl
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

NOTICE_S = 0.05
"""How soon a new subscription is waited on."""


class _EventsOnly(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return not isinstance(entity, subscription.Subscription)


class Subscription:
    """A raw frame is many fragments, and best effort loses the whole frame with any one of them.

    So the reliability `auto` is reliable unless some publisher is not. The durability `auto` takes what was
    published before the node started, if all publishers keep it.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        name: str,
        callback: Callable[[Any], None],
        reliability: str = "auto",
        depth: int = 1,
        durability: str = "volatile",
    ) -> None:
        self._node, self._kind, self._name, self._callback = node, kind, name, callback
        self._reliability, self._depth, self._durability = reliability, depth, durability
        self._subscription: Any = None
        self._lock = threading.RLock()

    def follow(self) -> list[Any]:
        """Subscribe, or subscribe anew if the publishers now call for that. Gives the publishers."""
        publishers = self._node.get_publishers_info_by_topic(self._node.resolve_topic_name(self._name))
        offers, reliability, events = [each.qos_profile for each in publishers], self._reliability, None
        if reliability == "auto":
            lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
            reliability = "best_effort" if lossy else "reliable"
            events = SubscriptionEventCallbacks(use_default_callbacks=False)  # a mismatch is mended here
        qos = QoSProfile(depth=self._depth, reliability=ReliabilityPolicy[reliability.upper()])
        kept = {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if self._durability == "transient_local" or (self._durability == "auto" and kept):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        with self._lock:
            if self._subscription is None or (publishers and self._subscription.qos_profile != qos):
                self.close()
                self._subscription = self._node.create_subscription(
                    self._kind,
                    self._name,
                    self._callback,
                    qos,
                    callback_group=_EventsOnly(),
                    event_callbacks=events,
                )
        return publishers

    def deliver(self) -> None:
        """Hand what has arrived to the callback, on this thread."""
        with self._lock:
            for _ in range(self._depth if self._subscription else 0):
                if (taken := self._subscription.handle.take_message(self._kind, False)) is None:
                    break
                self._callback(taken[0])

    def close(self) -> None:
        with self._lock:
            if self._subscription is not None:
                self._node.destroy_subscription(self._subscription)
                self._subscription = None


def deliver_at_once(node: Node, subscriptions: Collection[Subscription]) -> NoReturn:
    waiting = rcl.WaitSet(len(subscriptions), 0, 0, 0, 0, 0, node.context.handle)
    while True:
        with ExitStack() as in_use:
            waiting.clear_entities()
            open_ones = {}
            for each in subscriptions:
                with each._lock:
                    if each._subscription:
                        handle = each._subscription.handle
                        in_use.enter_context(handle)  # puts off its destruction
                        waiting.add_subscription(handle)
                        open_ones[handle.pointer] = each
            if open_ones:
                waiting.wait(int(NOTICE_S * 1e9))
                for pointer in waiting.get_ready_entities("subscription"):
                    open_ones[pointer].deliver()
            else:
                time.sleep(NOTICE_S)
