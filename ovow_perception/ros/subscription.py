"""A subscription to a sensor, whatever quality of service its publishers offer."""

from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks

UNHINDERED = ReentrantCallbackGroup()
"""For callbacks that must go on while a service, which is in the node's default group, takes its time."""


class Subscription:
    """A raw frame is many fragments, and best effort loses the whole frame with any one of them.

    So the reliability `auto` is reliable unless some publisher is not. With `latched`, a message that was
    published before the node started is taken too, if the publishers keep it.
    """

    def __init__(
        self,
        node: Node,
        kind: type,
        name: str,
        callback: Callable[[Any], None],
        reliability: str = "auto",
        depth: int = 1,
        latched: bool = False,
    ) -> None:
        self._node, self._arguments, self._topic = node, (kind, name, callback), node.resolve_topic_name(name)
        self._reliability, self._depth, self._latched = reliability, depth, latched
        self._subscription: Any = None

    def follow(self) -> list[Any]:
        """Subscribe, or subscribe anew if the publishers now call for that. Gives the publishers."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        offers, reliability, events = [each.qos_profile for each in publishers], self._reliability, None
        if reliability == "auto":
            lossy = any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
            reliability = "best_effort" if lossy else "reliable"
            events = SubscriptionEventCallbacks(use_default_callbacks=False)  # a mismatch is mended here
        qos = QoSProfile(depth=self._depth, reliability=ReliabilityPolicy[reliability.upper()])
        if self._latched and {offer.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        if self._subscription is None or (publishers and self._subscription.qos_profile != qos):
            self.close()
            self._subscription = self._node.create_subscription(
                *self._arguments, qos, callback_group=UNHINDERED, event_callbacks=events
            )
        return publishers

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
